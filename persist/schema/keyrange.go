package schema

import "strings"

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

// Narrow keeps the keys whose next field has the relation to a. Eq moves on to the following field.
func (x *IndexPlan) Narrow(b *Bounds, relation Relation, a Arg) error {
	f := &x.fields[b.field]
	if f.isNaN(&a) {
		b.Empty = true
		return x.badKey(true, 0)
	}
	var buf [64]byte
	key := append(buf[:0], b.fixed...)
	if relation == HasPrefix {
		key = f.appendText(key, a.Text)
	} else {
		key = f.append(key, &a)
	}
	// The keys with this value run from first up to past.
	first, past := string(key), ""
	if relation != Ge && relation != Lt {
		if f.bare && relation != HasPrefix {
			past = first + "\x00"
		} else {
			past = pastPrefix(first)
		}
	}
	switch relation {
	case Gt:
		b.From(past)
		b.Empty = b.Empty || past == ""
		return nil
	case Lt:
		b.Below(first)
		return nil
	case Eq:
		b.fixed, b.field = first, b.field+1
	}
	if relation != Le {
		b.From(first)
	}
	if past != "" {
		b.Below(past)
	}
	return nil
}

// Single returns the only key inside the bounds, if Eq has settled every field of a unique index.
func (x *IndexPlan) Single(b *Bounds) (key string, ok bool) {
	return b.fixed, x.Unique && b.field == len(x.fields)
}

// pastPrefix returns the least key above all that start with prefix, or "" if there is none.
func pastPrefix(prefix string) string {
	for strings.HasSuffix(prefix, "\xff") {
		prefix = prefix[:len(prefix)-1]
	}
	if prefix == "" {
		return ""
	}
	last := len(prefix) - 1
	return prefix[:last] + string([]byte{prefix[last] + 1})
}
