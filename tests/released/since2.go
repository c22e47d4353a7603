package released

import (
	"strings"
	"time"
)

// The tables of this file have what came with format 2.

// Doc has a history, a reference, an expiry, a method key and a field stored as JSON.
type Doc struct {
	ID      string    `wt:"pk,persist,history=876000h;index=Upper()"`
	Rev     uint64    `wt:"revision"`
	Author  uint64    `wt:"index,ref=Keyed,cascade"`
	Until   time.Time `wt:"index,expire"`
	Details Details   `wt:"codec=json"`
	Text    string
}

// Details is stored as JSON.
type Details struct {
	Pages int            `json:"pages"`
	Extra map[string]any `json:"extra,omitempty"`
}

// Upper is a key.
func (d Doc) Upper() string { return strings.ToUpper(d.Text) }
