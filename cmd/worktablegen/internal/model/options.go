package model

import (
	"slices"
	"strings"

	"github.com/worktable/worktable/cmd/worktablegen/internal/diag"
	"github.com/worktable/worktable/cmd/worktablegen/internal/tag"
	"github.com/worktable/worktable/persist/index"
	"github.com/worktable/worktable/persist/schema"
)

// checkKey reports what is wrong with an index's fields taken together.
func (b *builder) checkKey(d declaration, x *Index) {
	var collection []*Field
	names := map[string]string{}
	for _, key := range x.Keys {
		if key.collection != nil && collection != nil && !samePath(key.collection, collection) {
			b.mistakes.Add(d.pos, "index %s has more than one slice or map; give each an index of its own", x.Name)
		} else if key.collection != nil {
			collection = key.collection
		}
		if other := names[key.Name()]; other != "" && d.Kind == tag.Primary {
			b.mistakes.Add(d.pos, "%s and %s would both be the field %s of the key's struct; rename one", other, key.listed, key.Name())
		}
		names[key.Name()] = key.listed
	}
	if _, least := widthOf(x.Keys); least > schema.MaxKey {
		b.mistakes.Add(d.pos, "index %s has keys of %d bytes or more, and the limit is %d; index a hash of them", x.Name, least, schema.MaxKey)
	}
}

// applyOptions sets the options that depend on the fields, and reports those that do not fit them.
func (b *builder) applyOptions(d declaration, x *Index) {
	x.Descending = b.selected(d, x, "desc", d.Desc)
	x.Fold = d.Fold.All
	if x.Fold && !slices.ContainsFunc(x.Keys, Key.hasString) {
		b.mistakes.Add(d.pos, "index %s has no string to fold; remove fold", x.Name)
	} else if !x.Fold {
		x.Folded = b.selected(d, x, "fold", d.Fold)
	}
	for _, listed := range d.Fold.Fields {
		if slices.Contains(d.listed(), listed) && !slices.ContainsFunc(x.Keys, func(key Key) bool { return key.listed == listed && key.hasString() }) {
			b.mistakes.Add(d.pos, "%s has no string to fold; take it out of fold=", listed)
		}
	}
	first, parts := x.Keys[0], partsOf(x.Keys)
	switch kind := first.Type.Kind; {
	case d.Auto && (len(parts) > 1 || !kind.Signed() && !kind.Unsigned()):
		b.mistakes.Add(d.pos, "auto needs a primary key of one integer; remove auto, or change the key")
	case d.Auto && (first.Optional || first.extracted):
		b.mistakes.Add(d.pos, "the table cannot set a key behind a pointer, or in a message or a codec's value; remove auto, or give the row an ID of its own")
	case d.Auto && x.Descending != nil:
		b.mistakes.Add(d.pos, "automatic keys ascend; remove desc, and read the newest first with All().Desc()")
	case d.Expire && (len(parts) > 1 || parts[0].Type.Kind != schema.Time || first.collection != nil):
		b.mistakes.Add(d.pos, "expire needs an index on one time.Time; move it to such an index")
	case d.Expire && x.Descending != nil:
		b.mistakes.Add(d.pos, "rows expire earliest first; remove desc, and read the latest first with Desc()")
	}
}

// selected returns the places among the index's keys of the fields that an option lists.
func (b *builder) selected(d declaration, x *Index, option string, selection tag.Selection) (places []int) {
	for _, listed := range selection.Fields {
		if !slices.Contains(d.listed(), listed) {
			b.mistakes.Add(d.pos, "%s=%s names no field of index %s; %s", option, listed, x.Name,
				diag.Suggest(listed, d.listed(), "write "+option+" alone, or choose from "+strings.Join(d.listed(), ", ")))
		}
	}
	for i, key := range x.Keys {
		if selection.All || slices.Contains(selection.Fields, key.listed) {
			places = append(places, i)
		}
	}
	return places
}

// Ordered reports whether the index's backend keeps its keys in order.
func (x *Index) Ordered() bool {
	backend, known := index.Lookup(string(x.Backend))
	return backend.Ordered || !known
}

// chooseBackend takes the keys of the primary index, unless they have mistakes.
func (b *builder) chooseBackend(d declaration, x *Index, primary []Key) {
	width, _ := widthOf(x.Keys)
	if d.Backend == "" {
		x.Backend = schema.Backend(index.Default(x.Unique, width))
		return
	}
	primaryWidth, _ := widthOf(primary)
	switch backend := index.Named(string(d.Backend)); {
	case !backend.HoldsKey(width):
		b.mistakes.Add(d.pos, "%s holds keys of a fixed size up to %d bytes, which %s is not; %s", backend.Name, backend.MaxWidth/2, x.Name, useGeneralBackend())
	case !x.Unique && primary != nil && !backend.HoldsKey(primaryWidth):
		b.mistakes.Add(d.pos, "%s holds a non-unique index only if the primary key has a fixed size up to %d bytes; %s",
			backend.Name, backend.MaxWidth/2, useGeneralBackend())
	case !backend.Ordered && d.Kind != tag.Unique:
		b.mistakes.Add(d.pos, "%s has no order, so it serves only unique clauses; %s", backend.Name, useGeneralBackend())
	case !backend.Ordered && d.Expire:
		b.mistakes.Add(d.pos, "%s has no order, so it cannot find the rows that are due; %s", backend.Name, useGeneralBackend())
	}
}

// useGeneralBackend advises the backends that serve any index.
func useGeneralBackend() string {
	var choices []string
	for _, name := range index.Names() {
		if backend := index.Named(name); backend.Ordered && backend.Holds(0) {
			choices = append(choices, "backend="+name)
		}
	}
	return "use " + strings.Join(choices, " or ")
}
