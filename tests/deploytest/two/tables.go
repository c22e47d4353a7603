// Package two adds, renames and widens fields, adds indexes, references, a history and a table, and renames one.
package two

import (
	"errors"
	"strings"
)

//go:generate go tool worktablegen

type Order struct {
	ID    uint64 `wt:"pk,auto,persist,history=24h"`
	Note  string `wt:"index"`
	Name  string `wt:"was=Title;unique"`
	Stock int32
	Lines []Line
	Attrs Attrs  `wt:"codec=json"`
	Mail  string `wt:"codec=emails"`
	Buyer uint32 `wt:"index,ref=Person"`
	Team  uint32 `wt:"index,ref=Team"`
	Rev   uint64 `wt:"revision"`
}

type Line struct {
	Item  string
	Count int
}

type Attrs struct {
	Colour string
	Size   int
	Parts  []Part
}

type Part struct{ Name, Maker string }

// Person was called User.
type Person struct {
	ID    uint32 `wt:"pk,persist,history=24h"`
	Email string
	Name  string
	Rev   uint64 `wt:"revision"`
}

// BannedDomain stands for a codec that has become stricter.
var BannedDomain = "@nowhere"

var emails emailCodec

type emailCodec struct{}

func (emailCodec) Append(dst []byte, email string) ([]byte, error) { return append(dst, email...), nil }

func (emailCodec) Decode(src []byte) (string, error) {
	if strings.HasSuffix(string(src), BannedDomain) {
		return "", errors.New("the domain is banned")
	}
	return string(src), nil
}

type Team struct {
	ID    uint32 `wt:"pk,persist"`
	Owner uint32 `wt:"index,ref=Person"`
}
