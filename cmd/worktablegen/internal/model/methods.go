package model

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/worktable/worktable/cmd/worktablegen/internal/diag"
	"github.com/worktable/worktable/cmd/worktablegen/internal/tag"
)

// A Method is a method of the row whose result is a key. The result is stored after the row's own
// fields, so that what has no Go code can derive the key too.
type Method struct {
	Func *types.Func
	// Field is named M(), and points to the result. It is nil in a row that the method leaves out.
	Field *Field
	// Via leads through embedded structs to the one that declares the method.
	Via []*types.Var
}

// ReportsPresence says whether the method has a second result, which is false to leave the row out.
func (m *Method) ReportsPresence() bool { return m.Func.Signature().Results().Len() == 2 }

func (f *Field) isMethod() bool { return strings.HasSuffix(f.Var.Name(), "()") }

// Derived returns the fields that are stored after the row's own: the results of methods, and extracts.
func (t *Table) Derived() (fields []*Field) {
	for _, m := range t.Methods {
		fields = append(fields, m.Field)
	}
	for _, x := range t.Extracts {
		fields = append(fields, x.Field)
	}
	return fields
}

// Stored returns the types that need code: the row, the derived fields, and the plain forms that rows
// may be converted from.
func (t *Table) Stored() []*Type {
	roots := []*Type{t.Row}
	for _, f := range t.Derived() {
		roots = append(roots, f.Type)
	}
	for i := 0; i < len(roots); i++ {
		for _, part := range Reachable(roots[i]) {
			if part.Plain != nil && !slices.Contains(roots, part.Plain) {
				roots = append(roots, part.Plain)
			}
		}
	}
	return roots
}

func methodNames(row types.Type) (names []string) {
	for method := range types.NewMethodSet(types.NewPointer(row)).Methods() {
		names = append(names, method.Obj().Name()+"()")
	}
	return names
}

// method returns the method that row.name selects, with no Field yet, or nil.
func (b *builder) method(row types.Type, name string) *Method {
	found, steps, _ := types.LookupFieldOrMethod(row, true, b.pkg.Types, name)
	fn, ok := found.(*types.Func)
	if !ok {
		return nil
	}
	m := &Method{Func: fn}
	for _, step := range steps[:len(steps)-1] {
		field := structOf(row).Field(step)
		m.Via, row = append(m.Via, field), withoutPointer(types.Unalias(field.Type()))
	}
	return m
}

// methodPath returns the path to a method's stored result, or nil once it has reported what is wrong.
func (b *builder) methodPath(table *Table, d declaration, listed string) []*Field {
	name, row := strings.TrimSuffix(listed, "()"), table.Struct.Type()
	m := b.method(row, name)
	switch {
	case d.Kind == tag.Primary:
		b.mistakes.Add(d.pos, "a method cannot be in a primary key, which must outlive its code; make a field the pk, and add the clause unique=%s", listed)
		return nil
	case strings.Contains(name, "."):
		b.mistakes.Add(d.pos, "%s is not a method of the row; %s", listed, methodAdvice(table, d, listed))
		return nil
	case m == nil:
		b.mistakes.Add(d.pos, "%s has no method %s; %s", table.Struct.Name(), name,
			diag.Suggest(listed, methodNames(row), "write func (r *"+table.Struct.Name()+") "+listed+" K, where K is a key type"))
		return nil
	case !returnsKey(m.Func.Signature()):
		b.mistakes.Add(d.pos, "method %s does not fit a key; let it take nothing, and return K, []K or (K, bool)", name)
		return nil
	}
	if i := slices.IndexFunc(table.Methods, func(known *Method) bool { return known.Func.Name() == name }); i >= 0 {
		return []*Field{table.Methods[i].Field}
	}
	result := types.NewPointer(m.Func.Signature().Results().At(0).Type())
	m.Field = &Field{Var: types.NewField(m.Func.Pos(), b.pkg.Types, listed, result, false), Type: b.describe(result)}
	if !CanName(b.pkg.Types, result) || slices.ContainsFunc(Reachable(m.Field.Type), b.unstorable) {
		b.mistakes.Add(d.pos, "what %s returns cannot be stored with the row; return a number, a string or another key type that is not generated, or a slice of them", listed)
		return nil
	}
	table.Methods = append(table.Methods, m)
	return []*Field{m.Field}
}

func returnsKey(signature *types.Signature) bool {
	results := signature.Results()
	return signature.Params().Len() == 0 &&
		(results.Len() == 1 || results.Len() == 2 && types.Identical(results.At(1).Type(), types.Typ[types.Bool]))
}

// mentions reports whether a function of the package names the field, itself or through others that it names.
func (b *builder) mentions(fn *types.Func, field *types.Var, seen map[*types.Func]bool) bool {
	if seen[fn] {
		return false
	}
	seen[fn] = true
	for _, file := range b.pkg.Files {
		for _, decl := range file.Decls {
			if decl, ok := decl.(*ast.FuncDecl); !ok || b.pkg.Info.Defs[decl.Name] != fn.Origin() {
				continue
			}
			for node := range ast.Preorder(decl) {
				name, _ := node.(*ast.Ident)
				switch used := b.pkg.Info.Uses[name].(type) {
				case *types.Var:
					if used.Origin() == field.Origin() {
						return true
					}
				case *types.Func:
					if b.mentions(used, field, seen) {
						return true
					}
				}
			}
		}
	}
	return false
}

// CanSelect reports whether code in pkg can name each of the fields.
func CanSelect(pkg *types.Package, fields []*types.Var) bool {
	return !slices.ContainsFunc(fields, func(f *types.Var) bool { return !f.Exported() && f.Pkg() != pkg })
}
