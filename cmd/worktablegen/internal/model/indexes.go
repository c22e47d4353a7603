package model

import (
	"cmp"
	"go/token"
	"slices"

	"github.com/worktable/worktable/cmd/worktablegen/internal/diag"
	"github.com/worktable/worktable/cmd/worktablegen/internal/tag"
	"github.com/worktable/worktable/persist/schema"
)

const wordSize = 8

// A declaration is a clause and the place where it stands.
type declaration struct {
	tag.Clause
	pos    token.Position
	owner  *Type    // the row, or a struct embedded in it
	prefix []*Field // from the row to owner
	field  *Field
}

// walkEmbedded visits the fields of a struct, stored or not, and those of the structs embedded in it.
func walkEmbedded(owner *Type, prefix []*Field, visit func(owner *Type, prefix []*Field, f *Field)) {
	for _, f := range slices.Concat(owner.Fields, owner.unstored) {
		visit(owner, prefix, f)
		if f.Type == nil || !f.Var.Embedded() {
			continue
		}
		path := append(slices.Clip(prefix), f)
		inner, _ := pointee(f.Type)
		// A struct that embeds a pointer to itself gives its fields once.
		repeats := slices.ContainsFunc(inner.Fields, func(g *Field) bool {
			return slices.ContainsFunc(path, func(outer *Field) bool { return outer.Var == g.Var })
		})
		if inner.Kind == schema.Struct && !repeats {
			walkEmbedded(inner, path, visit)
		}
	}
}

func pointee(t *Type) (target *Type, indirect bool) {
	for n := 0; t.Kind == schema.Pointer && n < schema.MaxDepth; n++ {
		t, indirect = t.Elem, true
	}
	return t, indirect
}

// declarations returns a table's clauses, the primary key first if it has one.
func (b *builder) declarations(table *Table) (all []declaration) {
	walkEmbedded(table.Row, nil, func(owner *Type, prefix []*Field, f *Field) {
		if f.Type != nil && f.Var.Embedded() {
			inner, _ := pointee(f.Type)
			if inner.Kind != schema.Struct && declaresIndex(structOf(inner.Go)) {
				b.mistakes.Add(b.position(f.Var.Pos()), "%s can be stored only by its marshalers, which would lose its indexes; "+
					"give the field a name, or make all of its fields storable", f.Var.Name())
			}
		}
		for _, clause := range f.Tag.Clauses {
			d := declaration{clause, b.tagPosition(f.Var, clause.Offset), owner, prefix, f}
			switch {
			case f.Tag.Skip:
			case d.Kind != tag.Primary:
				all = append(all, d)
			case len(all) > 0 && all[0].Kind == tag.Primary:
				b.mistakes.Add(d.pos, "%s already has a primary key, on %s; write one pk=A+B for a compound key, or make this one unique",
					table.Struct.Name(), all[0].field.Var.Name())
			default:
				all = slices.Insert(all, 0, d)
			}
		}
	})
	return all
}

func (b *builder) addIndexes(table *Table) {
	all := b.declarations(table)
	hasPrimary := len(all) > 0 && all[0].Kind == tag.Primary
	if hasPrimary {
		pk := all[0]
		table.Member = cmp.Or(pk.Name, table.Member)
		table.Schema.Name, table.Schema.Version = cmp.Or(pk.Table, table.Schema.Name), cmp.Or(pk.Version, 1)
		table.Schema.Auto, table.Schema.Persist = pk.Auto, pk.Persist != nil && *pk.Persist
		table.Schema.History = pk.History
	}
	var primary []Key
	for _, d := range all {
		x := &Index{Pos: d.pos, Index: schema.Index{Unique: d.Kind != tag.Index, Fold: d.Fold.All, OmitZero: d.OmitZero}}
		x.Ref, x.Cascade, x.Expire, x.ExpireAfter = d.Ref, d.Cascade, d.Expire, d.ExpireAfter
		names := d.Fields
		if len(names) == 0 {
			names = []string{d.field.Var.Name()}
		}
		for _, name := range names {
			x.Name += Title(name)
		}
		if d.Name != "" && d.Kind != tag.Primary {
			x.Name = Title(d.Name)
		}
		if x.Keys = b.keys(table, d); x.Keys != nil {
			if d.Kind == tag.Primary {
				primary = x.Keys
			}
			b.checkOptions(d, x)
			b.chooseBackend(d, x, primary)
		}
		x.Persist = table.Schema.Persist && d.Backend != schema.Hash && (d.Persist == nil || *d.Persist)
		switch wanted := d.Persist != nil && *d.Persist && d.Kind != tag.Primary; {
		case wanted && d.Backend == schema.Hash:
			b.mistakes.Add(d.pos, "a hash index is rebuilt at every open; remove persist, or use another backend")
		case wanted && hasPrimary && !table.Schema.Persist:
			b.mistakes.Add(d.pos, "index %s has persist, but %s is only in memory; add persist to its pk clause, or remove it here",
				x.Name, table.Struct.Name())
		}
		if slices.ContainsFunc(table.Indexes, func(y *Index) bool { return y.Name == x.Name }) {
			b.mistakes.Add(d.pos, "%s has two indexes named %s; remove one, or give it name=", table.Struct.Name(), x.Name)
			continue
		}
		table.Indexes = append(table.Indexes, x)
	}
}

// keys returns the fields of an index, or nil once it has reported what is wrong with them.
func (b *builder) keys(table *Table, d declaration) (keys []Key) {
	var paths [][]*Field
	switch {
	case len(d.Fields) > 0:
		for _, name := range d.Fields {
			paths = append(paths, b.lookUp(table, d, name))
		}
	case d.field.Type == nil:
		b.mistakes.Add(d.pos, "a blank field is not stored; name the fields, as in %s=A+B", d.Kind)
		return nil
	default:
		paths = append(paths, append(slices.Clip(d.prefix), d.field))
	}
	for i, path := range paths {
		if path == nil {
			continue
		}
		if slices.ContainsFunc(paths[:i], func(p []*Field) bool { return slices.Equal(p, path) }) {
			b.mistakes.Add(d.pos, "%s is in the key twice; remove one", d.Fields[i])
		} else if key, ok := b.key(d, path); ok {
			keys = append(keys, key)
		}
	}
	if len(keys) < len(paths) {
		return nil
	}
	return keys
}

// lookUp finds a field as a selector would: in the struct that carries the clause, or else in the row.
func (b *builder) lookUp(table *Table, d declaration, name string) []*Field {
	var stored []string
	var found [][]*Field
	search := func(_ *Type, prefix []*Field, f *Field) {
		if f.Type != nil {
			stored = append(stored, f.Var.Name())
		}
		if f.Var.Name() == name {
			found = append(found, append(slices.Clip(prefix), f))
		}
	}
	if walkEmbedded(d.owner, d.prefix, search); len(found) == 0 {
		walkEmbedded(table.Row, nil, search)
	}
	slices.SortStableFunc(found, func(p, q []*Field) int { return cmp.Compare(len(p), len(q)) })
	switch {
	case len(found) == 0:
		b.mistakes.Add(d.pos, "%s has no field %s; %s", table.Struct.Name(), name,
			diag.Suggest(name, stored, "name its own fields or those of an embedded struct"))
	case len(found) > 1 && len(found[0]) == len(found[1]):
		b.mistakes.Add(d.pos, "two structs embedded in %s have a field %s; rename one, or move the clause into the struct that is meant",
			table.Struct.Name(), name)
	case found[0][len(found[0])-1].Type == nil:
		b.mistakes.Add(d.pos, `field %s is not stored, so it cannot be in a key; remove its wt:"-", or take it out of the key`, name)
	default:
		return found[0]
	}
	return nil
}

func (b *builder) key(d declaration, path []*Field) (key Key, ok bool) {
	key.Path = path
	for _, f := range path {
		var indirect bool
		key.Type, indirect = pointee(f.Type)
		key.Indirect = key.Indirect || indirect
	}
	if key.Type.Kind == schema.Slice {
		key.Type, _ = pointee(key.Type.Elem)
		key.Indirect, key.multi = true, true
	}
	field := path[len(path)-1].Var
	switch t := key.Type; {
	case b.unstorable(t): // reported at the field
	case keyWidth(t) == 0 && t.Kind != schema.String && t.Kind != schema.Bytes && t.Kind != schema.Addr:
		b.mistakes.Add(d.pos, "field %s of type %s cannot be a key; use a boolean, number, string, []byte, byte array, time.Time or netip.Addr",
			field.Name(), b.spell(field.Type()))
	case key.Indirect && d.Kind == tag.Primary:
		b.mistakes.Add(d.pos, "field %s is in a pointer or slice, and a row needs exactly one primary key; make it a plain value", field.Name())
	default:
		return key, true
	}
	return key, false
}

// keyWidth returns the bytes that a key field takes, or 0 if they vary.
func keyWidth(t *Type) int {
	switch {
	case t.Kind == schema.Time:
		return 12
	case t.IsByteArray():
		return t.Len
	}
	return t.Kind.Size()
}

func fitsWord(keys []Key) bool {
	total := 0
	for _, key := range keys {
		total += cmp.Or(keyWidth(key.Type), wordSize+1)
	}
	return total <= wordSize
}

func (b *builder) checkOptions(d declaration, x *Index) {
	var slicesSeen, width int
	hasString := false
	for _, key := range x.Keys {
		hasString = hasString || key.Type.Kind == schema.String
		width += keyWidth(key.Type)
		if key.multi {
			slicesSeen++
		}
	}
	if slicesSeen > 1 {
		b.mistakes.Add(d.pos, "index %s has more than one slice; give each slice an index of its own", x.Name)
	}
	if width > schema.MaxKey {
		b.mistakes.Add(d.pos, "index %s has keys of %d bytes or more, and the limit is %d; index a hash of them", x.Name, width, schema.MaxKey)
	}
	if d.Fold.All && !hasString {
		b.mistakes.Add(d.pos, "index %s has no string to fold; remove fold", x.Name)
	}
	if kind := x.Keys[0].Type.Kind; d.Auto && (len(x.Keys) > 1 || !kind.Signed() && !kind.Unsigned()) {
		b.mistakes.Add(d.pos, "auto needs a primary key of one integer; remove auto, or change the key")
	}
}

func (b *builder) chooseBackend(d declaration, x *Index, primary []Key) {
	switch x.Backend = d.Backend; {
	case x.Backend == "" && x.Unique && fitsWord(x.Keys):
		x.Backend = schema.Congee
	case x.Backend == "":
		x.Backend = schema.Arctic
	case x.Backend == schema.Congee && !fitsWord(x.Keys):
		b.mistakes.Add(d.pos, "congee holds keys of a fixed size up to 8 bytes, which %s is not; use backend=arctic or backend=btree", x.Name)
	case x.Backend == schema.Congee && !x.Unique && !fitsWord(primary):
		b.mistakes.Add(d.pos, "congee holds a non-unique index only if the primary key has a fixed size up to 8 bytes; use backend=arctic or backend=btree")
	case x.Backend == schema.Hash && d.Kind != tag.Unique:
		b.mistakes.Add(d.pos, "hash has no order, so it serves only unique clauses; use backend=arctic or backend=btree")
	}
}
