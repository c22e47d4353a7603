package model

import (
	"slices"
	"strings"

	"github.com/worktable/worktable/cmd/worktablegen/internal/diag"
	"github.com/worktable/worktable/persist/schema"
)

// resolveReferences checks each ref=, and replaces the name in it with the table's stored name.
func (b *builder) resolveReferences(tables []*Table) {
	for _, table := range tables {
		for _, x := range table.Indexes {
			if x.Ref == "" {
				continue
			}
			if target := b.referredTable(tables, x); target != nil {
				x.Ref = target.Schema.Name
				b.checkReference(table, x, target)
			}
		}
	}
	for _, table := range tables {
		moveReferenceToPrimary(table)
	}
}

// moveReferenceToPrimary saves the index of a reference that the primary key starts with. The primary index
// has the same rows in the same order, so it can carry the reference and answer that index's queries.
func moveReferenceToPrimary(table *Table) {
	if len(table.Indexes) == 0 || !table.Indexes[0].Unique || table.Indexes[0].Ref != "" {
		return
	}
	primary := table.Indexes[0]
	at := slices.IndexFunc(table.Indexes, func(x *Index) bool {
		return x.Ref != "" && x.RefFields == 0 && !x.Unique && !x.OmitZero && !x.Expire && primary.startsWith(x)
	})
	if at < 0 {
		return
	}
	x := table.Indexes[at]
	primary.Ref, primary.RefFields, primary.RefDesc, primary.Cascade = x.Ref, len(x.Keys), x.RefDesc, x.Cascade
	primary.RefName = x.Name
	x.InPrimary, table.Indexes = true, append(slices.Delete(table.Indexes, at, at+1), x)
}

// startsWith reports whether the keys of another index are the first few of x's, ordered and folded alike.
func (x *Index) startsWith(other *Index) bool {
	n := len(other.Keys)
	if n == 0 || n >= len(x.Keys) || !slices.EqualFunc(x.Keys[:n], other.Keys, func(a, b Key) bool { return samePath(a.Path, b.Path) }) {
		return false
	}
	later := func(part int) bool { return part >= len(partsOf(other.Keys)) }
	return slices.Equal(slices.DeleteFunc(x.foldedParts(), later), other.foldedParts()) &&
		slices.Equal(slices.DeleteFunc(x.partsIn(x.Descending, false), later), other.partsIn(other.Descending, false))
}

// referredTable goes by the struct's name, and failing that by the table's other names.
func (b *builder) referredTable(tables []*Table, x *Index) *Table {
	var names []string
	for _, table := range tables {
		names = append(names, table.Struct.Name())
	}
	i := slices.Index(names, x.Ref)
	if i < 0 {
		i = slices.IndexFunc(tables, func(t *Table) bool { return t.Member == x.Ref || t.Schema.Name == x.Ref })
	}
	if i < 0 {
		b.mistakes.Add(x.Pos, "ref=%s names no table of this database; %s", x.Ref,
			diag.Suggest(x.Ref, names, "name one of "+strings.Join(names, ", ")+", or remove ref="))
		return nil
	}
	return tables[i]
}

func (b *builder) checkReference(table *Table, x *Index, target *Table) {
	name := target.Struct.Name()
	if table.Schema.Persist && !target.Schema.Persist {
		b.mistakes.Add(x.Pos, "%s is stored and %s is not, so every reference would dangle after a restart; add persist to the pk clause of %[2]s",
			table.Struct.Name(), name)
	}
	if len(target.Indexes) == 0 || target.Indexes[0].Keys == nil || x.Keys == nil {
		return // reported there
	}
	primary := target.Indexes[0]
	if x == primary {
		b.mistakes.Add(x.Pos, "this primary key would only refer to its own row; move ref= to an index on the field that names another")
		return
	}
	referring := leadingKeys(x.Keys, len(partsOf(primary.Keys)))
	if !slices.EqualFunc(partsOf(referring), partsOf(primary.Keys), sameKeyType) {
		var wanted []string
		for _, key := range primary.Keys {
			wanted = append(wanted, b.spell(key.Type.Go))
		}
		b.mistakes.Add(x.Pos, "index %s cannot hold a primary key of %s; start it with fields of type %s", x.Name, name, strings.Join(wanted, ", then "))
		return
	}
	if len(referring) < len(x.Keys) {
		x.RefFields = len(referring)
	}
	x.RefDesc = primary.partsIn(primary.Descending, false)
	// Spellings that name one row must be one key here too, so the index folds what its target does.
	folded := primary.foldedParts()
	for i := range referring {
		if !x.Fold && !slices.Contains(x.Folded, i) && slices.ContainsFunc(x.partsIn([]int{i}, true), func(n int) bool { return slices.Contains(folded, n) }) {
			x.Folded = append(x.Folded, i)
		}
	}
	later := func(part int) bool { return part >= len(partsOf(referring)) }
	if !slices.Equal(slices.DeleteFunc(x.foldedParts(), later), folded) {
		b.mistakes.Add(x.Pos, "index %s would ignore letter case where the primary key of %s does not; list its fields as that key does, with no fold", x.Name, name)
	}
}

// leadingKeys returns the fewest of the keys that have so many parts, or else all of them.
func leadingKeys(keys []Key, parts int) []Key {
	for n := range keys {
		if len(partsOf(keys[:n])) >= parts {
			return keys[:n]
		}
	}
	return keys
}

func sameKeyType(p, q Part) bool {
	a, b := p.Type, q.Type
	return a.Kind == b.Kind && a.keyWidth() == b.keyWidth() && a.IsIP() == b.IsIP() && a.IsPrefix() == b.IsPrefix()
}

// partsIn returns the numbers, among all of the index's parts, of those in the keys at these places.
func (x *Index) partsIn(places []int, onlyStrings bool) (numbers []int) {
	n := 0
	for i, key := range x.Keys {
		for _, part := range key.Parts {
			if slices.Contains(places, i) && (!onlyStrings || part.Type.Kind == schema.String) {
				numbers = append(numbers, n)
			}
			n++
		}
	}
	return numbers
}

func (x *Index) foldedParts() []int {
	places := slices.Clone(x.Folded)
	for i := range x.Keys {
		if x.Fold {
			places = append(places, i)
		}
	}
	return x.partsIn(places, true)
}
