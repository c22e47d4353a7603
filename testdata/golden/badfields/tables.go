package badfields

import (
	"io"
	"math/big"
	"sync"
	"unsafe"

	"github.com/worktable/worktable/testdata/golden/other"
)

type Fields struct {
	ID       int `wt:"pk"`
	Func     func()
	Chan     []chan int
	Any      map[any]any
	Reader   io.Reader
	Complex  complex128
	Unsafe   unsafe.Pointer
	Lock     sync.Mutex
	Secret   other.Secret
	Painted  other.Painted
	Wrapped  *other.Wrapped
	Unknown  Missing
	Key      FieldsKey
	Partial  map[Partial]int
	Inner    Inner
	OneWay   OneWay
	Stripped Stripped
	other.Sealed
}

type Partial struct {
	A int
	B int `wt:"-"`
}

type Inner struct{ Err error }

type OneWay func()

func (OneWay) MarshalText() ([]byte, error) { return nil, nil }

type Stripped big.Int
