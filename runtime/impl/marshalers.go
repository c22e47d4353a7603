package impl

import (
	"encoding"
	"encoding/binary"
	"fmt"
	"math/big"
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
	if f, ok := any(v).(*big.Float); ok {
		e.Str(formatBigFloat(f))
		return
	}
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
	var err error
	if f, ok := any(v).(*big.Float); ok {
		err = parseBigFloat(f, d.Str())
	} else {
		err = P(v).UnmarshalText([]byte(d.Str()))
	}
	if err != nil {
		panic(unreadable[T](err))
	}
}

// formatBigFloat writes the exact value, the precision and the rounding mode. The type's own
// marshalers leave out the precision, and so round every value to 64 bits.
func formatBigFloat(f *big.Float) string {
	return fmt.Sprintf("%s %d %d", f.Text('x', -1), f.Prec(), f.Mode())
}

func parseBigFloat(f *big.Float, text string) error {
	if text == "0" { // a field added by a schema change has the marshaler's text for the zero value
		return nil
	}
	var (
		value     string
		precision uint
		mode      big.RoundingMode
	)
	if _, err := fmt.Sscanf(text, "%s %d %d", &value, &precision, &mode); err != nil {
		return err
	}
	if _, _, err := f.SetPrec(precision).Parse(value, 0); err != nil {
		return err
	}
	f.SetPrec(precision).SetMode(mode) // Parse raises a precision of 0
	return nil
}

func unreadable[T any](err error) error {
	return fmt.Errorf("%w: %v no longer reads a value that it stored: %w", errs.ErrSchema, reflect.TypeFor[T](), err)
}
