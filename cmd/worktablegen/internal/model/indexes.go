package model

import (
	"cmp"
	"go/token"
	"slices"

	"github.com/worktable/worktable/cmd/worktablegen/internal/tag"
	"github.com/worktable/worktable/persist/schema"
)

// A declaration is a clause and the place where it stands.
type declaration struct {
	tag.Clause
	pos    token.Position
	owner  *Type    // the row, or a struct embedded in it
	prefix []*Field // from the row to owner
	field  *Field

	keepEmpty bool // see keepsEmpty
}

// listed returns the fields of the clause, which without a list is about the one that carries it.
func (d declaration) listed() []string {
	if len(d.Fields) == 0 {
		return []string{d.field.Var.Name()}
	}
	return d.Fields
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
			d := declaration{Clause: clause, pos: b.tagPosition(f.Var, clause.Offset), owner: owner, prefix: prefix, field: f}
			switch {
			case f.Tag.Skip:
			case d.Kind != tag.Primary:
				all = append(all, d)
			case len(all) > 0 && all[0].Kind == tag.Primary && b.isForeign(all[0]) != b.isForeign(d):
				// The user cannot edit another package's tag, so a pk clause of their own replaces it.
				if b.isForeign(all[0]) {
					all[0] = d
				}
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

func (b *builder) isForeign(d declaration) bool { return d.field.Var.Pkg() != b.pkg.Types }

func (b *builder) addIndexes(table *Table) {
	all := b.declarations(table)
	hasPrimary := len(all) > 0 && all[0].Kind == tag.Primary
	if hasPrimary {
		pk := all[0]
		table.primary = &pk
		table.Member = cmp.Or(pk.Name, table.Member)
		table.Schema.Name, table.Schema.Version = cmp.Or(pk.Table, table.Schema.Name), cmp.Or(pk.Version, 1)
		table.Schema.Auto, table.Schema.Persist, table.Schema.History = pk.Auto, pk.Persist != nil && *pk.Persist, pk.History
	}
	var primary []Key
	for _, d := range all {
		x := b.index(table, d, primary)
		if d.Kind == tag.Primary {
			primary = x.Keys
		}
		x.Persist = table.Schema.Persist && x.Ordered() && (d.Persist == nil || *d.Persist)
		switch wanted := d.Persist != nil && *d.Persist && d.Kind != tag.Primary; {
		case wanted && !x.Ordered():
			b.mistakes.Add(d.pos, "a %s index is rebuilt at every open; remove persist, or use another backend", x.Backend)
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

// index returns what a clause declares. It has no Keys if they have mistakes.
func (b *builder) index(table *Table, d declaration, primary []Key) *Index {
	x := &Index{Pos: d.pos, Index: schema.Index{
		Backend: d.Backend, Unique: d.Kind != tag.Index, OmitZero: d.OmitZero, KeepNil: d.KeepNil,
		Ref: d.Ref, Cascade: d.Cascade, Expire: d.Expire, ExpireAfter: d.ExpireAfter,
	}}
	for _, listed := range d.listed() {
		x.Name += joined(listed)
	}
	if d.Name != "" && d.Kind != tag.Primary {
		x.Name = Title(d.Name)
	}
	x.Keys = b.keys(table, d)
	if x.Keys == nil {
		return x
	}
	if d.keepEmpty = keepsEmpty(d, x.Keys); d.keepEmpty {
		x.KeepEmpty, x.Keys = true, b.keys(table, d)
	}
	b.extractKeys(table, x.Keys)
	for _, key := range x.Keys {
		x.Fields, x.Modifiers = append(x.Fields, key.described()), x.Modifiers || key.modified
	}
	b.checkKey(d, x)
	b.checkNils(d, x)
	b.applyOptions(d, x)
	b.chooseBackend(d, x, primary)
	return x
}
