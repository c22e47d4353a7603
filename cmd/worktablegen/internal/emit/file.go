// Package emit writes the Go code for a package's tables.
package emit

import (
	"bytes"
	"fmt"
	"go/token"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/worktable/worktable/cmd/worktablegen/internal/diag"
	"github.com/worktable/worktable/cmd/worktablegen/internal/model"
	"github.com/worktable/worktable/cmd/worktablegen/internal/source"
)

const (
	runtimePath = "github.com/worktable/worktable/runtime"
	implPath    = runtimePath + "/impl"
)

type generator struct {
	pkg      *source.Package
	file     *jen.File
	mistakes diag.List
	db       database
	tables   []*table

	taken  map[string]bool   // every name given out, so that none hides another
	locals map[string]string // by the name wanted
	// parameters has the names of the getter that is being written, if they come from fields.
	parameters map[string]bool
	imports    map[string]string // by path
	codecs     map[*model.Type]codec
}

// File returns the formatted source for the tables, with db as the name of the database type.
// If there are mistakes, given or its own, it returns them all as a diag.List instead.
func File(pkg *source.Package, tables []*model.Table, db string, mistakes diag.List) ([]byte, error) {
	g := &generator{
		pkg: pkg, file: jen.NewFile(pkg.Types.Name()), mistakes: mistakes,
		taken: map[string]bool{}, locals: map[string]string{}, imports: map[string]string{}, codecs: map[*model.Type]codec{},
	}
	g.assignNames(db, tables)
	if err := g.mistakes.Err(); err != nil {
		return nil, err
	}

	var declarations []token.Pos
	var rows []*model.Type
	for _, t := range tables {
		declarations, rows = append(declarations, t.Struct.Pos()), append(rows, t.Stored()...)
		for _, p := range t.Projections {
			declarations = append(declarations, p.Struct.Pos())
		}
	}
	for _, holder := range tables[0].Rules {
		declarations = append(declarations, holder.Pos())
	}
	constraint, err := pkg.Constraint(declarations)
	if err != nil {
		return nil, err
	}
	g.file.HeaderComment(source.Header)
	if constraint != "" {
		g.file.HeaderComment(constraint)
	}

	types := model.Reachable(rows...)
	nested := g.nameCodecs(types)
	g.declare("A compile error here means that this file is from another version of WorkTable. Run go generate.",
		jen.Const().Id("_").Op("=").Add(g.impl("GeneratedFor4ElseRunGoGenerate")))
	g.database()
	for _, t := range g.tables {
		g.handles(t)
		g.queryTypes(t)
		if err := g.definition(t); err != nil {
			return nil, err
		}
		for _, p := range t.projections {
			g.projection(t, p)
		}
	}
	for _, t := range nested {
		g.codecFunctions(t)
	}
	g.staleChecks(types)
	if err := g.mistakes.Err(); err != nil {
		return nil, err
	}

	var out bytes.Buffer
	if err := g.file.Render(&out); err != nil {
		return nil, fmt.Errorf("a bug in worktablegen: %w", err)
	}
	// jennifer keeps header comments together, and a build constraint reads better apart.
	return bytes.Replace(out.Bytes(), []byte(source.Header+"\n//go:build"), []byte(source.Header+"\n\n//go:build"), 1), nil
}

// declare adds a top-level declaration under its comment, if it has one.
func (g *generator) declare(comment string, code jen.Code) {
	g.file.Add(commented(comment, code))
	g.file.Line()
}

// declareMethod is declare for a method or function that users call, which is never inlined.
func (g *generator) declareMethod(comment string, code jen.Code) {
	if comment != "" {
		comment += "\n//\n"
	}
	g.declare(comment+noInlining, code)
}

func commented(comment string, code jen.Code) *jen.Statement {
	s := jen.Null()
	for line := range strings.Lines(comment) {
		s.Comment(strings.TrimSuffix(line, "\n")).Line()
	}
	return s.Add(code)
}

func (g *generator) impl(name string) *jen.Statement { return g.qualified(implPath, "impl", name) }

func (g *generator) wt(name string) *jen.Statement { return g.qualified(runtimePath, "wt", name) }

// literal writes a composite literal with one element on each line.
func literal(elements ...jen.Code) *jen.Statement {
	return jen.Custom(jen.Options{Open: "{", Close: "}", Separator: ",", Multi: true}, elements...)
}

// noInlining keeps a function from being compiled again in each wrapper and package that calls it.
const noInlining = "//go:noinline"

func list(code ...jen.Code) []jen.Code { return code }

// returning is a function body of one statement.
func returning(values ...jen.Code) []jen.Code { return list(jen.Return(values...)) }

func keyed(name string, value jen.Code) *jen.Statement { return jen.Id(name).Op(":").Add(value) }

func pointerTo(t jen.Code) *jen.Statement { return jen.Op("*").Add(t) }

func addressOf(v jen.Code) *jen.Statement { return jen.Op("&").Add(v) }

// on starts a new statement with code. jennifer's methods append in place, so shared code is never
// extended directly.
func on(code jen.Code) *jen.Statement { return jen.Add(code) }
