package rowcodec

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/persist/zones"
)

// A Printer writes rows as JSON that loses nothing. It follows encoding/json wherever that is exact:
//
//	integers                   numbers with every digit
//	floats                     the shortest number that reads back; "NaN", "+Inf", "-Inf"
//	strings, text marshalers   strings; {"base64": "..."} if not UTF-8
//	bytes, byte arrays, binary base64 strings
//	protobuf, a codec's bytes  base64 strings
//	values stored as JSON      that JSON; null for these and a codec's if the Go value was zero
//	times                      RFC 3339, then any zone's name in brackets; {"unix", "nanos", "offset", "zone"} if that cannot hold it
//	any                        as it is if encoding/json would read it back, else with its type: {"$int64": 3}
//	maps                       objects if the keys are integers or UTF-8 text, else [[key, value], ...]
//	embedded structs           their fields, in place; an object if a name would repeat, or if a pointer
//	a pointer to nil           {"&": null}, in brackets if it leads to a map, which could have that key
//
// It reuses its memory, so each goroutine needs its own.
type Printer struct {
	// Readable, if set, may give a text to print in place of the base64 of a value's bytes.
	Readable func(typ *schema.Type, content string) (text string, ok bool)
	// Omit has the fields to leave out, as pointers into the description.
	Omit map[*schema.Field]bool
	// Instead may give other JSON for the encoded values of some types, or nil for the usual.
	Instead map[*schema.Type]func(value string) []byte
	// Results names the methods whose results are printed, as no others are.
	Results map[string]bool

	layout *Layout
	out    bytes.Buffer
	text   *json.Encoder
	inline map[*schema.Type]bool // structs whose embedded structs are written in place
}

// Printer returns a new printer.
func (l *Layout) Printer() *Printer {
	w := &Printer{layout: l, inline: map[*schema.Type]bool{}}
	w.text = json.NewEncoder(&w.out)
	w.text.SetEscapeHTML(false)
	return w
}

// Line returns a valid row as one line of JSON, with its line end. It is good until the next call.
func (w *Printer) Line(row string) []byte {
	w.out.Reset()
	w.value(w.layout.Table.Row, row)
	w.out.WriteByte('\n')
	return w.out.Bytes()
}

// String returns the record as JSON.
func (r Record) String() string {
	if r.layout == nil {
		return "{}"
	}
	w := r.layout.Printer()
	w.value(r.typ, r.data)
	return w.out.String()
}

// value writes the value that data starts with, and returns the rest.
func (w *Printer) value(typ *schema.Type, data string) string {
	typ = w.layout.Table.Resolve(typ)
	if instead := w.Instead[typ]; instead != nil {
		size := w.layout.Shapes[typ].LengthOf(data)
		if text := instead(data[:size]); text != nil {
			w.out.Write(text)
			return data[size:]
		}
	}
	size, spare := typ.Kind.Size(), w.out.AvailableBuffer()
	switch kind := typ.Kind; {
	case kind == schema.Bool:
		w.out.Write(strconv.AppendBool(spare, data[0] == 1))
	case kind.Signed():
		w.out.Write(strconv.AppendInt(spare, SignedOf(data, size), 10))
	case kind.Unsigned():
		w.out.Write(strconv.AppendUint(spare, LittleEndian(data, size), 10))
	case kind == schema.Float32:
		w.float(float64(math.Float32frombits(uint32(LittleEndian(data, size)))), scalarOf(kind, data))
	case kind == schema.Float64:
		w.float(math.Float64frombits(LittleEndian(data, size)), scalarOf(kind, data))
	case kind == schema.Time:
		w.time(data)
	case kind == schema.Any:
		return w.dynamic(data)
	case kind == schema.Struct:
		w.out.WriteByte('{')
		w.fields(typ, data, w.inlines(typ))
		w.end('}')
		size = w.layout.Shapes[typ].LengthOf(data)
	case kind == schema.Pointer && data[0] == 0:
		w.out.WriteString("null")
		return data[1:]
	case kind == schema.Pointer:
		return w.pointer(typ, data)
	case kind == schema.Array && typ.Elem.Kind == schema.Uint8:
		w.opaque(typ, data[:typ.Len])
		return data[typ.Len:]
	case kind == schema.Array || kind == schema.Slice || kind == schema.Map:
		return w.elements(typ, data)
	default:
		return w.content(typ, data)
	}
	return data[size:]
}

// pointer writes one that is not nil.
func (w *Printer) pointer(typ *schema.Type, data string) string {
	if w.layout.Table.Resolve(typ.Elem).Kind == schema.Any && data[1] == 0 {
		w.out.WriteString(`{"` + TypeMark + `any":null}`)
		return data[2:]
	}
	start := w.out.Len()
	rest := w.value(typ.Elem, data[1:])
	before, after := `{"&":`, "}"
	if w.targetKind(typ) == schema.Map {
		before, after = "["+before, after+"]"
	}
	// What would be read as a nil pointer, or as this very mark, is marked.
	if inner := w.out.Bytes()[start:]; string(inner) == "null" || bytes.HasPrefix(inner, []byte(before)) {
		marked := before + string(inner) + after
		w.out.Truncate(start)
		w.out.WriteString(marked)
	}
	return rest
}

// targetKind returns the kind that a chain of pointers ends in, or Pointer if it has no end.
func (w *Printer) targetKind(typ *schema.Type) schema.Kind {
	for n := 0; typ.Kind == schema.Pointer && n < schema.MaxDepth; n++ {
		typ = w.layout.Table.Resolve(typ.Elem)
	}
	return typ.Kind
}

// end closes a list whose items each end in a comma.
func (w *Printer) end(bracket byte) {
	w.out.Truncate(len(bytes.TrimSuffix(w.out.Bytes(), []byte{','})))
	w.out.WriteByte(bracket)
}

// encode writes a string or a finite float, neither of which can fail.
func (w *Printer) encode(v any) {
	_ = w.text.Encode(v)
	w.out.Truncate(w.out.Len() - 1) // the encoder's line end
}

func (w *Printer) float(v float64, sized any) {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		sized = strconv.FormatFloat(v, 'g', -1, 64)
	}
	w.encode(sized)
}

func (w *Printer) time(data string) {
	const year0, year10000, day = -62167219200, 253402300800, 24 * 60 * 60
	t, seconds := timeOf(data), SignedOf(data, 8)
	offset, zone := zones.Offset(zoneOf(data)), zones.Name(zoneOf(data))
	if local := seconds + int64(offset); local < year0 || local >= year10000 || offset%60 != 0 || max(offset, -offset) >= day {
		fmt.Fprintf(&w.out, `{"unix":%d,"nanos":%d,"offset":%d`, seconds, t.Nanosecond(), offset)
		if zone != "" {
			fmt.Fprintf(&w.out, `,"zone":%q`, zone)
		}
		w.out.WriteByte('}')
		return
	}
	layout := `"2006-01-02T15:04:05.999999999-07:00`
	if zoneOf(data) == zones.UTC {
		layout = `"` + time.RFC3339Nano
	}
	w.out.Write(t.AppendFormat(w.out.AvailableBuffer(), layout))
	if zone != "" {
		w.out.WriteString("[" + zone + "]") // as in RFC 9557
	}
	w.out.WriteByte('"')
}

func (w *Printer) content(typ *schema.Type, data string) string {
	kind := typ.Kind
	content, isNil, rest := CutContent(kind, data)
	if kind == schema.Addr && content != "" {
		content = addrOf(content).String()
	}
	switch {
	case isNil:
		w.out.WriteString("null")
	case kind == schema.JSON && utf8.ValidString(content) && json.Compact(&w.out, []byte(content)) == nil:
	case kind == schema.Bytes || kind == schema.Binary || kind == schema.Proto || kind == schema.Codec:
		w.opaque(typ, content)
	case kind != schema.JSON && utf8.ValidString(content):
		w.encode(content)
	default:
		w.out.WriteString(`{"base64":`)
		w.base64(content)
		w.out.WriteByte('}')
	}
	return rest
}

// opaque writes bytes whose meaning the description does not give.
func (w *Printer) opaque(typ *schema.Type, content string) {
	if w.Readable != nil {
		if text, ok := w.Readable(typ, content); ok && utf8.ValidString(text) {
			w.encode(text)
			return
		}
	}
	w.base64(content)
}

func (w *Printer) base64(content string) {
	w.out.WriteByte('"')
	w.out.Write(base64.StdEncoding.AppendEncode(w.out.AvailableBuffer(), []byte(content)))
	w.out.WriteByte('"')
}

func (w *Printer) fields(typ *schema.Type, data string, inline bool) {
	var buf [16]string
	for i, value := range w.layout.Shapes[typ].AppendFields(buf[:0], data) {
		f := typ.Fields[i]
		switch inner := w.layout.Table.Resolve(f.Type); {
		case f.IsMethod() && !w.Results[f.Name] || w.Omit[&typ.Fields[i]]:
		case inline && f.Embedded && inner.Kind == schema.Struct:
			w.fields(inner, value, inline)
		default:
			w.encode(f.Name)
			w.out.WriteByte(':')
			w.value(f.Type, value)
			w.out.WriteByte(',')
		}
	}
}

func (w *Printer) inlines(typ *schema.Type) bool {
	inline, known := w.inline[typ]
	if !known {
		inline = w.namesDiffer(typ, map[string]bool{})
		w.inline[typ] = inline
	}
	return inline
}

// namesDiffer reports whether no name repeats among the fields of a struct and of those embedded in it.
func (w *Printer) namesDiffer(typ *schema.Type, seen map[string]bool) bool {
	for _, f := range typ.Fields {
		switch inner := w.layout.Table.Resolve(f.Type); {
		case f.Embedded && inner.Kind == schema.Struct:
			if !w.namesDiffer(inner, seen) {
				return false
			}
		case seen[f.Name]:
			return false
		default:
			seen[f.Name] = true
		}
	}
	return true
}

func (w *Printer) elements(typ *schema.Type, data string) string {
	isNil := w.layout.Shapes[typ].isNil(data)
	count, data := w.layout.Shapes[typ].Elements(data)
	if isNil {
		w.out.WriteString("null")
		return data
	}
	if typ.Kind == schema.Map && w.keysAreNames(typ, count, data) {
		return w.object(typ, count, data)
	}
	w.out.WriteByte('[')
	for range count {
		if typ.Kind == schema.Map {
			w.out.WriteByte('[')
			data = w.value(typ.Key, data)
			w.out.WriteByte(',')
		}
		data = w.value(typ.Elem, data)
		if typ.Kind == schema.Map {
			w.out.WriteByte(']')
		}
		w.out.WriteByte(',')
	}
	w.end(']')
	return data
}

// keysAreNames reports whether each key of a map can name a member of a JSON object.
func (w *Printer) keysAreNames(typ *schema.Type, count int, data string) bool {
	kind := w.layout.Table.Resolve(typ.Key).Kind
	if kind != schema.String && kind != schema.Text {
		return kind.Signed() || kind.Unsigned()
	}
	for range count {
		key, _, rest := CutContent(kind, data)
		if !utf8.ValidString(key) {
			return false
		}
		data = rest[w.layout.Shapes[typ.Elem].LengthOf(rest):]
	}
	return true
}

func (w *Printer) object(typ *schema.Type, count int, data string) string {
	quote := ""
	if w.layout.Table.Resolve(typ.Key).Kind.Size() > 0 {
		quote = `"`
	}
	w.out.WriteByte('{')
	for range count {
		w.out.WriteString(quote)
		data = w.value(typ.Key, data)
		w.out.WriteString(quote + ":")
		data = w.value(typ.Elem, data)
		w.out.WriteByte(',')
	}
	w.end('}')
	return data
}
