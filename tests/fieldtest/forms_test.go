package fieldtest

import (
	"errors"
	"fmt"
	"math/big"
	"net/netip"
	"time"
)

// testdata/format1 holds rows of these types, so their fields cannot change.

// Nested has every kind that has two layouts, or whose zero a sparse struct leaves out.
type Nested struct {
	Header
	Wide  Wide
	Wides []Wide
	Named map[string]*Wide
	Tree  Tree
}

// Header would be sparse, but for its automatic key.
type Header struct {
	A, B []string
	C    *int
	D    time.Time
	ID   int64 `wt:"pk,auto,persist"`
}

type Wide struct {
	Flag    bool
	Small   int8
	Ratio   float64
	Name    string
	Blob    []byte
	Digest  [4]byte
	Long    [300]uint8
	Numbers []int32
	Pairs   map[int8]string
	Target  *string
	Point   struct{ X, Y int16 }
	Nothing struct{}
	Inner   struct{ A, B, C, D, E []bool }
	Rare
}

type Rare struct {
	At      time.Time
	Addr    netip.Addr
	Big     big.Int
	Grid    [2]string
	Unknown *Rare
}

type Tree struct {
	Label string
	Kids  []Tree
}

type Flat struct {
	ID    int `wt:"pk,persist"`
	Name  string
	Inner struct{ A, B, C, D, E int }
}

// Invoice has the types that format 1 stored by their marshalers.
type Invoice struct {
	ID     int      `wt:"pk,persist"`
	Tags   []string `wt:"index"`
	Total  Money
	Lines  map[string][]Money
	Parent NullID
}

type rules struct {
	_ Money `wt:"type,store=plain"`
}

// Money's text drops the cents.
type Money struct {
	cents    int64
	Currency string
}

func (m Money) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%d %q", m.cents/100, m.Currency), nil
}

func (m *Money) UnmarshalText(text []byte) error {
	_, err := fmt.Sscanf(string(text), "%d %q", &m.cents, &m.Currency)
	m.cents *= 100
	return err
}

// NullID cannot read what it makes of a null.
type NullID struct {
	ID    uint8
	Valid bool
}

func (n NullID) MarshalBinary() ([]byte, error) {
	if !n.Valid {
		return nil, nil
	}
	return []byte{n.ID}, nil
}

func (n *NullID) UnmarshalBinary(data []byte) error {
	if len(data) != 1 {
		return errors.New("an ID takes one byte")
	}
	*n = NullID{data[0], true}
	return nil
}
