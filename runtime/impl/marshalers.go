package impl

import (
	"encoding"
	"encoding/binary"
	"fmt"
	"reflect"

	"github.com/worktable/worktable/wal/errs"
)

type binaryCodec[T any] interface {
	*T
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

type textCodec[T any] interface {
	*T
	encoding.TextMarshaler
	encoding.TextUnmarshaler
}

// WriteBinary writes v through its binary marshaler.
func WriteBinary[T any, P binaryCodec[T]](e *Encoder, v *T) {
	e.marshaled(P(v).MarshalBinary, P(new(T)).UnmarshalBinary)
}

// WriteText writes v through its text marshaler.
func WriteText[T any, P textCodec[T]](e *Encoder, v *T) {
	e.marshaled(P(v).MarshalText, P(new(T)).UnmarshalText)
}

// marshaled tries the unmarshaler on what it writes. Reads have no error to return, so a value that
// does not read back must be refused here, before it is in the table.
func (e *Encoder) marshaled(marshal func() ([]byte, error), unmarshal func([]byte) error) {
	data, err := marshal()
	if err != nil {
		e.err = err
		return
	}
	if !e.fits(len(data)) {
		return
	}
	e.buf = append(binary.AppendUvarint(e.buf, uint64(len(data))), data...)
	// The marshaler may have returned the value's own memory, which the unmarshaler must not get.
	if err := unmarshal(append([]byte{}, data...)); err != nil {
		e.err = fmt.Errorf("its unmarshaler refuses what its marshaler wrote: %w", err)
	}
}

// ReadBinary reads the zero *v through its binary unmarshaler.
func ReadBinary[T any, P binaryCodec[T]](d *Decoder, v *T) {
	if err := P(v).UnmarshalBinary([]byte(d.Str())); err != nil {
		panic(unreadable[T](err))
	}
}

// ReadText reads the zero *v through its text unmarshaler.
func ReadText[T any, P textCodec[T]](d *Decoder, v *T) {
	if err := P(v).UnmarshalText([]byte(d.Str())); err != nil {
		panic(unreadable[T](err))
	}
}

func unreadable[T any](err error) error {
	return fmt.Errorf("%w: %v no longer reads a value that it stored: %w", errs.ErrSchema, reflect.TypeFor[T](), err)
}
