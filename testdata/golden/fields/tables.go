// Package fields has every kind of field.
package fields

import (
	"errors"
	"io"
	"math/big"
	"net"
	"net/netip"
	"net/url"
	"os"
	"time"

	"github.com/worktable/worktable/testdata/golden/other"
)

type Plain struct {
	ID      int `wt:"pk,persist"`
	Bool    bool
	Int8    int8
	Int16   int16
	Rune    rune
	Int64   int64
	Byte    byte
	Uint16  uint16
	Uint32  uint32
	Uint64  uint64
	Uint    uint
	Uintptr uintptr
	Float32 float32
	Float64 float64
	Text    string `wt:"unique"`
	Cents   Cents
	Wait    time.Duration
	Mode    os.FileMode
	Level   other.Level
	Point   other.Point
	hidden  Count
	_       int
}

type (
	Cents  int64
	Count  = uint32
	Octet  byte
	Stamp  time.Time
	Host   netip.Addr
	Names  []string
	Link   *int
	Tree   map[string]Tree
	Inline = struct{ Label string }
)

type Composite struct {
	ID       int `wt:"pk,persist"`
	Bytes    []byte
	Octets   []Octet
	Digest   [4]byte
	Grid     [2][2]int16
	None     [0]string
	Names    Names
	Rows     [][]string
	Marks    []struct{}
	Set      map[string]struct{}
	Nested   map[other.Point]map[int8][]byte
	Unit     map[struct{}]bool
	Pointer  *string
	Twice    **int
	Array    *[2]uint8
	Slice    *[]bool
	Nothing  *struct{}
	Link     Link
	Pair     other.Pair[string, []other.Pair[int, bool]]
	Padded   other.Padded
	Inline   Inline
	Literals []*struct {
		Name string
		Skip func() `wt:"-"`
	}
	*other.Point

	Callback func(string, ...any) (int, error)      `wt:"-"`
	Streams  map[string]chan (<-chan io.ReadCloser) `wt:"-"`
	Closer   interface{ Close() error }             `wt:"-"`
}

type Marshaled struct {
	ID       int `wt:"pk,persist"`
	At       time.Time
	Stamp    Stamp
	Deadline *other.Deadline
	Addr     netip.Addr
	Host     Host
	Prefix   netip.Prefix
	IP       net.IP
	Big      big.Int
	Bigs     map[string]*big.Int
	Rat      *big.Rat
	Shared   BigLink
	URL      *url.URL
	Hits     map[url.URL]int
	Grade    Grade
	Money    Money
	Phase    Phase
	Dated    Dated
	Visits   map[time.Time]int
}

// BigLink has none of the methods of *big.Int.
type BigLink *big.Int

// Grade is stored as a number, whatever its marshalers say.
type Grade uint8

func (Grade) MarshalText() ([]byte, error) { return nil, errors.New("not for storage") }
func (*Grade) UnmarshalText([]byte) error  { return errors.New("not for storage") }

// Money is stored by its own marshalers.
type Money struct{ Text string }

var errNegative = errors.New("negative")

func (m Money) MarshalBinary() ([]byte, error) {
	if m.Text == "-1" {
		return nil, errNegative
	}
	return []byte(m.Text), nil
}

func (m *Money) UnmarshalBinary(data []byte) error {
	if m.Text = string(data); m.Text == "NaN" {
		return errors.New("not a number")
	}
	return nil
}

// Phase has an underlying type that cannot be stored, so its marshalers serve.
type Phase complex64

func (p Phase) MarshalBinary() ([]byte, error) { return []byte{byte(real(p)), byte(imag(p))}, nil }

func (p *Phase) UnmarshalBinary(data []byte) error {
	*p = Phase(complex(float32(data[0]), float32(data[1])))
	return nil
}

// Dated has promoted marshalers, which would lose Why.
type Dated struct {
	time.Time
	Why string
}

type Node struct {
	ID       int `wt:"pk,persist"`
	Next     *Node
	Children []Node
	Tree     Tree
}

// Box is a table only through its instances.
type Box[T any] struct {
	ID    T   `wt:"pk,persist=false"`
	Items []T `wt:"index"`
	*Box[T]
}

type (
	IntBox  Box[int]
	TextBox = Box[string]
)
