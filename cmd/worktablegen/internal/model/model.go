// Package model turns the tagged structs of a package into checked tables.
package model

import (
	"go/token"
	"go/types"
	"iter"
	"unicode"
	"unicode/utf8"

	"github.com/worktable/worktable/cmd/worktablegen/internal/tag"
	"github.com/worktable/worktable/persist/schema"
)

// A Table is a struct with a primary key.
type Table struct {
	Struct   *types.TypeName
	Member   string // the field of the generated database
	Pos      token.Position
	Row      *Type
	Indexes  []*Index  // the primary index first
	Methods  []*Method // those that indexes list
	Extracts []*Extract
	Checks   []*Method // those that check= names
	Revision []*Field  // the path to it, if there is one
	Schema   *schema.Table

	Projections []*Projection
	Rules       []*types.TypeName // the package's structs of rules

	primary *declaration
}

// An Index is a primary or secondary index.
type Index struct {
	schema.Index
	Pos  token.Position
	Keys []Key
	// InPrimary says that the primary index serves for this one, which is then not described. Such an
	// index comes last, so the others have the same numbers in the description.
	InPrimary bool
}

// A Type says how a Go type is stored. Types form a graph, with cycles where the Go types have them.
type Type struct {
	Kind      schema.Kind // empty if the type cannot be stored
	Go        types.Type
	Aliases   []*types.Alias // through which fields refer to it
	Len       int
	Key, Elem *Type
	Fields    []*Field // the stored ones
	Recursive bool     // it has a name, and can contain itself
	Partial   bool     // it is part of an extract, and stands for only some of a value
	Modifier  []*Field // of what a look-up takes: the path to the modifier that makes a nullable time infinite
	// Size is the fewest bytes that a value takes, up to just past the limit for a row.
	Size int
	Layout
	Marshaling

	unstored    []*Field
	unreachable []string // another package's unexported fields
	problem     string
	undecided   bool // it is stored plain, and needs a store= that says so
	recent      bool // format 2 could not store it
	measured    bool
}

// A Field is a field of a struct.
type Field struct {
	Var  *types.Var
	Tag  tag.Tag
	Type *Type

	opened bool // a copy whose Type shows the inside of a message or a codec's value
}

// Named reports whether t is a defined type, as opposed to a literal or a predeclared one.
func (t *Type) Named() bool {
	_, ok := types.Unalias(t.Go).(*types.Named)
	return ok
}

// IsByteArray reports whether t is an array that can be sliced to a []byte.
func (t *Type) IsByteArray() bool { return t.Kind == schema.Array && isByte(t.Elem.Go) }

// Parts yields the types that t is made of.
func (t *Type) Parts() iter.Seq[*Type] {
	return func(yield func(*Type) bool) {
		if t.Key != nil && !yield(t.Key) || t.Elem != nil && !yield(t.Elem) {
			return
		}
		for _, f := range t.Fields {
			if !yield(f.Type) {
				return
			}
		}
	}
}

// Reachable returns the roots and everything that they are made of, each once, depth first.
func Reachable(roots ...*Type) (all []*Type) {
	seen := map[*Type]bool{}
	var visit func(*Type)
	visit = func(t *Type) {
		if !seen[t] {
			seen[t] = true
			all = append(all, t)
			for part := range t.Parts() {
				visit(part)
			}
		}
	}
	for _, root := range roots {
		visit(root)
	}
	return all
}

// Title returns name with its first letter in upper case.
func Title(name string) string {
	first, size := utf8.DecodeRuneInString(name)
	return string(unicode.ToUpper(first)) + name[size:]
}

func isByte(t types.Type) bool { return types.Identical(t, types.Typ[types.Byte]) }
