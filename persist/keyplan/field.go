package keyplan

import (
	"fmt"

	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
)

// keyClass groups the kinds that become key bytes in the same way.
type keyClass uint8

const (
	unsignedKey keyClass = iota // booleans too
	signedKey
	floatKey
	timeKey
	arrayKey
	textKey // strings and byte slices
	addrKey
	addrPortKey
	prefixKey
	bigKey
)

// A keyPart is one value in a key. Each field of an index is one part, except that a struct of keys
// has a part for each of its own fields.
type keyPart struct {
	spot
	inElement bool // the spot is in each element of the index's collection, not in the row
	optional  bool // some rows have no value there
	nullable  bool // the value itself is a pointer or a nullable struct, so its zero is not "none"
	// marked says that nil is a key, so a byte before the value tells the two apart. Otherwise nil
	// leaves the row out.
	marked bool
	needs  *spot // of a marked part: nil there leaves the row out all the same

	kind  schema.Kind
	class keyClass
	width int // of the value as a key; 0 if it varies
	ip    bool
	fold  bool
	desc  bool
	// verbatim says that the value is an integer, an array or a text that is never nil and needs no change.
	verbatim  bool
	unescaped bool // the entry ends here, so the text needs no escapes or terminator
}

// classify sets how a value of the type becomes key bytes, and reports whether it can.
func (f *keyPart) classify(typ *schema.Type) bool {
	f.kind, f.width = typ.Kind, typ.Kind.Size()
	switch k := typ.Kind; {
	case k == schema.Bool || k.Unsigned():
		f.class = unsignedKey
	case k.Signed():
		f.class = signedKey
	case k == schema.Float32 || k == schema.Float64:
		f.class = floatKey
	case k == schema.Time:
		f.class, f.width = timeKey, 12
	case k == schema.Array && typ.Elem.Kind == schema.Uint8 && typ.Len > 0:
		f.class, f.width = arrayKey, typ.Len
	case k == schema.String || k == schema.Bytes:
		f.class, f.ip = textKey, k == schema.Bytes && typ.Name == "net.IP"
	case k == schema.Addr:
		f.class = addrKey
	case k == schema.Binary && typ.Name == "netip.AddrPort":
		f.class = addrPortKey
	case k == schema.Binary && typ.Name == "netip.Prefix":
		f.class = prefixKey
	case k == schema.Text && typ.Name == "big.Int":
		f.class = bigKey
	default:
		return false
	}
	return true
}

// asStored reports whether every row has the value, and its key is that value with nothing done to it.
func (f *keyPart) asStored() bool { return !f.optional && !f.fold && !f.desc && !f.ip }

// sameBytes reports whether the two parts make the same key bytes of a value.
func (f *keyPart) sameBytes(g *keyPart) bool {
	return f.class == g.class && f.width == g.width && f.marked == g.marked &&
		f.ip == g.ip && f.fold == g.fold && f.desc == g.desc && f.unescaped == g.unescaped
}

// text returns the content of the value of varying length that data starts with, and where it ends.
func (f *keyPart) text(data string) (content string, end int) {
	size, n := uint64(data[0]), 1
	if size >= 0x80 {
		size, n = rowcodec.Uvarint(data)
	}
	if size > 0 && f.kind == schema.Bytes {
		size--
	}
	end = n + int(size)
	return data[n:end], end
}

// value returns the part's value in a row or element, or "" for nil. It is not ok if nil leaves the row out.
func (f *keyPart) value(data string) (value string, ok bool) {
	value = f.find(data)
	if value != "" {
		return value, true
	}
	return "", f.marked && (f.needs == nil || f.needs.find(data) != "")
}

// encoded returns the bytes of a value that its key depends on.
func (f *keyPart) encoded(value string) string {
	switch {
	case value == "":
		return ""
	case f.width > 0:
		return value[:f.width]
	}
	_, end := f.text(value)
	return value[:end]
}

// A collection is the slice or map that gives a row an entry for each of its elements or pairs.
type collection struct {
	route
	shape *rowcodec.Shape
	path  []string
	needs *spot // nil there leaves the row out, whatever the index keeps
}

// applies reports whether the method that returns the collection, if any, has not left the row out.
func (c *collection) applies(row string) bool { return c.needs == nil || c.needs.find(row) != "" }

// encoded returns the bytes of the collection in a row, or "" if a nil pointer is in the way.
func (c *collection) encoded(row string) string {
	data := c.locate(row)
	if data == "" {
		return ""
	}
	return data[:c.shape.LengthOf(data)]
}

// cut splits off the element or pair that data starts with.
func (c *collection) cut(data string) (element, rest string) {
	n := 0
	if c.shape.Key != nil {
		n = c.shape.Key.LengthOf(data)
	}
	n += c.shape.Elem.LengthOf(data[n:])
	return data[:n], data[n:]
}

// AppendLayout appends a text that changes whenever the bytes of an entry would mean something else.
func (x *IndexPlan) AppendLayout(dst []byte) []byte {
	dst = fmt.Appendf(dst, "%q", x.Fields)
	for i := range x.parts {
		f := &x.parts[i]
		dst = fmt.Appendln(dst, f.kind, f.width, f.marked, f.ip, f.fold, f.desc, f.unescaped)
	}
	if x.primary != nil {
		dst = x.primary.AppendLayout(dst)
	}
	return dst
}
