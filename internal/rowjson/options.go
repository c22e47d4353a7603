package rowjson

import (
	"errors"
	"fmt"
	"time"
)

// A Source is what has written some JSON.
type Source string

// The sources. The zero one is unknown.
const (
	FromExport Source = "export" // rowcodec.Printer, or anything else that gives the values as they are stored
	FromGo     Source = "go"     // encoding/json, from the row's struct
)

// Options say how to read the input where it does not say so itself.
type Options struct {
	From   Source
	Zone   *time.Location // of times that have none; nil is UTC
	Ignore []string       // names to pass over, of a row's own members
}

// ErrTwoReadings is wrapped by each error about input that a flag would settle.
var ErrTwoReadings = errors.New("has two readings")

func twoSources(what, ifExport, ifGo string) error {
	return fmt.Errorf("%s %w: with -from export it is %s, and with -from go it is %s", what, ErrTwoReadings, ifExport, ifGo)
}

// source returns what has written the row under way, if the options say so or the names of its members do.
func (r *Reader) source() Source {
	if r.From != "" || r.row == nil {
		return r.told
	}
	var exportOnly, goOnly bool
	for name := range Members(r.row) {
		_, inExport := r.rowObject.exported.exact[name]
		_, inGo := r.rowObject.marshaled.exact[name]
		exportOnly, goOnly = exportOnly || inExport && !inGo, goOnly || inGo && !inExport
	}
	switch r.row = nil; {
	case exportOnly && !goOnly:
		r.told = FromExport
	case goOnly && !exportOnly:
		r.told = FromGo
	}
	return r.told
}
