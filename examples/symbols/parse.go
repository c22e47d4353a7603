package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/term"
)

// listFiles returns the Go files under root, without tests, and a fingerprint that changes with them.
func listFiles(root string) (files []string, fingerprint [32]byte, err error) {
	sum := sha256.New()
	err = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		name := entry.Name()
		ignored := name == "testdata" || name[0] == '.' || name[0] == '_'
		if ignored && entry.IsDir() {
			return fs.SkipDir
		}
		if ignored || !entry.Type().IsRegular() || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		fmt.Fprintln(sum, path, info.Size(), info.ModTime().UnixNano())
		files = append(files, path)
		return nil
	})
	if err != nil {
		return nil, fingerprint, fmt.Errorf("reading %s: %w", root, err)
	}
	if len(files) == 0 {
		return nil, fingerprint, fmt.Errorf("%s holds no Go files", root)
	}
	return files, [32]byte(sum.Sum(nil)), nil
}

type parsed struct {
	symbols            []Symbol
	readErr, syntaxErr error
}

// parseAll returns the declarations in the order of the files, using every core.
func parseAll(ctx context.Context, root string, files []string, stderr io.Writer) ([]Symbol, error) {
	results := make([]parsed, len(files))
	progress := newProgress(stderr, len(files))
	var next atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(files) && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				results[i] = parseFile(root, files[i])
				progress.step()
			}
		})
	}
	workers.Wait()
	var symbols []Symbol
	for _, result := range results {
		if result.readErr != nil {
			return nil, result.readErr
		}
		if result.syntaxErr != nil {
			fmt.Fprintln(stderr, "indexed in part:", result.syntaxErr)
		}
		symbols = append(symbols, result.symbols...)
	}
	return symbols, ctx.Err()
}

func parseFile(root, path string) (result parsed) {
	text, err := os.ReadFile(filepath.Join(root, path))
	if err != nil {
		return parsed{readErr: err}
	}
	fset := token.NewFileSet()
	var file *ast.File
	file, result.syntaxErr = parser.ParseFile(fset, path, text, parser.SkipObjectResolution)
	add := func(kind, receiver string, names ...*ast.Ident) {
		for _, name := range names {
			if name.Name == "_" {
				continue
			}
			result.symbols = append(result.symbols, Symbol{
				Name:  file.Name.Name + "." + receiver + name.Name,
				Short: slices.Compact([]string{receiver + name.Name, name.Name}),
				Kind:  kind, File: path, Line: int32(fset.PositionFor(name.Pos(), false).Line),
			})
		}
	}
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Recv.NumFields() == 0 {
				add("func", "", decl.Name)
			} else {
				add("method", receiverName(decl.Recv.List[0].Type)+".", decl.Name)
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					add("type", "", spec.Name)
				case *ast.ValueSpec:
					add(decl.Tok.String(), "", spec.Names...)
				}
			}
		}
	}
	return result
}

// receiverName returns List for a receiver such as *List[T].
func receiverName(receiver ast.Expr) string {
	for node := range ast.Preorder(receiver) {
		if name, ok := node.(*ast.Ident); ok {
			return name.Name
		}
	}
	return "?"
}

// progress redraws one line on a terminal, and elsewhere prints a line for each quarter.
type progress struct {
	mu          sync.Mutex
	out         io.Writer
	done, total int
	terminal    bool
}

func newProgress(out io.Writer, total int) *progress {
	file, ok := out.(*os.File)
	return &progress{out: out, total: total, terminal: ok && term.IsTerminal(int(file.Fd()))}
}

func (p *progress) step() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done++
	parts, end := 4, "\n"
	if p.terminal && p.done < p.total {
		parts, end = 100, "\r"
	}
	if p.done*parts/p.total > (p.done-1)*parts/p.total {
		fmt.Fprintf(p.out, "parsed %d of %d files%s", p.done, p.total, end)
	}
}
