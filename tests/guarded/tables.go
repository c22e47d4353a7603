// Package guarded has the tables on which the inspect page is tested for what it hides, and for awkward keys.
package guarded

import (
	"encoding/json"
	"net"
	"net/netip"
	"time"
)

//go:generate go tool worktablegen

// Token has a secret for its key.
type Token struct {
	Value string `wt:"pk,persist;hidden"`
	Owner string
}

// Grant has a token's key for its own.
type Grant struct {
	Token string `wt:"pk,persist,ref=Token"`
	Scope string `wt:"index"`
}

// Vault has secrets that no tag on its own fields speaks of.
type Vault struct {
	ID       int      `wt:"pk,persist"`
	Grants   []string `wt:"index,ref=Grant"`
	Settings Settings `wt:"codec=json"`
	Sealed   *Sealed
	Notes    Notes    `wt:"codec=json;index=Notes.Title"`
	Password Password `wt:"index"`
	Spares   map[string][]*Login
	Key      Key
	Level    Level                 `wt:"index"`
	Phrases  map[string][]Password `wt:"index,ref=Token"`
}

// Settings is stored as JSON.
type Settings struct {
	Servers []struct {
		Secret string `wt:"hidden"`
	}
}

// Notes is stored as JSON, and has no tag.
type Notes struct{ Title, Text string }

// Sealed is stored by its marshaler.
type Sealed struct {
	secret string `wt:"hidden"`
}

// Seal returns a Sealed.
func Seal(secret string) *Sealed { return &Sealed{secret} }

// MarshalBinary gives the secret.
func (s Sealed) MarshalBinary() ([]byte, error) { return []byte(s.secret), nil }

// UnmarshalBinary takes the secret.
func (s *Sealed) UnmarshalBinary(data []byte) error {
	s.secret = string(data)
	return nil
}

// Password redacts itself.
type Password string

// MarshalText gives stars.
func (Password) MarshalText() ([]byte, error) { return []byte("****"), nil }

// Login redacts one of its fields.
type Login struct{ User, Phrase string }

// MarshalJSON leaves the phrase out.
func (l Login) MarshalJSON() ([]byte, error) { return json.Marshal(map[string]string{"user": l.User}) }

// Key is stored by one marshaler, and redacts itself in another.
type Key struct{ Text string }

// MarshalBinary gives the text.
func (k Key) MarshalBinary() ([]byte, error) { return []byte(k.Text), nil }

// UnmarshalBinary takes the text.
func (k *Key) UnmarshalBinary(data []byte) error {
	k.Text = string(data)
	return nil
}

// MarshalText gives only the end of the text.
func (k Key) MarshalText() ([]byte, error) {
	return []byte("…" + k.Text[max(len(k.Text)-2, 0):]), nil
}

// Level has a marshaler that only formats.
type Level int

// MarshalText gives the level's name.
func (l Level) MarshalText() ([]byte, error) {
	if l == 1 {
		return []byte("high"), nil
	}
	return []byte("low"), nil
}

// Pod has history, nested values, and keys of many kinds.
type Pod struct {
	Name    string     `wt:"pk,persist,history=1h"`
	Rev     uint64     `wt:"revision"`
	State   string     `wt:"index"`
	Digest  []byte     `wt:"index"`
	Short   [3]byte    `wt:"index"`
	IP      net.IP     `wt:"index"`
	Node    netip.Addr `wt:"index"`
	Started time.Time  `wt:"index"`
	Place   Place      `wt:"index"`
	Spec    Spec
	Extra   any
	Raw     json.RawMessage `wt:"codec=json"`
}

// Place is a key of two parts.
type Place struct {
	Zone string
	Rack int
}

// Spec is inside a Pod.
type Spec struct{ Containers []Container }

// Container is inside a Spec.
type Container struct{ Name, Image string }

// Card redacts itself, and has its revision in an embedded struct.
type Card struct {
	ID int `wt:"pk,persist,history=1h"`
	Meta
	Holder string
	PIN    int `wt:"index"`
}

// Meta is inside a Card.
type Meta struct {
	Rev uint64 `wt:"revision"`
}

// MarshalJSON gives only the holder.
func (c Card) MarshalJSON() ([]byte, error) { return json.Marshal(c.Holder) }
