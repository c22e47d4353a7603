package model

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/worktable/worktable/cmd/worktablegen/internal/diag"
	"github.com/worktable/worktable/cmd/worktablegen/internal/source"
	"github.com/worktable/worktable/cmd/worktablegen/internal/tag"
	"github.com/worktable/worktable/persist/schema"
)

type builder struct {
	pkg        *source.Package
	mistakes   *diag.List
	rules      rules
	named      map[tag.Store]*typeutil.Map // *types.Named to *Type, by the store= of the field
	opened     map[*Field]*Field
	checked    map[*Type]bool
	ruleFields map[*types.Var]bool
	depth      int
	endless    bool
}

// Build returns the package's tables in source order, or those of them named in only. If it adds
// to mistakes, the tables are good only for their names, positions and index names.
func Build(pkg *source.Package, only []string, mistakes *diag.List) ([]*Table, error) {
	b := &builder{
		pkg: pkg, mistakes: mistakes, named: map[tag.Store]*typeutil.Map{"": {}, tag.Marshaler: {}, tag.Plain: {}},
		opened: map[*Field]*Field{}, checked: map[*Type]bool{}, ruleFields: map[*types.Var]bool{},
	}
	b.readRules()
	structs, err := b.candidates(only)
	if err != nil {
		return nil, err
	}
	var tables []*Table
	for _, name := range structs {
		if table := b.table(name); table != nil {
			tables = append(tables, table)
		}
	}
	if len(only) == 0 {
		b.checkStrays(tables)
	}
	b.checkStoredNames(tables)
	b.checkPersistence(tables)
	b.resolveReferences(tables)
	b.addProjections(tables)
	if len(tables) == 0 && len(*mistakes) == 0 {
		return nil, b.noTables()
	}
	if len(*mistakes) == 0 {
		b.describeAll(tables)
	}
	return tables, nil
}

func (b *builder) noTables() error {
	text := fmt.Sprintf(`package %s declares no table; tag a struct's key field wt:"pk"`, b.pkg.Types.Name())
	if files := b.pkg.Names.TaggedElsewhere; len(files) > 0 {
		text += fmt.Sprintf(" (not read: %s; test files need an -output that ends in _test.go, "+
			"and build constraints need -tags, -goos or -goarch)", strings.Join(files, ", "))
	}
	return errors.New(text)
}

func (b *builder) candidates(only []string) (structs []*types.TypeName, err error) {
	var names []string
	scope := b.pkg.Types.Scope()
	for _, name := range scope.Names() {
		obj, ok := scope.Lookup(name).(*types.TypeName)
		if !ok || structOf(obj.Type()) == nil {
			continue
		}
		names = append(names, name)
		readHere := slices.ContainsFunc(b.pkg.Files, func(f *ast.File) bool { return f.FileStart <= obj.Pos() && obj.Pos() < f.FileEnd })
		if slices.Contains(only, name) || len(only) == 0 && readHere && !b.isSecondName(obj) && isTable(obj.Type()) && !isGeneric(obj) {
			structs = append(structs, obj)
		}
	}
	for _, name := range only {
		if !slices.Contains(names, name) {
			err = errors.Join(err, fmt.Errorf("-type: package %s has no struct %s; %s", b.pkg.Types.Name(), name,
				diag.Suggest(name, names, "list structs that have a pk clause")))
		}
	}
	slices.SortFunc(structs, func(x, y *types.TypeName) int {
		p, q := b.position(x.Pos()), b.position(y.Pos())
		return cmp.Or(cmp.Compare(p.Filename, q.Filename), cmp.Compare(p.Offset, q.Offset))
	})
	return structs, err
}

// isSecondName reports whether obj is an alias for something that the package already declares.
func (b *builder) isSecondName(obj *types.TypeName) bool {
	alias, ok := obj.Type().(*types.Alias)
	if !ok {
		return false
	}
	target, ok := alias.Rhs().(declared)
	return ok && target.Obj().Pkg() == b.pkg.Types && target.TypeArgs().Len() == 0
}

// declared is a named type or an alias.
type declared interface {
	Obj() *types.TypeName
	TypeParams() *types.TypeParamList
	TypeArgs() *types.TypeList
}

func isGeneric(obj *types.TypeName) bool {
	t, ok := obj.Type().(declared)
	return ok && t.TypeParams().Len() > t.TypeArgs().Len()
}

func structOf(t types.Type) *types.Struct {
	s, _ := t.Underlying().(*types.Struct)
	return s
}

// A tagSearch looks through the fields of a struct and of the structs embedded in it.
type tagSearch struct {
	matches  func(tag.Tag) bool
	pointers bool // embedded pointers are followed too
	seen     []*types.Struct
}

func (search *tagSearch) in(s *types.Struct) bool {
	if s == nil || slices.Contains(search.seen, s) || len(search.seen) > maxNesting {
		return false
	}
	search.seen = append(search.seen, s)
	for i := range s.NumFields() {
		t, f := tag.Parse(s.Tag(i)), s.Field(i)
		inner := types.Unalias(f.Type())
		if search.pointers {
			inner = withoutPointer(inner)
		}
		if search.matches(t) || f.Embedded() && !t.Skip && search.in(structOf(inner)) {
			return true
		}
	}
	return false
}

func declaresIndex(s *types.Struct) bool {
	search := tagSearch{matches: func(t tag.Tag) bool { return len(t.Clauses) > 0 }, pointers: true}
	return search.in(s)
}

// isTable counts a garbled tag, which may be a misspelt pk, so that the rest of its struct is checked.
// A struct that embeds a pointer to a table only refers to a row.
func isTable(t types.Type) bool {
	search := tagSearch{matches: func(t tag.Tag) bool {
		return t.Garbled || slices.ContainsFunc(t.Clauses, func(c tag.Clause) bool { return c.Kind == tag.Primary })
	}}
	return search.in(structOf(t))
}

func (b *builder) table(name *types.TypeName) *Table {
	table := &Table{Struct: name, Member: name.Name(), Pos: b.position(name.Pos()), Row: &Type{Go: name.Type()}, Rules: b.rules.holders}
	switch {
	case isGeneric(name):
		b.mistakes.Add(table.Pos, "%s is generic, so it cannot be a table; declare an instance, as in type X %[1]s[int]", name.Name())
		return nil
	case !isTable(name.Type()):
		b.mistakes.Add(table.Pos, `%s has no primary key; tag a field wt:"pk"`, name.Name())
		return nil
	}
	b.fillStruct(table.Row, structOf(name.Type()))
	b.checkFields(table)
	table.Schema = &schema.Table{Name: name.Name(), Version: 1}
	b.addIndexes(table)
	b.addRevision(table)
	b.addChecks(table)
	return table
}

func (b *builder) checkStoredNames(tables []*Table) {
	for i, table := range tables {
		if j := slices.IndexFunc(tables[:i], func(t *Table) bool { return t.Schema.Name == table.Schema.Name }); j >= 0 {
			b.mistakes.Add(table.Pos, "%s and %s are both stored as %q; give one another table=, or choose the tables with -type",
				tables[j].Struct.Name(), table.Struct.Name(), table.Schema.Name)
		}
	}
}

// checkPersistence asks about a table in memory beside a stored one, where persist may have been forgotten.
func (b *builder) checkPersistence(tables []*Table) {
	i := slices.IndexFunc(tables, func(t *Table) bool { return t.Schema.Persist })
	for _, table := range tables {
		if i < 0 || table.primary == nil || table.primary.Persist != nil {
			continue
		}
		pos, advice := table.primary.pos, "add persist to this pk clause, or persist=false to keep it in memory"
		if b.isForeign(*table.primary) {
			pos, advice = table.Pos, "embed the other package's struct, and replace its pk clause with one on a blank field that has persist or persist=false"
		}
		b.mistakes.Add(pos, "%s is stored, and %s would lose its rows at a restart; %s", tables[i].Struct.Name(), table.Struct.Name(), advice)
	}
}

// checkStrays reports clauses that belong to no table, and so would do nothing.
func (b *builder) checkStrays(tables []*Table) {
	used := map[*types.Var]bool{}
	for _, table := range tables {
		walkEmbedded(table.Row, nil, func(_ *Type, _ []*Field, f *Field) { used[f.Var.Origin()] = true })
	}
	for _, file := range b.pkg.Files {
		names := map[ast.Expr]*ast.TypeSpec{}
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.TypeSpec:
				names[node.Type] = node
			case *ast.StructType:
				if s, ok := b.pkg.Info.TypeOf(node).(*types.Struct); ok {
					b.checkStray(s, names[node], used)
				}
			}
		}
	}
}

func (b *builder) checkStray(s *types.Struct, spec *ast.TypeSpec, used map[*types.Var]bool) {
	reported := false
	for i := range s.NumFields() {
		field, t := s.Field(i), tag.Parse(s.Tag(i))
		for _, problem := range t.Problems {
			b.mistakes.Add(b.tagPosition(field, problem.Offset), "%s", problem.Text)
		}
		if t.Rule != nil && !b.ruleFields[field] {
			b.mistakes.Add(b.tagPosition(field, t.Rule.Offset), "this rule would have no effect; move it to a package-level struct without type parameters")
		}
		if len(t.Checks) > 0 && !used[field] {
			b.mistakes.Add(b.tagPosition(field, 0), "only a table's rows are checked; move check= to the table, and call %s from its method", t.Checks[0])
		}
		if len(t.Clauses) == 0 || used[field] || reported {
			continue
		}
		reported = true
		switch pos := b.tagPosition(field, t.Clauses[0].Offset); {
		case spec == nil:
			b.mistakes.Add(pos, "a struct without a name cannot have indexes; declare it as a type, and give it a pk or embed it in a table")
		case !isTable(s):
			b.mistakes.Add(pos, `%s has an index but no primary key; tag a field wt:"pk", embed it in a table, `+
				`or move the clause to the table that holds it, as in index=Outer.Inner`, spec.Name.Name)
		case spec.TypeParams != nil:
			b.mistakes.Add(pos, "%s is generic, so it cannot be a table; declare an instance, as in type X %[1]s[int]", spec.Name.Name)
		default:
			b.mistakes.Add(pos, "generated code cannot refer to %s; declare it at package level, under a name of its own", spec.Name.Name)
		}
	}
}
