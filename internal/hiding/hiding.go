// Package hiding works out what the inspect handler keeps out of sight. It starts from the fields that are
// tagged or named, and adds every other place where their values would show.
package hiding

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/internal/fieldwalk"
	"github.com/worktable/worktable/persist/schema"
)

// A Table says what is hidden of one table. It does not change once Of has returned it.
type Table struct {
	// Whole says that the table is hidden altogether.
	Whole bool
	// Omitted has the fields that are left out of rows.
	Omitted map[*schema.Field]bool
	// Redacted prints the values of the types that redact themselves.
	Redacted map[*schema.Type]func(value string) []byte

	table      *engine.Table
	schema     *schema.Table
	goTypes    map[*schema.Type]reflect.Type
	secret     map[*schema.Field]bool // the program's fields that are omitted or redacted
	redactions map[*schema.Field]map[*schema.Type]*redaction
}

// Of returns what is hidden of each table, and the names that match nothing. A name is a table's, or a path from one.
func Of(db *engine.DB, names []string) (tables []*Table, unknown []string) {
	for _, t := range db.Tables() {
		tables = append(tables, newTable(t))
	}
	for _, name := range names {
		found := false
		for _, t := range tables {
			found = t.hideNamed(strings.TrimSpace(name)) || found
		}
		if !found {
			unknown = append(unknown, name)
		}
	}
	for spread := true; spread; {
		spread = false
		for _, t := range tables {
			for _, target := range tables {
				spread = t.hideReferences(target) || spread
			}
		}
	}
	for _, t := range tables {
		t.settleRedactions()
	}
	return tables, unknown
}

func newTable(table *engine.Table) *Table {
	plan := table.Plan()
	t := &Table{
		Omitted: map[*schema.Field]bool{}, Redacted: map[*schema.Type]func(string) []byte{},
		table: table, schema: plan.Table, goTypes: maps.Collect(plan.GoTypes(reflect.TypeOf(table.Codec.New()).Elem())),
		secret: map[*schema.Field]bool{}, redactions: map[*schema.Field]map[*schema.Type]*redaction{},
	}
	probe := prober{}
	// A row's text is a label for it, so only its JSON can be said to redact.
	row := t.schema.Resolve(t.schema.Row)
	if r := probe.redaction(t.goTypes[row], schema.Text); r != nil {
		t.omitNamed(row, slices.Concat(r.texts, slices.DeleteFunc(slices.Clone(r.numbers), t.isBookkeeping)))
	}
	for _, f := range fieldwalk.All(t.schema, row) {
		switch {
		case f.Carried: // the release that has the field may hide it by name
			t.Omitted[f] = true
		case f.Hidden:
			t.omit(f)
		default:
			t.examine(f, probe)
		}
	}
	return t
}

// isBookkeeping reports whether a field of the row has its key or its revision. A row's JSON leaves out such
// numbers because they mean nothing elsewhere, and without them the page could show no history.
func (t *Table) isBookkeeping(name string) bool {
	paths := append([][]string{t.schema.Revision}, t.schema.Indexes[0].Fields...)
	return slices.ContainsFunc(paths, func(path []string) bool { return len(path) > 0 && path[0] == name })
}

func (t *Table) omit(f *schema.Field) { t.Omitted[f], t.secret[f] = true, true }

func (t *Table) omitNamed(typ *schema.Type, names []string) {
	for i, f := range typ.Fields {
		if slices.Contains(names, f.Name) {
			t.omit(&typ.Fields[i])
		}
	}
}

// examine looks at the Go types of a field, as far as the next structs that are stored by their fields.
func (t *Table) examine(f *schema.Field, probe prober) {
	for part := range fieldwalk.Parts(t.schema, f.Type) {
		goType := t.goTypes[part]
		if goType == nil {
			continue // the result of a method
		}
		r := probe.redaction(goType, part.Kind)
		if part.Kind.IsOpaque() && (hasHiddenTag(goType) || r == nil && probe.hasRedactingPart(goType, part.Kind)) {
			t.omit(f)
		} else if r != nil {
			if t.redactions[f] == nil {
				t.redactions[f] = map[*schema.Type]*redaction{}
			}
			t.redactions[f][part], t.secret[f] = r, true
		}
	}
}

// settleRedactions lets each type print itself where it can. It cannot if it holds an omitted field, which it might
// print, nor where it has no value of its own in a row's JSON. What it would have kept back is then omitted.
func (t *Table) settleRedactions() {
	for f, parts := range t.redactions {
		for part, r := range parts {
			inPlace := f.Embedded && t.schema.Resolve(f.Type) == part && part.Kind == schema.Struct
			switch {
			case t.isMapKey(f, part):
				t.omit(f)
			case !inPlace && !fieldwalk.Holds(t.schema, part, t.Omitted):
				t.Redacted[part] = t.selfPrinter(part, r.marshal)
			case part.Kind == schema.Struct:
				t.omitNamed(part, slices.Concat(r.texts, r.numbers))
			default:
				t.omit(f)
			}
		}
	}
}

func (t *Table) isMapKey(f *schema.Field, typ *schema.Type) bool {
	for part := range fieldwalk.Parts(t.schema, f.Type) {
		if part.Key != nil && slices.Contains(slices.Collect(fieldwalk.Parts(t.schema, part.Key)), typ) {
			return true
		}
	}
	return false
}

func (t *Table) hideNamed(name string) (found bool) {
	if name == t.schema.Name {
		t.Whole = true
		return true
	}
	rest, inTable := strings.CutPrefix(name, t.schema.Name+".")
	path := strings.Split(rest, ".")
	for n := len(path); inTable && n > 0 && !found; n-- {
		for _, f := range fieldwalk.At(t.schema, path[:n]) {
			if n == len(path) || t.storesWhole(f, path[n:]) {
				t.omit(f)
				found = true
			}
		}
	}
	return found
}

// storesWhole reports whether a path goes on inside a value of the field that is stored as a whole.
func (t *Table) storesWhole(f *schema.Field, path []string) bool {
	for part := range fieldwalk.Parts(t.schema, f.Type) {
		if part.Kind.IsOpaque() && t.goTypes[part] != nil && hasPath(t.goTypes[part], path) {
			return true
		}
	}
	return false
}

// hideReferences omits the fields that hold hidden values of a table's primary key, and reports whether any is new.
func (t *Table) hideReferences(target *Table) (spread bool) {
	key := target.schema.Indexes[0].Fields
	for _, x := range t.schema.Indexes {
		if x.Ref != target.schema.Name {
			continue
		}
		referring := x.Fields
		if x.RefFields > 0 {
			referring = referring[:x.RefFields]
		}
		for i, path := range referring {
			// A struct on either side stands for several fields on the other.
			hidden := target.Hides(key...)
			if len(referring) == len(key) {
				hidden = target.Hides(key[i])
			}
			if hidden {
				spread = t.omitAt(path) || spread
			}
		}
	}
	return spread
}

// omitAt omits the field that an index's path ends at, and reports whether that is new. A field that
// redacts itself is still shown as it prints.
func (t *Table) omitAt(path []string) (isNew bool) {
	fields := fieldwalk.Along(t.schema, path)
	fields = fields[len(fields)-1:]
	if source := t.extracted(path); source != nil {
		fields = source
	}
	for _, f := range fields {
		if !t.Omitted[f] && t.redactions[f][fieldwalk.KeyType(t.schema, path)] == nil {
			t.omit(f)
			isNew = true
		}
	}
	return isNew
}

// extracted returns the message or codec's value that a path leads into, if it does. Such a path
// starts at a copy, which is named as a method of the field's name would be.
func (t *Table) extracted(path []string) []*schema.Field {
	name, isMethod := strings.CutSuffix(path[0], "()")
	fields := t.schema.Resolve(t.schema.Row).Fields
	if i := slices.IndexFunc(fields, func(f schema.Field) bool { return f.Name == name }); isMethod && i >= 0 {
		return []*schema.Field{&fields[i]}
	}
	return nil
}

// Hides reports whether the values at any of some paths, such as an index's, tell of something hidden.
func (t *Table) Hides(paths ...[]string) bool {
	return t.Whole || slices.ContainsFunc(paths, func(path []string) bool {
		switch source := t.extracted(path); {
		case t.schema.IsCarried(path) || fieldwalk.Touches(t.schema, path, t.secret):
			return true
		case source != nil:
			return t.secret[source[0]] || fieldwalk.Holds(t.schema, source[0].Type, t.secret)
		}
		return schema.Field{Name: path[0]}.IsMethod() && len(t.secret) > 0 // a method can read any field
	})
}
