package model

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/worktable/worktable/cmd/worktablegen/internal/diag"
	"github.com/worktable/worktable/cmd/worktablegen/internal/tag"
)

// A Projection is a struct that is filled from some fields of a table's row.
type Projection struct {
	Struct *types.TypeName
	Pos    token.Position
	Fields []Projected
}

// Projected is a field of a projection.
type Projected struct {
	Name string
	Path []string // in the row, embedded structs included
}

// At returns the type at the end of a path of field names, through structs and pointers.
func (t *Type) At(path []string) *Type {
	for _, name := range path {
		t, _ = pointee(t)
		t = t.field(name).Type
	}
	return t
}

func (t *Type) field(name string) *Field {
	if i := slices.IndexFunc(t.Fields, func(f *Field) bool { return f.Var.Name() == name }); i >= 0 {
		return t.Fields[i]
	}
	return nil
}

// addProjections gives each table the structs that are tagged as its projections.
func (b *builder) addProjections(tables []*Table) {
	for _, file := range b.pkg.Files {
		names := map[ast.Expr]*types.TypeName{}
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.TypeSpec:
				names[node.Type], _ = b.pkg.Info.Defs[node.Name].(*types.TypeName)
			case *ast.StructType:
				if s, ok := b.pkg.Info.TypeOf(node).(*types.Struct); ok {
					b.addProjection(tables, s, names[node])
				}
			}
		}
	}
}

// addProjection looks at any struct. name is nil if it has none.
func (b *builder) addProjection(tables []*Table, s *types.Struct, name *types.TypeName) {
	var fields []*Field
	var of, from *Field
	for i := range s.NumFields() {
		f := &Field{Var: s.Field(i), Tag: tag.Parse(s.Tag(i))}
		if f.Tag.Of != "" && of != nil {
			b.mistakes.Add(b.tagPosition(f.Var, 0), "a projection is of one table; remove of=%s", f.Tag.Of)
		} else if f.Tag.Of != "" {
			of = f
		}
		if f.Tag.From != nil {
			from = f
		}
		if f.Var.Name() != "_" && !f.Tag.Skip {
			fields = append(fields, f)
		}
	}
	if of == nil {
		if from != nil {
			b.mistakes.Add(b.tagPosition(from.Var, 0), "from= is for the fields of a projection; remove it, or add the field _ struct{} `wt:\"of=Table\"`")
		}
		return
	}
	table := b.projectedTable(tables, of, name)
	if table == nil {
		return
	}
	p := &Projection{Struct: name, Pos: b.position(name.Pos())}
	for _, f := range fields {
		p.Fields = append(p.Fields, Projected{f.Var.Name(), b.projectedPath(table, f)})
	}
	table.Projections = append(table.Projections, p)
}

// projectedTable returns nil after a mistake, and for a table that -type has left to another output.
func (b *builder) projectedTable(tables []*Table, of *Field, name *types.TypeName) *Table {
	pos, scope := b.tagPosition(of.Var, 0), b.pkg.Types.Scope()
	if name == nil || name.Parent() != scope || name.IsAlias() || isGeneric(name) {
		b.mistakes.Add(pos, "a projection gets a method; declare it at package level as type Name struct, without type parameters")
		return nil
	}
	if isTable(name.Type()) {
		b.mistakes.Add(pos, "%s is a table, so it cannot be a projection; remove its pk or of=%s", name.Name(), of.Tag.Of)
		return nil
	}
	var names []string
	for _, table := range tables {
		if table.Struct.Name() == of.Tag.Of {
			return table
		}
		names = append(names, table.Struct.Name())
	}
	if other, ok := scope.Lookup(of.Tag.Of).(*types.TypeName); !ok || !isTable(other.Type()) || b.isSecondName(other) {
		b.mistakes.Add(pos, "of=%s names no table of this package; %s", of.Tag.Of, diag.Suggest(of.Tag.Of, names, "name the struct of one"))
	}
	return nil
}

// projectedPath finds a field of the row as Go finds a selector, and checks its type.
func (b *builder) projectedPath(table *Table, f *Field) (path []string) {
	selector := f.Tag.From
	if selector == nil {
		selector = []string{f.Var.Name()}
	}
	pos, at := b.position(f.Var.Pos()), table.Row
	var source *Field
	for i, name := range selector {
		at, _ = pointee(at)
		outer := strings.Join(append([]string{table.Struct.Name()}, selector[:i]...), ".")
		found, steps, _ := types.LookupFieldOrMethod(at.Go, true, b.pkg.Types, name)
		if _, isField := found.(*types.Var); !isField {
			b.mistakes.Add(pos, "field %s: %s has no field %s; %s", f.Var.Name(), outer, name,
				diag.Suggest(name, selectable(at, nil), `give its path through structs and pointers with wt:"from=A.B", or remove the field`))
			return nil
		}
		for _, step := range steps {
			at, _ = pointee(at)
			if s := structOf(at.Go); s != nil {
				source = at.field(s.Field(step).Name())
			}
			if source == nil || len(at.Fields) == 0 {
				b.mistakes.Add(pos, "field %s: %s.%s is not stored as a field of its own; take the stored field around it, or remove this one",
					f.Var.Name(), outer, name)
				return nil
			}
			at, path = source.Type, append(path, source.Var.Name())
		}
	}
	if want := source.Var.Type(); !types.Identical(f.Var.Type(), want) {
		b.mistakes.Add(pos, "field %s: its type differs from that of %s.%s; declare it as %s",
			f.Var.Name(), table.Struct.Name(), strings.Join(selector, "."), b.spell(want))
	}
	return path
}

// selectable returns the names of a struct's stored fields and of those embedded in it.
func selectable(t *Type, enclosing []*Type) (names []string) {
	if slices.Contains(enclosing, t) {
		return nil
	}
	for _, f := range t.Fields {
		names = append(names, f.Var.Name())
		if f.Var.Embedded() {
			inner, _ := pointee(f.Type)
			names = append(names, selectable(inner, append(enclosing, t))...)
		}
	}
	return names
}
