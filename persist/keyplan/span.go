package keyplan

// OnePerRow reports whether no row can have two entries inside b: Eq has settled every field that is in
// a slice or map.
func (x *IndexPlan) OnePerRow(b *Bounds) bool {
	for field := b.field; field < len(x.fields); field++ {
		if x.partsOf(field)[0].inElement {
			return false
		}
	}
	return true
}

// OneValue returns what precedes the primary key in every entry inside b, if Eq has settled every field of a
// non-unique index. Those entries are in the order of the primary key.
func (x *IndexPlan) OneValue(b *Bounds) (start string, ok bool) {
	return b.fixed, !x.Unique && b.field == len(x.fields)
}

// NextField returns where the field that b narrows next starts in an entry, and whether it is the index's last.
func (x *IndexPlan) NextField(b *Bounds) (start int, isLast bool) {
	return len(b.fixed), b.field == len(x.fields)-1
}

// HasEveryRow reports whether each row is sure to have exactly one entry.
func (x *IndexPlan) HasEveryRow() bool {
	for i := range x.parts {
		if x.parts[i].optional {
			return x.isPrimary
		}
	}
	return !x.OmitZero
}
