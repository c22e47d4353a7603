// Package other has types for the other cases to import.
package other

import (
	"time"

	"github.com/worktable/worktable/testdata/golden/other/internal/hidden"
)

type Point struct {
	X, Y int32 `json:",omitempty"`
}

type Pair[A, B any] struct {
	First  A
	Second B
}

// Padded cannot be spelt out in another package.
type Padded struct {
	_ struct{}
	N uint16
}

type Deadline time.Time

// Level can be named only through this alias.
type Level = hidden.Level

type Secret struct {
	Name  string
	value int
}

func (s Secret) Value() int { return s.value }

type colour uint8

type Painted struct{ Colour colour }

type Wrapped struct{ Inner struct{ Done chan bool } }

// Sealed has an index, but only its marshalers can store it.
type Sealed struct {
	Name string `wt:"index"`
	seal string
}

func (s Sealed) MarshalText() ([]byte, error) { return []byte(s.seal), nil }

func (s *Sealed) UnmarshalText(text []byte) error {
	s.seal = string(text)
	return nil
}
