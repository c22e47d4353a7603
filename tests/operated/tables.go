// Package operated has the tables on which the operators' tools are tested: the command, the inspect
// page and the metrics.
package operated

import (
	"math/big"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

//go:generate go tool worktablegen

// User has secrets and history.
type User struct {
	ID       uint64 `wt:"pk,auto,persist,history=1h"`
	Rev      uint64 `wt:"revision"`
	Email    string `wt:"unique,fold"`
	Country  string `wt:"index=Country+Age"`
	Age      int16
	Password string `wt:"hidden;index"`
	Login    Login  `wt:"index=Login.Secret;index=Login.From"`
}

// Login is inside a User.
type Login struct {
	From   netip.Addr
	Secret string
}

// Post refers to another table and to its own.
type Post struct {
	ID     int32    `wt:"pk,auto,persist"`
	Slug   string   `wt:"unique,omitzero,backend=hash"`
	Author uint64   `wt:"index,ref=User"`
	Parent *int32   `wt:"index,ref=Post"`
	Score  float64  `wt:"index"`
	Tags   []string `wt:"index"`
}

// Session is in memory, and its key is a secret.
type Session struct {
	Token string `wt:"pk,persist=false;hidden"`
	Name  string `wt:"index;index=Initial()"`
}

// Initial is a method key.
func (s *Session) Initial() string { return s.Token[:min(1, len(s.Token))] }

// Sample has every kind of field that the command can import.
type Sample struct {
	ID [16]byte `wt:"pk,persist"`
	Audit
	Flag    bool
	Least   int64
	Most    uint64
	Ratio   float32
	Text    string
	Bytes   []byte
	Digest  [3]byte
	Grid    [2][2]int8
	Times   []time.Time
	IP      net.IP
	Prefix  netip.Prefix `wt:"index"`
	Peer    netip.AddrPort
	Link    *url.URL
	Big     *big.Int
	Rat     *big.Rat
	Float   *big.Float
	Grade   *Grade
	Names   map[string][]string
	Numbers map[int16]*Login
	Pairs   map[[2]bool]float64
	Tree    *Tree
	Extra   map[string]any `wt:"codec=json"`
}

// Audit is embedded.
type Audit struct {
	By string
	At time.Time
}

// Tree is recursive.
type Tree struct {
	Label    string
	Children []Tree
}

// Grade has a marshaler that the command does not know.
type Grade struct{ Letter string }

// MarshalBinary gives the letter.
func (g Grade) MarshalBinary() ([]byte, error) { return []byte(g.Letter), nil }

// UnmarshalBinary takes the letter.
func (g *Grade) UnmarshalBinary(data []byte) error {
	g.Letter = string(data)
	return nil
}

// Derived has a method key.
type Derived struct {
	Name string `wt:"pk,persist;index=Upper()"`
	Note string
}

// Upper is the key.
func (d *Derived) Upper() string { return strings.ToUpper(d.Name) }

// Coded has a custom codec.
type Coded struct {
	ID    int    `wt:"pk,persist"`
	Value string `wt:"codec=verbatim"`
}

type verbatimCodec struct{}

var verbatim verbatimCodec

func (verbatimCodec) Append(dst []byte, v string) ([]byte, error) { return append(dst, v...), nil }
func (verbatimCodec) Decode(src []byte) (string, error)           { return string(src), nil }
