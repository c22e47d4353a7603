package keyplan

import (
	"slices"
)

// A query can start behind a row that is only partly filled in. The functions here say where that is.

// Place returns where a row that has no entry would come in the index. One that omitzero leaves out gets the
// entry that it would have. Otherwise some value is nil or empty, which comes before all others: then the key
// stops short of that value, and descending says that the value's field runs from high to low.
func (x *IndexPlan) Place(row string) (key string, whole, descending bool, err error) {
	var out []byte
	var a Arg
	parts := x.parts
	if x.primary != nil {
		parts = slices.Concat(parts, x.primary.parts)
	}
	for i := range parts {
		f := &parts[i]
		value, ok := "", false
		if !f.inElement {
			value, ok = f.value(row)
		}
		if !ok {
			return string(out), false, f.desc, nil
		}
		f.read(&a, value)
		if what := f.unordered(&a); what != "" {
			return "", false, false, x.errUnordered(what)
		}
		out = f.append(out, &a)
	}
	return string(out), true, false, nil
}

// BeforeAutoKey returns the start of an entry of x, up to the table's automatic key, if the entry holds that.
func (p *Plan) BeforeAutoKey(x *IndexPlan, entry string) (start string, ok bool) {
	field := slices.IndexFunc(x.Fields, func(path []string) bool { return slices.Equal(path, p.Indexes[0].Fields[0]) })
	parts := x.parts
	if field >= 0 {
		parts = parts[:x.fields[field].start]
	}
	_, rest, _ := cutParts(nil, parts, entry)
	return entry[:len(entry)-len(rest)], field >= 0 || x.primary != nil
}
