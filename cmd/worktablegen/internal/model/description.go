package model

import (
	"go/types"
	"strings"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
)

// maxDescribed bounds a description. It repeats a struct at every use, so it can grow exponentially.
const maxDescribed = 100_000

// describeAll completes the tables, which have no mistakes so far.
func (b *builder) describeAll(tables []*Table) {
	for _, table := range tables {
		layOut(table)
		d := describer{table: table.Schema, spell: b.spell, refs: map[*Type]string{}, described: map[*Type]*schema.Type{}}
		table.Schema.Row = d.expand(table.Row)
		for _, f := range table.Derived() {
			table.Schema.Row.Fields = append(table.Schema.Row.Fields, schema.Field{Name: f.Var.Name(), Type: d.describe(f.Type)})
		}
		for _, x := range table.Indexes {
			if !x.InPrimary {
				table.Schema.Indexes = append(table.Schema.Indexes, x.Index)
			}
		}
		if d.count > maxDescribed {
			b.mistakes.Add(table.Pos, "%s has more than %d fields, counting nested ones; give some a codec=", table.Struct.Name(), maxDescribed)
		} else if table.Row.Size > schema.MaxRow {
			b.mistakes.Add(table.Pos, "every %s takes more than the %d MiB that a row may; make its arrays smaller", table.Struct.Name(), schema.MaxRow>>20)
		} else if err := d.compile(); err != nil {
			b.mistakes.Add(table.Pos, "%v; change the struct", err)
		}
	}
}

type describer struct {
	table     *schema.Table
	spell     func(types.Type) string
	refs      map[*Type]string
	count     int
	described map[*Type]*schema.Type // one of each type's descriptions
}

// compile checks the description, and learns from it which fields a sparse struct leaves out.
func (d *describer) compile() error {
	plan, err := keyplan.Compile(d.table)
	if err != nil {
		return err
	}
	for t, typ := range d.described {
		t.Zero, t.Omittable = plan.Omitted(typ)
	}
	return nil
}

func (d *describer) describe(t *Type) *schema.Type {
	if t == nil {
		return nil
	}
	if !t.Recursive {
		return d.expand(t)
	}
	name, ok := d.refs[t]
	if !ok {
		if d.table.Types == nil {
			d.table.Types = map[string]*schema.Type{}
		}
		// Two packages can have the same name.
		for name = d.storedName(t); d.table.Types[name] != nil; {
			name += "'"
		}
		target := new(schema.Type)
		d.refs[t], d.table.Types[name] = name, target
		*target = *d.expand(t)
		d.described[t] = target
	}
	return &schema.Type{Kind: schema.Ref, Name: name}
}

func (d *describer) expand(t *Type) *schema.Type {
	out := &schema.Type{Kind: t.Kind, Len: t.Len, Sparse: t.Sparse, Framed: t.Framed}
	d.described[t] = out
	d.count++
	if d.count > maxDescribed {
		return out
	}
	if t.IsOpaque() || t.Former != "" {
		t.StoredName = d.opaqueName(t)
		out.Name = t.StoredName
	} else if t.IsIP() {
		out.Name = d.storedName(t) // whose keys are not simply its bytes
	}
	out.Go = d.goJSON(t)
	out.Key, out.Elem, out.Plain = d.describe(t.Key), d.describe(t.Elem), d.describe(t.Plain)
	for _, f := range t.Fields {
		out.Fields = append(out.Fields, schema.Field{
			Name: f.Var.Name(), Was: f.Tag.Was, Embedded: f.Var.Embedded(), Hidden: f.Tag.Hidden, NonZero: f.Tag.NonZero,
			Tag: jsonTag(t, f), Type: d.describe(f.Type),
		})
	}
	return out
}

// opaqueName changes when another type or codec would read the stored bytes.
func (d *describer) opaqueName(t *Type) string {
	name := d.storedName(t)
	if t.Kind == schema.JSON || t.Kind == schema.Codec {
		name = strings.ReplaceAll(name, "interface{}", "any")
	}
	if t.Codec != nil {
		name += " by " + t.Codec.Name()
	}
	return name
}

// storedName has no import path, and no package name for the table's own package, so that moving or
// renaming a package keeps the data.
func (d *describer) storedName(t *Type) string { return d.spell(types.Unalias(t.Go)) }
