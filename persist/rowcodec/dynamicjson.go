package rowcodec

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/worktable/worktable/persist/schema"
)

// TypeMark starts the name of the only member of an object that gives a value of kind Any with its type,
// as in {"$int64": 3}.
const TypeMark = "$"

// MarkedType returns the type that a member's name gives, or nil if it is an ordinary name.
func MarkedType(member string) *Dynamic {
	if name, ok := strings.CutPrefix(member, TypeMark); ok {
		return DynamicNamed(name)
	}
	return nil
}

// dynamic writes the value of kind Any that data starts with, and returns the rest.
func (w *Printer) dynamic(data string) string {
	content, rest := cutString(data)
	if content == "" {
		w.out.WriteString("null")
		return rest
	}
	d, value := cutDynamic(content)
	outer := w.layout
	w.layout = &d.layout
	if w.showsType(d, value) {
		w.value(d.Type, value)
	} else {
		w.out.WriteString(`{"` + TypeMark + d.Name + `":`)
		w.value(d.Type, value)
		w.out.WriteByte('}')
	}
	w.layout = outer
	return rest
}

// showsType reports whether encoding/json would read the value's JSON as that very value.
func (w *Printer) showsType(d *Dynamic, value string) bool {
	switch {
	case d.Code[0] == boolCode:
		return true
	case d.Code[0] == stringCode:
		text, _ := cutString(value)
		return utf8.ValidString(text)
	case d.Code[0] == floatCode:
		f := math.Float64frombits(LittleEndian(value, 8))
		return !math.IsNaN(f) && !math.IsInf(f, 0)
	case d != AnySlice && d != AnyMap || value[0] == 0:
		return false
	case d.Type.Kind == schema.Slice:
		return true
	}
	count, pairs := d.shape().Elements(value)
	if count == 1 {
		if key, _ := cutString(pairs); MarkedType(key) != nil {
			return false
		}
	}
	return w.keysAreNames(d.Type, count, pairs)
}
