package keyplan

import "github.com/worktable/worktable/persist/schema"

// FormerIndex takes an entry of the index that the primary index x stands in for, which formats 1 and 2 still
// had. It returns the primary key in it, and enough of that index to give its name and layout.
func (x *IndexPlan) FormerIndex(entry string) (former *IndexPlan, primaryKey string, ok bool) {
	if x.RefName == "" || x.target == nil {
		return nil, "", false
	}
	former = &IndexPlan{Index: schema.Index{Name: x.RefName, Fields: x.Fields[:x.RefFields]}, parts: x.parts[:len(x.target)], primary: x}
	_, primaryKey, ok = cutParts(nil, former.parts, entry)
	return former, primaryKey, ok
}

// IsZeroTarget reports whether every part of a primary key in the table Ref is zero. In formats 1 and 2 nothing
// referred to that key, not even a pointer to it.
func (x *IndexPlan) IsZeroTarget(primaryKey string) bool {
	args, _, _ := cutParts(nil, x.target, primaryKey)
	for i := range args {
		if !x.target[i].isZero(&args[i]) {
			return false
		}
	}
	return true
}
