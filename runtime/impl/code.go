package impl

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"strings"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/runtime/internal/alike"
	"github.com/worktable/worktable/runtime/internal/program"
)

// An Unmarshal reads stored bytes into a pointer to a zero value.
type Unmarshal = func(data []byte, into any) error

// ReadCodec is the Unmarshal of a wt.Codec.
func ReadCodec[T any](data []byte, into any, decode func([]byte) (T, error)) (err error) {
	*into.(*T), err = decode(data)
	return err
}

// addCode lets the store run the parts of the program that its rows depend on: the methods whose results
// are keys, and whatever reads the bytes of marshalers and codecs.
func (r *rowType) addCode(generated map[string]Unmarshal) {
	plan := r.plan
	plan.Zeros, plan.Readers = rowcodec.ZerosOf(&plan.Layout, r.goType), map[*schema.Type]keyplan.Reader{}
	var outline jsonOutline
	for typ, goType := range plan.GoTypes(r.goType) {
		switch typ.Kind {
		case schema.JSON:
			plan.Readers[typ] = jsonReader(goType)
			outline.add(goType)
		case schema.Binary, schema.Text, schema.Proto, schema.Codec:
			plan.Readers[typ] = readerOf(goType, unmarshalOf(typ, generated))
		}
	}
	plan.Table.JSON = outline.digest()
	if plan.Table.HasMethods() {
		plan.Reencode = r.reencode
	}
	if len(plan.Table.Checks) > 0 {
		plan.Check = r.check
	}
	if plan.Table.NeedsProgram() || len(plan.Readers) > 0 {
		// One program can have two versions of a row type, as a test of an upgrade does.
		plan.Program = func() string { return program.Name() + " " + r.goType.PkgPath() + "." + r.goType.Name() }
	}
}

func (r *rowType) reencode(encoded string) (string, error) {
	var e Encoder
	r.encode(&e, r.decoded(strings.Clone(encoded))) // a method may keep a string of its row
	if err := e.Err(); err != nil {
		return "", fmt.Errorf("computing the keys of methods: %w", err)
	}
	return string(e.Bytes()), nil
}

func (r *rowType) check(encoded string) error {
	e := Encoder{isWrite: true}
	r.encode(&e, r.decoded(strings.Clone(encoded)))
	return e.Err()
}

func unmarshalOf(typ *schema.Type, generated map[string]Unmarshal) Unmarshal {
	switch unmarshal := generated[typ.String()]; {
	case unmarshal != nil:
		return unmarshal
	case typ.Kind == schema.Binary:
		return func(data []byte, into any) error { return into.(encoding.BinaryUnmarshaler).UnmarshalBinary(data) }
	}
	return func(data []byte, into any) error {
		if f, ok := into.(*big.Float); ok {
			return parseBigFloat(f, string(data))
		}
		return into.(encoding.TextUnmarshaler).UnmarshalText(data)
	}
}

func readerOf(goType reflect.Type, unmarshal Unmarshal) keyplan.Reader {
	read := func(content string) (_ string, err error) {
		defer panicAsError(&err)
		return "", unmarshal([]byte(content), reflect.New(goType).Interface())
	}
	return keyplan.Reader{Read: read, Same: sameBy(goType, unmarshal)}
}

// sameBy returns a Reader's Same. Bytes that the type refuses are the same as no others.
func sameBy(goType reflect.Type, unmarshal Unmarshal) func(a, b string) bool {
	compare := func(a, b string) (err error) {
		defer panicAsError(&err)
		first, second := reflect.New(goType).Interface(), reflect.New(goType).Interface()
		if err := errors.Join(unmarshal([]byte(a), first), unmarshal([]byte(b), second)); err != nil {
			return err
		}
		return alike.Check(first, second)
	}
	return func(a, b string) bool { return compare(a, b) == nil }
}

func unmarshalJSON(data []byte, into any) error {
	if own, ok := into.(jsonMarshalers); ok {
		return own.UnmarshalJSON(data)
	}
	return json.Unmarshal(data, into)
}

func jsonReader(goType reflect.Type) keyplan.Reader {
	read := func(content string) (_ string, err error) {
		defer panicAsError(&err)
		value := reflect.New(goType).Interface()
		write := func() ([]byte, error) { return json.Marshal(value) }
		if own, ok := value.(jsonMarshalers); ok {
			write = own.MarshalJSON
		}
		err = unmarshalJSON([]byte(content), value)
		// Package json passes over a member of the wrong type, and reads the others.
		if _, partial := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !partial {
			return "", err
		}
		again, writeErr := write()
		if writeErr != nil && err == nil {
			return content, nil // it can be read, and only a write of this value would fail
		}
		return string(again), err
	}
	isZero := func(content string) bool {
		value := reflect.New(goType)
		return json.Unmarshal([]byte(content), value.Interface()) == nil && value.Elem().IsZero()
	}
	field := func(path []string) string { return jsonField(goType, path) }
	return keyplan.Reader{Read: read, Same: sameBy(goType, unmarshalJSON), IsZero: isZero, Field: field}
}

func panicAsError(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("it panics: %v", cause)
	}
}
