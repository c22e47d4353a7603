package rowjson

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/worktable/worktable/internal/fieldwalk"
	"github.com/worktable/worktable/persist/convert"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

// maxPlain bounds a row while it is built. Packing can make it many times smaller.
const maxPlain = 16 * schema.MaxRow

// A Reader makes a table's rows from JSON: that of an export, of encoding/json, or of other tools. It reuses
// its memory, so each goroutine needs its own.
type Reader struct {
	Options
	plan      *keyplan.Plan
	pack      *convert.Converter
	objects   map[*schema.Type]*object
	rowObject *object

	row       value  // the JSON under way, until source has looked at it
	layout    layout // of that JSON
	told      Source // what source has found
	out       []byte // the row so far, in the plain layout
	depth     int    // pointers, slices and maps that are under way
	makesZero bool   // it is writing a zero value to compare with, which no nonzero clause refuses
}

// NewReader returns a reader of a table's rows.
func NewReader(plan *keyplan.Plan, options Options) *Reader {
	r := &Reader{Options: options, plan: plan, pack: convert.FromPlain(plan), objects: map[*schema.Type]*object{}}
	r.rowObject = r.objectOf(plan.Table.Resolve(plan.Table.Row))
	return r
}

// Table returns the description of the rows.
func (r *Reader) Table() *schema.Table { return r.plan.Table }

// Row returns the row that a JSON object holds. It is good until the next call. A field that is null or left
// out is zero, and so is the result of a method, until the program computes it.
func (r *Reader) Row(text []byte) (string, error) { return r.read(text, otherLayout) }

func (r *Reader) read(text []byte, laidOut layout) (string, error) {
	if r.layout = laidOut; r.From == FromGo {
		r.layout = otherLayout
	}
	switch isUTF8 := utf8.Valid(text); {
	case !isUTF8 && r.layout != otherLayout:
		return "", fmt.Errorf("%w, or %s", ErrEncoding, blobAdvice)
	case !isUTF8:
		return "", ErrEncoding
	}
	if !json.Valid(text) {
		return "", fmt.Errorf("it is not valid JSON: %w", json.Unmarshal(text, new(json.RawMessage)))
	}
	r.row, r.told, r.out, r.depth = bytes.Trim(text, space), r.From, r.out[:0], 0
	if !r.row.isObject() {
		return "", r.row.isNot("an object")
	}
	if err := r.value(r.plan.Table.Row, r.row); err != nil {
		return "", err
	}
	row, err := r.pack.Convert(string(r.out))
	if err != nil {
		return "", err
	}
	if len(row) > schema.MaxRow {
		return "", errRowSize
	}
	return row, r.plan.Validate(row)
}

// ErrEncoding is the error for input that is not UTF-8.
var ErrEncoding = errors.New("it is not UTF-8; name its encoding, as in -encoding windows-1252")

var errRowSize = fmt.Errorf("%w: a row may take %d MiB", errs.ErrTooLarge, schema.MaxRow>>20)

// A fieldError says where in a row a value is wrong.
type fieldError struct {
	path string
	err  error
}

func (e *fieldError) Error() string {
	return "field " + strings.TrimPrefix(e.path, ".") + ": " + e.err.Error()
}

func (e *fieldError) Unwrap() error { return e.err }

// under puts a step before the path of an error, as it is passed outwards.
func under(step string, err error) error {
	if inner, ok := errors.AsType[*fieldError](err); ok {
		return &fieldError{step + inner.path, inner.err}
	}
	return &fieldError{step, err}
}

// value appends v. If v is null or nil, which means absent, it appends the zero value.
func (r *Reader) value(typ *schema.Type, v value) error {
	if typ = r.plan.Table.Resolve(typ); v != nil && typ.Go != nil && !v.isNull() {
		return r.ownForm(typ, v)
	}
	return r.storedForm(typ, v)
}

// storedForm appends a value that is given as its type is stored.
func (r *Reader) storedForm(typ *schema.Type, v value) (err error) {
	if v != nil && v.isNull() {
		v = nil
	} else if v != nil && v.isString() && r.hasParts(typ) {
		v = v.unquoted() // SQL keeps such a value as JSON in a text
	}
	switch kind := typ.Kind; {
	case len(r.out) > maxPlain:
		return errRowSize
	case kind == schema.Struct:
		return r.fields(typ, v)
	case kind == schema.Array:
		return r.array(typ, v)
	case isNilable(kind) && v == nil:
		r.out = append(r.out, 0)
	case v == nil:
		return r.zero(typ)
	case kind == schema.Pointer || kind == schema.Slice || kind == schema.Map:
		return r.nested(typ, v)
	case kind == schema.Bool:
		r.out, err = appendBool(r.out, v)
	case kind == schema.Time:
		t, zone, err := readTime(v, r.Zone)
		r.out = appendTime(r.out, t, zone)
		return err
	case kind == schema.Any:
		return r.dynamic(v)
	case kind.Size() > 0:
		r.out, err = appendNumber(r.out, kind, v)
	default:
		content, err := readContent(typ, v)
		r.appendContent(kind, content)
		return err
	}
	return err
}

func (r *Reader) appendContent(kind schema.Kind, content string) {
	length := uint64(len(content))
	if isNilable(kind) {
		length++
	}
	r.out = append(binary.AppendUvarint(r.out, length), content...)
}

// hasParts reports whether no string is a value of a type.
func (r *Reader) hasParts(typ *schema.Type) bool {
	switch typ.Kind {
	case schema.Struct:
		return NullableValue(r.plan.Table, typ) == nil
	case schema.Array:
		return typ.Elem.Kind != schema.Uint8
	}
	return typ.Kind == schema.Slice || typ.Kind == schema.Map
}

func isNilable(kind schema.Kind) bool {
	return kind == schema.Pointer || kind == schema.Slice || kind == schema.Map || kind == schema.Any || kind.Nilable()
}

// zero appends the zero value of a kind that has no parts and no nil.
func (r *Reader) zero(typ *schema.Type) error {
	switch {
	case typ.Kind == schema.Time:
		r.out = appendTime(r.out, time.Time{}, schema.UTCOffset)
	case typ.Kind != schema.Binary && typ.Kind != schema.Text:
		r.out = append(r.out, make([]byte, max(typ.Kind.Size(), 1))...)
	case typ.Zero != nil:
		r.out = append(r.out, typ.Zero...)
	case IsNumeric(typ):
		return r.storedForm(typ, value(`"0"`))
	case formOf(typ) != nil:
		return r.storedForm(typ, value(`""`))
	default:
		return fmt.Errorf("it is missing, and only the program knows the zero value of %s", typ.Name)
	}
	return nil
}

func (r *Reader) array(typ *schema.Type, v value) error {
	switch {
	case v == nil:
		for range typ.Len {
			if err := r.value(typ.Elem, nil); err != nil {
				return err
			}
		}
		return nil
	case typ.Elem.Kind == schema.Uint8 && !v.isArray():
		content, err := readContent(typ, v)
		if err == nil && len(content) != typ.Len {
			err = fmt.Errorf("it has %d bytes, and must have %d", len(content), typ.Len)
		}
		r.out = append(r.out, content...)
		return err
	}
	count, err := r.elements(typ, v)
	if err == nil && count != typ.Len {
		err = fmt.Errorf("it has %d elements, and must have %d", count, typ.Len)
	}
	return err
}

// nested appends a pointer, slice or map that is not nil.
func (r *Reader) nested(typ *schema.Type, v value) (err error) {
	r.depth++
	if r.depth > schema.MaxDepth {
		return fmt.Errorf("%w: values nest more than %d deep", errs.ErrTooLarge, schema.MaxDepth)
	}
	defer func() { r.depth-- }()
	start, count := len(r.out), 0
	switch typ.Kind {
	case schema.Pointer:
		r.out = append(r.out, 1)
		return r.value(typ.Elem, r.pointee(typ, v))
	case schema.Slice:
		count, err = r.elements(typ, v)
	default:
		count, err = r.pairs(typ, v)
	}
	switch {
	case err != nil:
		return err
	case count > schema.MaxRow:
		return errRowSize
	}
	r.out = slices.Insert(r.out, start, binary.AppendUvarint(nil, uint64(count)+1)...)
	return nil
}

// pointee takes off the {"&": ...} that rowcodec.Printer puts around a nil that is pointed at.
func (r *Reader) pointee(pointer *schema.Type, v value) value {
	if !isNilable(r.plan.Table.Resolve(pointer.Elem).Kind) {
		return v
	}
	var target schema.Kind
	for typ := range fieldwalk.Parts(r.plan.Table, pointer) {
		target = typ.Kind
		if target != schema.Pointer {
			break
		}
	}
	wrapper := v
	if target == schema.Map {
		items := v.exactly('[', 1)
		if items == nil {
			return v
		}
		wrapper = items[0]
	}
	if member := wrapper.exactly('{', 2); member != nil && string(member[0]) == `"&"` && r.source() != FromGo {
		return member[1]
	}
	return v
}

func (r *Reader) elements(typ *schema.Type, v value) (count int, err error) {
	if !v.isArray() {
		return 0, v.isNot("an array")
	}
	for element := range v.items() {
		if err := r.value(typ.Elem, element); err != nil {
			return 0, under(fmt.Sprintf("[%d]", count), err)
		}
		count++
	}
	return count, nil
}

// A pair is an entry of a map.
type pair struct {
	key     value
	element value
	encoded string // the key and then the element
	keySize int
}

// pairs appends the entries of a map in the order of their bytes, as a program would.
func (r *Reader) pairs(typ *schema.Type, v value) (count int, err error) {
	pairs, err := listPairs(v)
	if err != nil {
		return 0, err
	}
	start := len(r.out)
	for i := range pairs {
		p, from := &pairs[i], len(r.out)
		if err = r.key(typ.Key, p.key); err == nil {
			p.keySize = len(r.out) - from
			err = r.value(typ.Elem, p.element)
		}
		if err != nil {
			return 0, under(fmt.Sprintf("[%.60s]", []byte(p.key)), err)
		}
		p.encoded = string(r.out[from:])
	}
	slices.SortFunc(pairs, func(a, b pair) int { return strings.Compare(a.encoded, b.encoded) })
	r.out = r.out[:start]
	for i, p := range pairs {
		if i > 0 && strings.HasPrefix(pairs[i-1].encoded, p.encoded[:p.keySize]) && !r.keysMayRepeat(typ.Key) {
			return 0, fmt.Errorf("the key %.60s is repeated", []byte(p.key))
		}
		r.out = append(r.out, p.encoded...)
	}
	return len(pairs), nil
}

// key appends a map's key. encoding/json calls no marshaler of one that is a string.
func (r *Reader) key(typ *schema.Type, v value) error {
	if typ = r.plan.Table.Resolve(typ); typ.Kind == schema.String {
		return r.storedForm(typ, v)
	}
	return r.value(typ, v)
}

func listPairs(v value) (pairs []pair, err error) {
	switch {
	case v.isObject():
		for key, element := range v.members() {
			pairs = append(pairs, pair{key: key, element: element})
		}
	case v.isArray():
		for item := range v.items() {
			both := item.exactly('[', 2)
			if both == nil {
				return nil, item.isNot("a pair, [key, value]")
			}
			pairs = append(pairs, pair{key: both[0], element: both[1]})
		}
	default:
		return nil, v.isNot("an object")
	}
	return pairs, nil
}

// keysMayRepeat reports whether two keys of a Go map can have the same bytes: pointers to equal
// values do, and so does NaN.
func (r *Reader) keysMayRepeat(key *schema.Type) bool {
	switch key = r.plan.Table.Resolve(key); key.Kind {
	case schema.Pointer, schema.Float32, schema.Float64:
		return true
	case schema.Array:
		return r.keysMayRepeat(key.Elem)
	}
	return slices.ContainsFunc(key.Fields, func(f schema.Field) bool { return r.keysMayRepeat(f.Type) })
}
