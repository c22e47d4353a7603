package impl

import (
	"encoding"
	"fmt"
	"math/big"
	"reflect"
)

// The generic functions here serve code from the first version of the generator.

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

func (e *Encoder) marshaled(marshal func() ([]byte, error), unmarshal func([]byte) error) {
	if data, err := marshal(); e.content(data, err, 0) {
		e.checkReadable(unmarshal(append([]byte{}, data...)))
	}
}

// ReadBinary reads the zero *v through its binary unmarshaler.
func ReadBinary[T any, P binaryCodec[T]](d *Decoder, v *T) {
	if err := P(v).UnmarshalBinary([]byte(d.Str())); err != nil {
		panic(unreadable(reflect.TypeFor[T](), err))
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
		panic(unreadable(reflect.TypeFor[T](), err))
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
