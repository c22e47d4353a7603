package source

import (
	"go/ast"
	"go/build"
	"go/build/constraint"
	"go/parser"
	"go/token"
	"go/version"
	"io"
	"path/filepath"
	"slices"
	"strings"
)

// language is the version of Go that the output is written in. The runtime needs it too, so asking for it
// leaves out no build.
const language = "go1.26"

// Constraint returns the //go:build line that holds where all of the declarations exist, or "".
func (p *Package) Constraint(declarations []token.Pos) (string, error) {
	var paths []string
	for _, pos := range declarations {
		path := p.Fset.PositionFor(pos, false).Filename
		if !slices.Contains(p.loaded.GoFiles, path) {
			path = p.Fset.Position(pos).Filename // cgo's copy points back at the source
		}
		paths = append(paths, path)
	}
	slices.Sort(paths)
	var all constraint.Expr
	seen := map[string]bool{}
	for _, path := range slices.Compact(paths) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly|parser.ParseComments)
		if err != nil {
			return "", err
		}
		for _, term := range append(writtenTerms(file), nameTerms(filepath.Base(path))...) {
			switch {
			case all == nil:
				all = term
			case !seen[term.String()]:
				all = &constraint.AndExpr{X: all, Y: term}
			}
			seen[term.String()] = true
		}
	}
	if all == nil {
		return "", nil
	}
	// A constraint such as go1.21 also holds its file to that version of the language.
	if least := constraint.GoVersion(all); least != "" && version.Compare(least, language) < 0 {
		all = &constraint.AndExpr{X: all, Y: &constraint.TagExpr{Tag: language}}
	}
	return "//go:build " + all.String(), nil
}

// writtenTerms returns what a file's text requires. Old +build lines count only without a go:build line.
func writtenTerms(file *ast.File) []constraint.Expr {
	var current, old []constraint.Expr
	for _, group := range file.Comments {
		for _, comment := range group.List {
			term, err := constraint.Parse(comment.Text)
			switch {
			case err != nil || comment.Pos() > file.Package:
			case constraint.IsGoBuild(comment.Text):
				current = conjuncts(term)
			case group != file.Doc:
				old = append(old, conjuncts(term)...)
			}
		}
	}
	if current == nil {
		current = old
	}
	if slices.ContainsFunc(file.Imports, func(spec *ast.ImportSpec) bool { return spec.Path.Value == `"C"` }) {
		current = append(current, &constraint.TagExpr{Tag: "cgo"})
	}
	return current
}

func conjuncts(expr constraint.Expr) []constraint.Expr {
	if and, ok := expr.(*constraint.AndExpr); ok {
		return append(conjuncts(and.X), conjuncts(and.Y)...)
	}
	return []constraint.Expr{expr}
}

// nameTerms returns what a name such as x_linux_arm64.go requires. Only go/build knows which
// words are systems and architectures, so it is asked whether the file builds without them.
func nameTerms(name string) (terms []constraint.Expr) {
	builds := func(tags ...string) bool {
		context := build.Context{BuildTags: tags, OpenFile: func(string) (io.ReadCloser, error) {
			return io.NopCloser(strings.NewReader("package p")), nil
		}}
		ok, err := context.MatchFile("", name)
		return ok && err == nil
	}
	stem, _, _ := strings.Cut(name, ".")
	words := strings.Split(strings.TrimSuffix(stem, "_test"), "_")
	for n := 0; n < len(words); n++ {
		if suffix := words[len(words)-n:]; builds(suffix...) {
			for _, word := range suffix {
				terms = append(terms, &constraint.TagExpr{Tag: word})
			}
			break
		}
	}
	return terms
}
