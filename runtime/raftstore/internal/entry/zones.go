package entry

import (
	"reflect"
	"sync"
	"time"
)

// Offsets returns the Offsets of the note for a sealed command.
//
// JSON and most other encodings carry a time's offset, and give time.Local only where that has the
// same. But a Codec that calls time.Unix gives each node its own, and they need one to agree on.
func (c Codec[C]) Offsets(data []byte) (map[int64]int, error) {
	if c.Decode == nil || !mayHoldTime(reflect.TypeFor[C](), true) {
		return nil, nil
	}
	command, err := c.Open(data)
	if err != nil {
		return nil, err
	}
	offsets := map[int64]int{}
	var carried []int64
	visitTimes(&command, func(t *time.Time) {
		if t.Location() == time.Local {
			_, offsets[t.Unix()] = t.Zone()
		} else if t.Location() != time.UTC {
			carried = append(carried, t.Unix())
		}
	})
	// Such a time may be the local one on another node, where it must keep its offset.
	for _, second := range carried {
		delete(offsets, second)
	}
	return offsets, nil
}

// FixZones moves every local time in a decoded command to a fixed zone, so that it is the same on all nodes.
func FixZones[C any](command *C, offsets map[int64]int) {
	visitTimes(command, func(t *time.Time) {
		if t.Location() != time.Local {
			return
		}
		offset, noted := offsets[t.Unix()]
		if !noted {
			_, offset = t.Zone()
		}
		*t = t.In(time.FixedZone("", offset))
	})
}

func visitTimes[C any](command *C, visit func(*time.Time)) {
	w := timeWalker{visit: visit}
	w.walk(reflect.ValueOf(command).Elem(), true)
}

type timeWalker struct {
	visit func(*time.Time)
	seen  map[reference]bool // a Codec can make cycles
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
			w.walk(reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem(), public && isPublic(v.Type().Field(i)))
		}
	case reflect.Pointer:
		if w.isNew(v, 0) {
			w.walk(v.Elem(), public)
		}
	case reflect.Interface:
		if !v.IsNil() && mayHoldTime(v.Elem().Type(), public) {
			v.Set(w.walkCopy(v.Elem(), public))
		}
	case reflect.Slice, reflect.Array:
		if v.Kind() == reflect.Array || w.isNew(v, v.Len()) {
			for i := range v.Len() {
				w.walk(v.Index(i), public)
			}
		}
	case reflect.Map:
		if w.isNew(v, 0) {
			w.walkMap(v, public)
		}
	}
}

func (w *timeWalker) walkMap(m reflect.Value, public bool) {
	var keys, values []reflect.Value
	for key, value := range m.Seq2() {
		keys, values = append(keys, w.walkCopy(key, public)), append(values, w.walkCopy(value, public))
	}
	m.Clear()
	for i, key := range keys {
		m.SetMapIndex(key, values[i])
	}
}

func (w *timeWalker) walkCopy(v reflect.Value, public bool) reflect.Value {
	addressable := reflect.New(v.Type()).Elem()
	addressable.Set(v)
	w.walk(addressable, public)
	return addressable
}

// isNew reports whether a pointer, slice or map is not nil and has not been met before.
func (w *timeWalker) isNew(v reflect.Value, length int) bool {
	r := reference{v.Pointer(), length, v.Type()}
	if v.IsNil() || w.seen[r] {
		return false
	}
	if w.seen == nil {
		w.seen = map[reference]bool{}
	}
	w.seen[r] = true
	return true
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
