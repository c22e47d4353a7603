package model

// IsOwnField reports whether the key is a field that every row has, and that a selector reaches as the very
// type that a look-up takes.
func (k Key) IsOwnField() bool {
	return !k.Optional && !k.extracted && k.collection == nil && k.Path[len(k.Path)-1].Type == k.Lookup
}
