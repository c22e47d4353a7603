package arena

import (
	"math/bits"
	"reflect"
	"slices"
	"strconv"
)

// Types made by reflect are never freed, so a table gets only this many, and none is replaced.
const (
	blockSlots  = 1024
	blockProbes = 8
)

// A need is a number of values of one type.
type need struct{ number, count int }

// A block is a struct type with one array for each need.
type block struct {
	needs   []need
	typ     reflect.Type
	offsets []uintptr
}

// roundUp keeps the two leading bits of n, so that rows of about one size share a block.
func roundUp(n int) int {
	step := 1 << max(bits.Len(uint(n))-2, 0)
	return (n + step - 1) &^ (step - 1)
}

// blockFor returns nil if the table has run out of slots.
func (p *Plan) blockFor(needs []need) *block {
	var hash uint64
	for _, n := range needs {
		hash = (hash + uint64(n.number)<<32 + uint64(n.count)) * 0x9e3779b97f4a7c15
		hash ^= hash >> 32
	}
	for i := range uint64(blockProbes) {
		slot := &p.blocks[(hash+i)%blockSlots]
		if slot.Load() == nil {
			slot.CompareAndSwap(nil, p.newBlock(needs))
		}
		if b := slot.Load(); slices.Equal(b.needs, needs) {
			return b
		}
	}
	return nil
}

func (p *Plan) newBlock(needs []need) *block {
	fields := make([]reflect.StructField, len(needs))
	for i, n := range needs {
		fields[i] = reflect.StructField{Name: "F" + strconv.Itoa(i), Type: p.arrayFor(n)}
	}
	b := &block{needs: slices.Clone(needs), typ: reflect.StructOf(fields)}
	for field := range b.typ.Fields() {
		b.offsets = append(b.offsets, field.Offset)
	}
	return b
}

func (p *Plan) arrayFor(n need) reflect.Type { return reflect.ArrayOf(n.count, p.types[n.number].Type) }
