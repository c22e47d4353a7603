package keyplan

import (
	"strings"
)

// A Relation is how a query compares a field with a value.
type Relation uint8

// The relations.
const (
	Eq Relation = iota
	Gt
	Ge
	Lt
	Le
	HasPrefix
	Within // of a netip.Prefix
)

// Bounds is the part of an index that a query has narrowed down to. The zero value is all of it.
type Bounds struct {
	Low, High string // Low is inside, High outside; an empty High means no upper end
	Empty     bool

	fixed string // the key bytes of the fields that Eq has settled
	field int    // the first field that it has not
}

// Contains reports whether a tree key is inside the bounds.
func (b *Bounds) Contains(key string) bool {
	return !b.Empty && key >= b.Low && (b.High == "" || key < b.High)
}

// From leaves out the keys below key.
func (b *Bounds) From(key string) { b.Low = max(b.Low, key) }

// Below leaves out key and those above it.
func (b *Bounds) Below(key string) {
	if key == "" {
		b.Empty = true
	} else if b.High == "" || key < b.High {
		b.High = key
	}
}

// mirrored holds what each comparison of values is among keys that run from high to low.
var mirrored = [...]Relation{Eq: Eq, Gt: Lt, Ge: Le, Lt: Gt, Le: Ge}

// partsOf returns the parts of one field.
func (x *IndexPlan) partsOf(field int) []keyPart {
	return x.parts[x.fields[field].start:x.fields[field].end]
}

// Narrow keeps the keys whose next field has the relation to a. Eq moves on to the following field.
// After an error the bounds are empty.
func (x *IndexPlan) Narrow(b *Bounds, relation Relation, a Arg) error {
	return x.NarrowIn(nil, b, relation, a)
}

// NarrowIn is Narrow with a buffer for the new keys of the bounds.
func (x *IndexPlan) NarrowIn(keys *KeyBuffer, b *Bounds, relation Relation, a Arg) error {
	err := x.narrow(keys, b, relation, a)
	b.Empty = b.Empty || err != nil
	return err
}

func (x *IndexPlan) narrow(keys *KeyBuffer, b *Bounds, relation Relation, a Arg) error {
	if b.field >= len(x.fields) {
		return x.errInvalid("there are more values than fields")
	}
	parts := x.partsOf(b.field)
	var buf [128]byte
	key := append(buf[:0], b.fixed...)
	switch f := &parts[0]; {
	case relation <= Le:
	case relation == HasPrefix && len(parts) == 1 && f.class == textKey && !a.Nil:
		b.startingWith(ends(keys, f.appendStart(key, a.Text), false))
		return nil
	case relation == Within && len(parts) == 1 && f.class == prefixKey && !a.Nil:
		f.within(b, a)
		return nil
	default:
		return x.errInvalid("this field or value has no prefixes")
	}
	var argBuf [4]Arg
	args := a.AppendParts(argBuf[:0], len(parts))
	for i := range parts {
		if what := parts[i].unordered(&args[i]); what != "" {
			return x.errUnordered(what)
		}
		key = parts[i].append(key, &args[i])
	}
	if parts[0].desc {
		relation = mirrored[relation]
	}
	first, past := ends(keys, key, parts[len(parts)-1].unescaped)
	b.relate(relation, first, past)
	return nil
}

// appendStart appends the bytes that start the key of every text that starts with this one.
func (f *keyPart) appendStart(key []byte, text string) []byte {
	start := len(key)
	key = f.appendText(f.appendMark(key), text)
	f.orient(key[start:])
	return key
}

// IPv4Start is for HasPrefix on a net.IP, where up to 4 bytes may start an address of either family. It
// returns what the keys of those IPv4 addresses start with, unless a itself covers them.
func (x *IndexPlan) IPv4Start(b *Bounds, a Arg) (mapped Arg, ok bool) {
	if b.field >= len(x.fields) || !x.partsOf(b.field)[0].ip || len(a.Text) > 4 || strings.HasPrefix(mappedIPv4, a.Text) {
		return a, false
	}
	return Arg{Text: mappedIPv4 + a.Text}, true
}

func (b *Bounds) startingWith(start, past string) {
	b.From(start)
	if past != "" {
		b.Below(past)
	}
}

// compare keeps the keys that have the relation to those of one value, which start with first. If
// the value is unescaped, first is its only key.
func (b *Bounds) compare(relation Relation, first string, unescaped bool) {
	var buf [128]byte
	first, past := ends(nil, append(buf[:0], first...), unescaped)
	b.relate(relation, first, past)
}

// relate is compare for a value whose keys run from first to just below past.
func (b *Bounds) relate(relation Relation, first, past string) {
	switch relation {
	case Ge:
		b.From(first)
		return
	case Lt:
		b.Below(first)
		return
	case Eq:
		b.From(first)
		b.fixed, b.field = first, b.field+1
	}
	switch {
	case relation == Gt:
		b.From(past)
		b.Empty = b.Empty || past == ""
	case past != "":
		b.Below(past)
	}
}

// ValueIn returns where an entry inside b holds the field that b narrows next.
func (x *IndexPlan) ValueIn(b *Bounds, entry string) (start, end int) {
	var buf [4]Arg
	_, rest, _ := cutParts(buf[:0], x.partsOf(b.field), entry[len(b.fixed):])
	return len(b.fixed), len(entry) - len(rest)
}

// DecodeValue reads the bytes that ValueIn has found, and may share them. A folded field gives the folded value.
func (x *IndexPlan) DecodeValue(b *Bounds, value string) Arg {
	var buf [4]Arg
	args, _, _ := cutParts(buf[:0], x.partsOf(b.field), value)
	return StructArg(args...)
}

// NextValue returns the value that ValueIn finds, and the bounds that Eq on it would give. Neither shares the
// entry's memory.
func (x *IndexPlan) NextValue(b *Bounds, entry string) (value Arg, within Bounds) {
	parts := x.partsOf(b.field)
	start, end := x.ValueIn(b, entry)
	within = *b
	within.compare(Eq, entry[:end], parts[len(parts)-1].unescaped)
	return x.DecodeValue(b, within.fixed[start:]), within
}

// Single returns the only key inside the bounds, if Eq has settled every field of a unique index.
func (x *IndexPlan) Single(b *Bounds) (key string, ok bool) {
	return b.fixed, x.Unique && b.field == len(x.fields)
}

// ends returns a copy of start, and the least key above all that begin with it, or "" if there is none. If
// start is unescaped, no other key begins with it. It may append to start.
func ends(keys *KeyBuffer, start []byte, unescaped bool) (first, past string) {
	n := len(start)
	if unescaped {
		past = keys.keep(append(start, 0))
		return past[:n], past
	}
	both := append(start, start...)
	for len(both) > n && both[len(both)-1] == 0xff {
		both = both[:len(both)-1]
	}
	if len(both) > n {
		both[len(both)-1]++
	}
	kept := keys.keep(both)
	return kept[:n], kept[n:]
}
