package impl

import (
	"fmt"
	"reflect"
	"time"

	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

// Any writes v with its dynamic type.
func (e *Encoder) Any(v any) {
	if v == nil {
		e.Uint8(0)
		return
	}
	d := rowcodec.DynamicOf(reflect.TypeOf(v))
	if d == nil {
		e.err = fmt.Errorf("%w: an any cannot keep a %T; it keeps booleans, numbers, strings, time.Time, time.Duration, json.Number, "+
			"and unnamed slices and string-keyed maps of those or of any", errs.ErrInvalid, v)
		return
	}
	e.Frame()
	e.buf = append(e.buf, d.Code...)
	if m, ok := v.(map[string]any); ok {
		e.anyMap(m) // reflection would allocate for each pair
	} else {
		e.dynamic(d, reflect.ValueOf(v))
	}
	e.EndFrame()
}

func (e *Encoder) anyMap(m map[string]any) {
	mark, ok := EnterMap(e, m, 2)
	if !ok {
		return
	}
	for key, value := range m {
		e.Pair()
		e.Str(key)
		if e.Any(value); e.FailedAtKey(key) {
			break
		}
	}
	e.LeaveMap(mark)
}

func (e *Encoder) dynamic(d *rowcodec.Dynamic, v reflect.Value) {
	switch kind := d.Type.Kind; {
	case kind == schema.Any:
		e.Any(v.Interface())
	case kind == schema.Bool:
		e.Bool(v.Bool())
	case kind == schema.String:
		e.Str(v.String())
	case kind == schema.Bytes:
		e.Blob(v.Bytes())
	case kind == schema.Time:
		t, _ := reflect.TypeAssert[time.Time](v)
		e.Time(t)
	case kind.Signed():
		e.low(uint64(v.Int()), kind.Size())
	case kind.Unsigned():
		e.low(v.Uint(), kind.Size())
	case v.CanFloat():
		e.float(kind, v.Float())
	case v.CanComplex():
		e.float(d.Type.Elem.Kind, real(v.Complex()))
		e.float(d.Type.Elem.Kind, imag(v.Complex()))
	case e.enter(v.IsNil(), uint64(v.Len())+1, v.Len(), 1):
		e.dynamicElements(d, v)
	}
}

// low writes the lowest bytes of v.
func (e *Encoder) low(v uint64, size int) {
	e.Uint64(v)
	e.buf = e.buf[:len(e.buf)-8+size]
}

func (e *Encoder) float(kind schema.Kind, v float64) {
	if kind == schema.Float32 {
		e.Float32(float32(v))
	} else {
		e.Float64(v)
	}
}

// dynamicElements writes the content of a slice or map that has been entered, and leaves it.
func (e *Encoder) dynamicElements(d *rowcodec.Dynamic, v reflect.Value) {
	if d.Type.Kind == schema.Slice {
		for i := range v.Len() {
			if e.dynamic(d.Elem, v.Index(i)); e.FailedAtIndex(i) {
				break
			}
		}
		e.Leave()
		return
	}
	mark := len(e.pairs)
	for pairs := v.MapRange(); pairs.Next(); {
		key := pairs.Key().String()
		e.Pair()
		e.Str(key)
		if e.dynamic(d.Elem, pairs.Value()); e.FailedAtKey(key) {
			break
		}
	}
	e.LeaveMap(mark)
}

// FailedAtKey is FailedAt for a value in a map.
func (e *Encoder) FailedAtKey(key string) bool {
	return e.err != nil && e.FailedAt(fmt.Sprintf("[%.60q]", key))
}

// FailedAtIndex is FailedAt for an element.
func (e *Encoder) FailedAtIndex(i int) bool {
	return e.err != nil && e.FailedAt(fmt.Sprintf("[%d]", i))
}

// boxedFrom is the size of row from which a block for its interfaces costs less than an allocation for each.
const boxedFrom = 64

// Any reads a value with its dynamic type.
func (d *Decoder) Any() any {
	if d.boxes == nil && d.row[d.at] != 0 && len(d.row)-d.at >= boxedFrom {
		d.boxes = rowcodec.NewBoxes()
	}
	value, rest := d.boxes.Any(d.row[d.at:])
	d.at = len(d.row) - len(rest)
	return value
}
