package rowjson

import (
	"strconv"
	"strings"

	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
)

// dynamic appends a value of kind Any that is not null.
func (r *Reader) dynamic(v value) error {
	d, v := r.dynamicType(v)
	if d.Type.Kind == schema.Any { // a nil that is pointed at
		if !v.isNull() {
			return v.isNot("null")
		}
		return r.value(d.Type, v)
	}
	start := len(r.out)
	r.out = append(r.out, d.Code...)
	if err := r.value(d.Type, v); err != nil {
		return err
	}
	r.out = rowcodec.InsertLength(r.out, start)
	return nil
}

// dynamicType returns the type that v names and the value inside it, or else the type that encoding/json would choose.
func (r *Reader) dynamicType(v value) (*rowcodec.Dynamic, value) {
	if member := v.exactly('{', 2); member != nil {
		name, _ := member[0].text() // what is no text names no type
		if d := rowcodec.MarkedType(name); d != nil && r.source() != FromGo {
			return d, member[1]
		}
	}
	switch {
	case v.isObject():
		return rowcodec.AnyMap, v
	case v.isArray():
		return rowcodec.AnySlice, v
	case v.isString():
		return rowcodec.DynamicNamed("string"), v
	case !v.isNumber():
		return rowcodec.DynamicNamed("bool"), v
	}
	// A whole number that a float64 would round keeps its digits.
	text := string(v)
	if f, _ := strconv.ParseFloat(text, 64); strings.ContainsAny(text, ".eE") || strconv.FormatFloat(f, 'f', -1, 64) == text {
		return rowcodec.DynamicNamed("float64"), v
	}
	if _, err := strconv.ParseInt(text, 10, 64); err == nil {
		return rowcodec.DynamicNamed("int64"), v
	}
	return rowcodec.DynamicNamed("json.Number"), value(`"` + text + `"`)
}
