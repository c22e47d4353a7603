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
