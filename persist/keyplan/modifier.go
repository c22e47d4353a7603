package keyplan

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/worktable/worktable/persist/schema"
)

// A nullable time may have a modifier that makes it infinite, as pgx's do. As a key, it is then a time
// some hundred million years away.
const infinity = 1 << 52

// InfiniteTime returns the time that stands for a modifier that is not zero.
func InfiniteTime(modifier int8) time.Time {
	if modifier < 0 {
		return time.Unix(-infinity, 0)
	}
	return time.Unix(infinity, 0)
}

// infinities has the two as a row would, the negative one first.
var infinities = [2]string{storedTime(InfiniteTime(-1)), storedTime(InfiniteTime(1))}

func storedTime(t time.Time) string {
	return string(binary.LittleEndian.AppendUint64(nil, uint64(t.Unix()))) + "\x00\x00\x00\x00\x00\x00\x00\x00"
}

// pastModifier goes to the time in a struct that has Valid, a time and a modifier, or only embeds such a struct.
func (w keyWalk) pastModifier() keyWalk {
	inner := w
	for len(inner.typ.Fields) == 1 && inner.typ.Fields[0].Embedded {
		inner = inner.field(0)
	}
	fields := inner.typ.Fields
	valid := slices.IndexFunc(fields, func(f schema.Field) bool { return f.Name == "Valid" && f.Type.Kind == schema.Bool })
	value := slices.IndexFunc(fields, func(f schema.Field) bool { return f.Type.Kind == schema.Time })
	modifier := slices.IndexFunc(fields, func(f schema.Field) bool { return schema.IsModifier(f.Name, f.Type.Kind) })
	if len(fields) != 3 || min(valid, value, modifier) < 0 {
		return w
	}
	w = inner.field(value)
	w.valid, w.optional, w.nilable = append(slices.Clip(w.valid), inner.field(valid).route), true, true
	w.modifier = new(inner.field(modifier).route)
	return w
}

// modified returns the time of a spot that has a modifier.
func (s *spot) modified(data string) string {
	switch modifier := int8(s.modifier.locate(data)[0]); {
	case modifier < 0:
		return infinities[0]
	case modifier > 0:
		return infinities[1]
	}
	return s.locate(data)
}
