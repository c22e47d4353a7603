package impl

import (
	"encoding"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"math/big"
	"reflect"

	"github.com/worktable/worktable/runtime/internal/alike"
	"github.com/worktable/worktable/runtime/internal/gogo"
	"github.com/worktable/worktable/wal/errs"
)

// This file stores the values whose bytes other code makes: marshalers, protobuf and codecs. Reads
// have no error to return, so each write reads its bytes back first, and refuses a value that changes.

// spareSize holds what most codecs append.
const spareSize = 512

type binaryMarshalers interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

type textMarshalers interface {
	encoding.TextMarshaler
	encoding.TextUnmarshaler
}

type jsonMarshalers interface {
	json.Marshaler
	json.Unmarshaler
}

// Binary writes *v through its binary marshaler. module is the path of the table's own module.
func (e *Encoder) Binary(v binaryMarshalers, module string) {
	if data, err := v.MarshalBinary(); e.content(data, err, 0) {
		e.checkUnmarshaler(alike.Marshaled(module).Check, v, data, func(back any, data []byte) error { return back.(binaryMarshalers).UnmarshalBinary(data) })
	}
}

// Text writes *v through its text marshaler.
func (e *Encoder) Text(v textMarshalers, module string) {
	if f, ok := v.(*big.Float); ok {
		e.Str(formatBigFloat(f))
		return
	}
	if data, err := v.MarshalText(); e.content(data, err, 0) {
		e.checkUnmarshaler(alike.Marshaled(module).Check, v, data, func(back any, data []byte) error { return back.(textMarshalers).UnmarshalText(data) })
	}
}

// OwnJSON writes *v through its JSON marshaler.
func (e *Encoder) OwnJSON(v jsonMarshalers) {
	if e.wroteZero(v) {
		return
	}
	if data, err := v.MarshalJSON(); e.content(data, err, 1) {
		e.checkUnmarshaler(alike.Check, v, data, func(back any, data []byte) error { return back.(jsonMarshalers).UnmarshalJSON(data) })
	}
}

// A reading is what an unmarshaler made of some bytes.
type reading struct {
	data  string
	value any // a pointer
}

// readings are those that an encoder has seen last. Short values, such as quantities and prices,
// recur from row to row, and parsing one again costs more than the rest of its write.
type readings [64]reading

const maxRemembered = 16 // bytes

func (e *Encoder) checkUnmarshaler(compare comparison, v any, data []byte, unmarshal func(back any, data []byte) error) {
	last := new(reading)
	if len(data) <= maxRemembered {
		if e.readings == nil {
			e.readings = new(readings)
		}
		last = &e.readings[maphash.Bytes(readingSeed, data)%uint64(len(e.readings))]
		if last.data == string(data) && reflect.TypeOf(last.value) == reflect.TypeOf(v) {
			e.checkSame(compare, v, last.value, nil)
			return
		}
	}
	// The marshaler may have returned the value's own memory, which the unmarshaler must not get.
	back := newLike(v)
	err := unmarshal(back, append([]byte{}, data...))
	e.checkSame(compare, v, back, err)
	if err == nil && len(data) <= maxRemembered {
		*last = reading{string(data), back}
	}
}

var readingSeed = maphash.MakeSeed()

// JSON writes *v through encoding/json.
func (e *Encoder) JSON(v any) {
	if e.wroteZero(v) {
		return
	}
	back, start := newLike(v), len(e.buf)
	if data, err := json.Marshal(v); e.content(data, err, 1) {
		e.checkSame(alike.Check, v, back, json.Unmarshal(data, back))
		e.markIfZero(start, back)
	}
}

// WriteCodec writes *v through the methods of a wt.Codec.
func WriteCodec[T any](e *Encoder, v *T, encode func([]byte, T) ([]byte, error), decode func([]byte) (T, error)) {
	if e.wroteZero(v) {
		return
	}
	start := len(e.buf)
	if data, err := encode(e.spareCopy(nil), *v); e.content(data, err, 1) {
		back, err := decode(e.spareCopy(data))
		e.checkSame(alike.Check, v, &back, err)
		e.markIfZero(start, &back)
	}
}

// WriteMessage writes a protobuf message. M is proto.Message, which this module does not import.
func WriteMessage[M any](e *Encoder, v M, marshal func([]byte, M) ([]byte, error), unmarshal func([]byte, M) error) {
	if data, err := marshal(e.spareCopy(nil), v); e.content(data, err, 0) {
		e.checkReadable(unmarshal(data, newLike(v).(M)))
	}
}

// A GogoMessage is a message of gogo/protobuf.
type GogoMessage interface {
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
}

// Gogo writes a gogo/protobuf message through its own methods.
func (e *Encoder) Gogo(v GogoMessage) {
	data, err := v.Marshal()
	if err == nil {
		gogo.SortMaps(data, reflect.TypeOf(v))
	}
	if e.content(data, err, 0) {
		back := newLike(v)
		e.checkSame(alike.Check, v, back, back.(GogoMessage).Unmarshal(data))
	}
}

// newLike returns a pointer to a new zero value, of the same type as pointer.
func newLike(pointer any) any { return reflect.New(reflect.TypeOf(pointer).Elem()).Interface() }

// wroteZero writes the mark for Go's zero value, if that is what pointer points to.
func (e *Encoder) wroteZero(pointer any) bool {
	zero := reflect.ValueOf(pointer).Elem().IsZero()
	if zero {
		e.Uint8(0)
	}
	return zero
}

// markIfZero puts that mark in the place of the bytes from start on, if they read back as the zero value.
// Writing what was read then gives the same bytes, which replicas compare.
func (e *Encoder) markIfZero(start int, back any) {
	if reflect.ValueOf(back).Elem().IsZero() {
		e.buf = append(e.buf[:start], 0)
	}
}

// spareCopy returns a copy of data that is good until the next call.
func (e *Encoder) spareCopy(data []byte) []byte {
	if e.spare == nil {
		e.spare = make([]byte, 0, spareSize)
	}
	return append(e.spare, data...)
}

// content writes what a marshaler returned, after its length plus bias, and reports whether it did.
func (e *Encoder) content(data []byte, err error, bias int) bool {
	if err != nil {
		e.err = err
		return false
	}
	if !e.fits(len(data)) {
		return false
	}
	e.buf = append(binary.AppendUvarint(e.buf, uint64(len(data)+bias)), data...)
	return true
}

func (e *Encoder) checkReadable(err error) {
	if err != nil {
		e.err = fmt.Errorf("its unmarshaler refuses what its marshaler wrote: %w", err)
	}
}

// A comparison is one of package alike's.
type comparison func(written, read any) error

func (e *Encoder) checkSame(compare comparison, written, read any, err error) {
	if err != nil {
		e.checkReadable(err)
		return
	}
	if err := compare(written, read); err != nil {
		e.err = fmt.Errorf("%w; write a value that its encoding keeps, or store the field through a wt.Codec that keeps this one", err)
	}
}

// Content reads the bytes of a binary or text marshaler, or of a message.
func (d *Decoder) Content() []byte { return d.copied(d.uvarint()) }

// BigFloat reads the zero *v.
func (d *Decoder) BigFloat(v *big.Float) { MustRead("big.Float", parseBigFloat(v, d.Str())) }

// ReadJSON reads the zero *v through encoding/json.
func ReadJSON[T any](data []byte, v *T) error {
	value := new(T) // so that the row around *v stays off the heap
	err := json.Unmarshal(data, value)
	*v = *value
	return err
}

// MustRead panics with an ErrSchema if the type of this name has refused what it stored.
func MustRead(name string, err error) {
	if err != nil {
		panic(unreadable(name, err))
	}
}

func unreadable(typ any, err error) error {
	return fmt.Errorf("%w: %v no longer reads a value that it stored: %w", errs.ErrSchema, typ, err)
}
