package source

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Names holds what generated names could collide with.
type Names struct {
	// Declared has the names in the package's scope, test files included.
	Declared map[string]token.Position
	// Imported has the names that imports put in any file's scope.
	Imported map[string]token.Position
	// Methods has the methods by receiver, which may be a type that is not generated yet.
	Methods map[string]map[string]token.Position
	// methodsAnywhere has the receivers of each method name, in files for other platforms too.
	methodsAnywhere map[string][]string
	aliases         map[string]string // what each alias of a name stands for
	// Generated has the names that the generator's other outputs declare.
	Generated map[string]bool
	// Anywhere has the declared names, and those in files for other platforms too. Private names keep clear of them all.
	Anywhere map[string]bool
	// ByHand has those of Anywhere that no output of the generator declares.
	ByHand map[string]bool
	// TaggedElsewhere lists the files that have wt tags but are not read for tables.
	TaggedElsewhere []string
}

func (p *Package) readNames(output string) (*Names, error) {
	n := &Names{
		Declared: map[string]token.Position{}, Imported: map[string]token.Position{},
		Methods: map[string]map[string]token.Position{}, Generated: map[string]bool{}, Anywhere: map[string]bool{},
		ByHand: map[string]bool{}, methodsAnywhere: map[string][]string{}, aliases: map[string]string{},
	}
	for scope := range p.Types.Scope().Children() {
		for _, name := range scope.Names() {
			n.Imported[name] = p.Fset.Position(scope.Lookup(name).Pos())
		}
	}
	entries, err := os.ReadDir(p.Dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(p.Dir, entry.Name())
		if name == output || !IsGoFile(name) {
			continue
		}
		// A test or another platform's file that does not parse is no reason to stop.
		file, _ := parser.ParseFile(p.Fset, path, nil, parser.ParseComments|parser.SkipObjectResolution)
		if file == nil || file.Name == nil {
			continue
		}
		built := !slices.Contains(p.loaded.IgnoredFiles, path)
		if hasTags(file) && !isOutput(file) && (!built || isTest(name) != isTest(output)) {
			n.TaggedElsewhere = append(n.TaggedElsewhere, name)
		}
		if file.Name.Name == p.Types.Name() {
			n.add(p.Fset, file, built)
		}
	}
	return n, nil
}

// IsGoFile reports whether the go command reads a file of this name.
func IsGoFile(name string) bool {
	return strings.HasSuffix(name, ".go") && !strings.HasPrefix(name, "_") && !strings.HasPrefix(name, ".")
}

func (n *Names) add(fset *token.FileSet, file *ast.File, built bool) {
	generated := isOutput(file)
	declare := func(names ...*ast.Ident) {
		for _, name := range names {
			n.Anywhere[name.Name] = true
			n.ByHand[name.Name] = n.ByHand[name.Name] || !generated
			if built {
				n.Declared[name.Name], n.Generated[name.Name] = fset.Position(name.Pos()), generated
			}
		}
	}
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Recv == nil {
				declare(decl.Name)
			} else if !generated && len(decl.Recv.List) == 1 {
				n.addMethod(typeName(decl.Recv.List[0].Type), decl.Name.Name, fset.Position(decl.Name.Pos()), built)
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					declare(spec.Name)
					if spec.Assign.IsValid() {
						n.aliases[spec.Name.Name] = typeName(spec.Type)
					}
				case *ast.ValueSpec:
					declare(spec.Names...)
				}
			}
		}
	}
}

// typeName returns the T of T or *T, or else "".
func typeName(expr ast.Expr) string {
	if pointer, ok := expr.(*ast.StarExpr); ok {
		expr = pointer.X
	}
	if name, ok := expr.(*ast.Ident); ok {
		return name.Name
	}
	return ""
}

func (n *Names) addMethod(receiver, name string, pos token.Position, built bool) {
	n.methodsAnywhere[name] = append(n.methodsAnywhere[name], receiver)
	if !built {
		return
	}
	if n.Methods[receiver] == nil {
		n.Methods[receiver] = map[string]token.Position{}
	}
	n.Methods[receiver][name] = pos
}

// HasMethod reports whether any file, built or not, gives a type a method, be it through an alias.
func (n *Names) HasMethod(typ, name string) bool {
	return slices.ContainsFunc(n.methodsAnywhere[name], func(receiver string) bool {
		for steps := len(n.aliases); steps > 0 && receiver != typ; steps-- {
			receiver = n.aliases[receiver]
		}
		return receiver == typ
	})
}
