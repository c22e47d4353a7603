package entry

import (
	"fmt"
	"reflect"
	"strings"
	"sync"
	"time"
)

// A timeWalker finds the times in a command.
type timeWalker struct {
	// readOnly is for a command that its caller still has. The walk then writes nothing, follows no private
	// pointer, and meets a shared value at each of its paths, as the decoded command may have it.
	readOnly bool
	visit    func(*time.Time)
	seen     map[reference]bool // a Codec can make cycles
	path     []step
}

// A step leads from a struct to a field, from a slice to an element, or from a map to a key or its value.
type step struct {
	from    reflect.Type
	index   int
	key     reflect.Value
	toValue bool
}

func (w *timeWalker) visitTimes(command any, visit func(*time.Time)) {
	w.visit = visit
	w.walk(reflect.ValueOf(command).Elem(), true)
}

// where names the time that is being visited, in a way that survives encoding.
func (w *timeWalker) where() string {
	var path strings.Builder
	for _, s := range w.path {
		switch {
		case s.from != nil:
			path.WriteString("." + s.from.Field(s.index).Name)
		case !s.key.IsValid():
			fmt.Fprintf(&path, "[%d]", s.index)
		case isTime(s.key.Type()):
			t, _ := reflect.TypeAssert[time.Time](s.key.Convert(reflect.TypeFor[time.Time]()))
			fmt.Fprintf(&path, "[%s]", t.Format(time.RFC3339Nano))
		default:
			fmt.Fprintf(&path, "[%q]", fmt.Sprint(s.key))
		}
		if s.toValue {
			path.WriteByte('=')
		}
	}
	return path.String()
}

func (w *timeWalker) walkAt(s step, v reflect.Value, public bool) {
	w.path = append(w.path, s)
	w.walk(v, public)
	w.path = w.path[:len(w.path)-1]
}

type reference struct {
	address uintptr
	length  int
	typ     reflect.Type
}

func isTime(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.ConvertibleTo(reflect.TypeFor[time.Time]())
}

// walk takes an addressable value. It is public if only exported fields lead to it. Other interfaces
// are left alone: libraries keep shared state in them.
func (w *timeWalker) walk(v reflect.Value, public bool) {
	if !mayHoldTime(v.Type(), public) {
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		if isTime(v.Type()) {
			w.visit((*time.Time)(v.Addr().UnsafePointer())) // sound, since the underlying types are identical
			return
		}
		for i := range v.NumField() {
			// NewAt lifts reflect's ban on setting unexported fields.
			field := v.Field(i)
			w.walkAt(step{from: v.Type(), index: i}, reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem(), public && isPublic(v.Type().Field(i)))
		}
	case reflect.Interface:
		if !v.IsNil() && mayHoldTime(v.Elem().Type(), public) {
			inner := addressable(v.Elem())
			if w.walk(inner, public); !w.readOnly {
				v.Set(inner)
			}
		}
	case reflect.Array:
		w.walkElements(v, public)
	default:
		w.follow(v, public)
	}
}

// follow walks what a pointer, slice or map leads to.
func (w *timeWalker) follow(v reflect.Value, public bool) {
	r := reference{address: v.Pointer(), typ: v.Type()}
	if v.Kind() == reflect.Slice {
		r.length = v.Len()
	}
	if v.IsNil() || w.seen[r] || w.readOnly && !public {
		return
	}
	if w.seen == nil {
		w.seen = map[reference]bool{}
	}
	w.seen[r] = true
	switch v.Kind() {
	case reflect.Pointer:
		w.walk(v.Elem(), public)
	case reflect.Slice:
		w.walkElements(v, public)
	default:
		w.walkMap(v, public)
	}
	if w.readOnly {
		delete(w.seen, r)
	}
}

func (w *timeWalker) walkElements(v reflect.Value, public bool) {
	for i := range v.Len() {
		w.walkAt(step{index: i}, v.Index(i), public)
	}
}

func (w *timeWalker) walkMap(m reflect.Value, public bool) {
	var keys, values []reflect.Value
	for original, value := range m.Seq2() {
		key, value := addressable(original), addressable(value)
		w.walkAt(step{key: original}, key, public)
		w.walkAt(step{key: original, toValue: true}, value, public)
		keys, values = append(keys, key), append(values, value)
	}
	if w.readOnly {
		return
	}
	m.Clear()
	for i, key := range keys {
		m.SetMapIndex(key, values[i])
	}
}

func addressable(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	return copied
}

func isPublic(f reflect.StructField) bool { return f.IsExported() || f.Anonymous }

type place struct {
	typ    reflect.Type
	public bool
}

var placesWithTime sync.Map // from place to bool

func mayHoldTime(t reflect.Type, public bool) bool {
	found, known := placesWithTime.Load(place{t, public})
	if !known {
		found = reachesTime(place{t, public}, map[place]bool{})
		placesWithTime.Store(place{t, public}, found)
	}
	return found.(bool)
}

func reachesTime(p place, seen map[place]bool) bool {
	if seen[p] {
		return false
	}
	seen[p] = true
	switch p.typ.Kind() {
	case reflect.Interface:
		return p.public
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return reachesTime(place{p.typ.Elem(), p.public}, seen)
	case reflect.Map:
		return reachesTime(place{p.typ.Key(), p.public}, seen) || reachesTime(place{p.typ.Elem(), p.public}, seen)
	case reflect.Struct:
		for field := range p.typ.Fields() {
			if reachesTime(place{field.Type, p.public && isPublic(field)}, seen) {
				return true
			}
		}
		return isTime(p.typ)
	}
	return false
}
