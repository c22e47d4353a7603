package schema

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"time"
	"unicode/utf8"
)

// A Printer writes rows as JSON that loses nothing. It follows encoding/json wherever that is exact:
//
//	integers                   numbers with every digit
//	floats                     the shortest number that reads back; "NaN", "+Inf", "-Inf"
//	strings, text marshalers   strings; {"base64": "..."} if not UTF-8
//	bytes, byte arrays, binary base64 strings
//	protobuf, a codec's bytes  base64 strings
//	values stored as JSON      that JSON; null for these and a codec's if the Go value was zero
//	times                      RFC 3339; {"unix", "nanos", "offset"} if that cannot hold it
//	maps                       objects if the keys are integers or UTF-8 text, else [[key, value], ...]
//	embedded structs           their fields, in place; an object if a name would repeat, or if a pointer
//
// It reuses its memory, so each goroutine needs its own.
type Printer struct {
	// Readable, if set, may give a text to print in place of the base64 of a value's bytes. A pointer
	// to nil is then printed as {"&":null}, in brackets if it leads to a map, which could have that key.
	Readable func(typ *Type, content string) (text string, ok bool)
	// Omit has the fields to leave out, as pointers into the description.
	Omit map[*Field]bool

	plan   *Plan
	out    bytes.Buffer
	text   *json.Encoder
	inline map[*Type]bool // structs whose embedded structs are written in place
}

// Printer returns a new printer.
func (p *Plan) Printer() *Printer {
	w := &Printer{plan: p, inline: map[*Type]bool{}}
	w.text = json.NewEncoder(&w.out)
	w.text.SetEscapeHTML(false)
	return w
}

// Line returns a valid row as one line of JSON, with its line end. It is good until the next call.
func (w *Printer) Line(row string) []byte {
	w.out.Reset()
	w.value(w.plan.Table.Row, row)
	w.out.WriteByte('\n')
	return w.out.Bytes()
}

// String returns the record as JSON.
func (r Record) String() string {
	if r.plan == nil {
		return "{}"
	}
	w := r.plan.Printer()
	w.value(r.typ, r.data)
	return w.out.String()
}

// value writes the value that data starts with, and returns the rest.
func (w *Printer) value(typ *Type, data string) string {
	typ = w.plan.Table.Resolve(typ)
	size, spare := typ.Kind.Size(), w.out.AvailableBuffer()
	switch kind := typ.Kind; {
	case kind == Bool:
		w.out.Write(strconv.AppendBool(spare, data[0] == 1))
	case kind.Signed():
		w.out.Write(strconv.AppendInt(spare, signedOf(data, size), 10))
	case kind.Unsigned():
		w.out.Write(strconv.AppendUint(spare, littleEndian(data, size), 10))
	case kind == Float32:
		w.float(float64(math.Float32frombits(uint32(littleEndian(data, size)))), scalarOf(kind, data))
	case kind == Float64:
		w.float(math.Float64frombits(littleEndian(data, size)), scalarOf(kind, data))
	case kind == Time:
		w.time(data)
	case kind == Struct:
		w.out.WriteByte('{')
		w.fields(typ, data, w.inlines(typ))
		w.end('}')
		size = w.plan.shapes[typ].lengthOf(data)
	case kind == Pointer && data[0] == 0:
		w.out.WriteString("null")
		return data[1:]
	case kind == Pointer:
		return w.pointer(typ, data)
	case kind == Array && typ.Elem.Kind == Uint8:
		w.opaque(typ, data[:typ.Len])
		return data[typ.Len:]
	case kind == Array || kind == Slice || kind == Map:
		return w.elements(typ, data)
	default:
		return w.content(typ, data)
	}
	return data[size:]
}

// pointer writes one that is not nil.
func (w *Printer) pointer(typ *Type, data string) string {
	var before, after string
	if w.Readable != nil && w.leadsToNil(typ, data) {
		switch w.targetKind(typ) {
		case JSON: // any text could be its value
		case Map:
			before, after = `[{"&":`, "}]"
		default:
			before, after = `{"&":`, "}"
		}
	}
	w.out.WriteString(before)
	rest := w.value(typ.Elem, data[1:])
	w.out.WriteString(after)
	return rest
}

func (w *Printer) leadsToNil(typ *Type, data string) bool {
	for typ.Kind == Pointer && data[0] != 0 {
		typ, data = w.plan.Table.Resolve(typ.Elem), data[1:]
	}
	return (typ.Kind == Pointer || typ.Kind == Slice || typ.Kind == Map || typ.Kind.nilable()) && data[0] == 0
}

// targetKind returns the kind that a chain of pointers ends in, or Pointer if it has no end.
func (w *Printer) targetKind(typ *Type) Kind {
	for n := 0; typ.Kind == Pointer && n < MaxDepth; n++ {
		typ = w.plan.Table.Resolve(typ.Elem)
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
	t, seconds := timeOf(data), signedOf(data, 8)
	_, offset := t.Zone()
	if local := seconds + int64(offset); local < year0 || local >= year10000 || offset%60 != 0 || max(offset, -offset) >= day {
		fmt.Fprintf(&w.out, `{"unix":%d,"nanos":%d,"offset":%d}`, seconds, t.Nanosecond(), offset)
		return
	}
	layout := `"2006-01-02T15:04:05.999999999-07:00"`
	if t.Location() == time.UTC {
		layout = `"` + time.RFC3339Nano + `"`
	}
	w.out.Write(t.AppendFormat(w.out.AvailableBuffer(), layout))
}

func (w *Printer) content(typ *Type, data string) string {
	kind := typ.Kind
	content, isNil, rest := cutContent(kind, data)
	if kind == Addr && content != "" {
		content = addrOf(content).String()
	}
	switch {
	case isNil:
		w.out.WriteString("null")
	case kind == JSON && utf8.ValidString(content) && json.Compact(&w.out, []byte(content)) == nil:
	case kind == Bytes || kind == Binary || kind == Proto || kind == Codec:
		w.opaque(typ, content)
	case kind != JSON && utf8.ValidString(content):
		w.encode(content)
	default:
		w.out.WriteString(`{"base64":`)
		w.base64(content)
		w.out.WriteByte('}')
	}
	return rest
}

// opaque writes bytes whose meaning the description does not give.
func (w *Printer) opaque(typ *Type, content string) {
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

func (w *Printer) fields(typ *Type, data string, inline bool) {
	var buf [16]string
	for i, value := range w.plan.shapes[typ].appendFields(buf[:0], data) {
		f := typ.Fields[i]
		switch inner := w.plan.Table.Resolve(f.Type); {
		case f.IsMethod() || w.Omit[&typ.Fields[i]]:
		case inline && f.Embedded && inner.Kind == Struct:
			w.fields(inner, value, inline)
		default:
			w.encode(f.Name)
			w.out.WriteByte(':')
			w.value(f.Type, value)
			w.out.WriteByte(',')
		}
	}
}

func (w *Printer) inlines(typ *Type) bool {
	inline, known := w.inline[typ]
	if !known {
		m, names := matching{from: w.plan}, map[string]bool{}
		m.listStored(typ, nil)
		for _, s := range m.closed {
			names[s.Name] = true
		}
		inline = len(names) == len(m.closed)
		w.inline[typ] = inline
	}
	return inline
}

func (w *Printer) elements(typ *Type, data string) string {
	isNil := w.plan.shapes[typ].isNil(data)
	count, data := w.plan.shapes[typ].elements(data)
	if isNil {
		w.out.WriteString("null")
		return data
	}
	if typ.Kind == Map && w.keysAreNames(typ, count, data) {
		return w.object(typ, count, data)
	}
	w.out.WriteByte('[')
	for range count {
		if typ.Kind == Map {
			w.out.WriteByte('[')
			data = w.value(typ.Key, data)
			w.out.WriteByte(',')
		}
		data = w.value(typ.Elem, data)
		if typ.Kind == Map {
			w.out.WriteByte(']')
		}
		w.out.WriteByte(',')
	}
	w.end(']')
	return data
}

// keysAreNames reports whether each key of a map can name a member of a JSON object.
func (w *Printer) keysAreNames(typ *Type, count int, data string) bool {
	kind := w.plan.Table.Resolve(typ.Key).Kind
	if kind != String && kind != Text {
		return kind.Signed() || kind.Unsigned()
	}
	for range count {
		key, _, rest := cutContent(kind, data)
		if !utf8.ValidString(key) {
			return false
		}
		data = rest[w.plan.shapes[typ.Elem].lengthOf(rest):]
	}
	return true
}

func (w *Printer) object(typ *Type, count int, data string) string {
	quote := ""
	if w.plan.Table.Resolve(typ.Key).Kind.Size() > 0 {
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
