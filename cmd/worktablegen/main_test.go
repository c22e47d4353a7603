package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/worktable/worktable/cmd/worktablegen/internal/source"
)

// orders already calls the generated names.
const orders = `package shop

type Order struct {
	ID  int    'wt:"pk"'
	Ref string 'wt:"unique"'
}

var db *DB = NewDB()

func Has(ref string) bool { _, ok := db.Order.GetByRef(ref); return ok }
`

func TestOldOutputInAnyState(t *testing.T) {
	t.Parallel()
	root := scratchModule(t)
	states := map[string]string{
		"empty":    "",
		"clause":   "package shop\n",
		"cut":      source.Header[:20],
		"zeros":    "\x00\x00\x00\x00",
		"broken":   source.Header + "\n\npackage shop\n\nimport \"gone/away\"\n\nfunc (",
		"renamed":  source.Header + "\n\npackage other\n",
		"stale":    source.Header + "\n\npackage shop\n\ntype DB struct{}\n\nvar _ = Order{}.Gone\n",
		"conflict": "<<<<<<< ours\n" + source.Header + "\n=======\n>>>>>>> theirs\n",
	}
	dirs := []string{filepath.Join(root, "missing")}
	for name, text := range states {
		dirs = append(dirs, filepath.Join(root, name))
		writeFile(t, filepath.Join(root, name, defaultOutput), text)
	}
	for _, dir := range dirs {
		writeSource(t, filepath.Join(dir, "shop.go"), orders)
	}
	check := append([]string{"-check"}, dirs...)
	wantRun(t, exitFailed, check, filepath.Join("missing", defaultOutput)+" is missing", filepath.Join("stale", defaultOutput)+" is stale")
	if got := readFile(t, filepath.Join(root, "stale", defaultOutput)); got != states["stale"] {
		t.Fatal("-check wrote the output")
	}

	wantRun(t, exitOK, dirs)
	want := readFile(t, filepath.Join(dirs[0], defaultOutput))
	for _, dir := range dirs {
		entries, err := os.ReadDir(dir)
		must(t, err)
		if readFile(t, filepath.Join(dir, defaultOutput)) != want || len(entries) != 2 {
			t.Errorf("%s has a different output, or leftovers: %v", dir, entries)
		}
	}
	mustGo(t, dirs[0], nil, "build")

	for _, name := range []string{"shop.go", defaultOutput} {
		path := filepath.Join(dirs[0], name)
		writeFile(t, path, strings.ReplaceAll(readFile(t, path), "\n", "\r\n"))
	}
	wantRun(t, exitOK, check)
}

func TestFailedRunChangesNothing(t *testing.T) {
	t.Parallel()
	root := scratchModule(t)
	const old = source.Header + "\n\npackage shop\n"
	cases := map[string]struct{ source, output, phrase string }{
		"mistake":     {strings.Replace(orders, "unique", "uniqe", 1), old, `shop.go:5:18: unknown clause "uniqe"; did you mean unique?`},
		"syntax":      {orders + "func (", old, "shop.go:11:7: expected"},
		"import":      {"package shop\nimport \"example.com/scratch/gone\"\ntype T struct{ ID gone.ID 'wt:\"pk\"' }", old, "could not import example.com/scratch/gone"},
		"endless":     {"package shop\ntype G[T any] struct{ A, B *G[[]T] }\ntype T struct{ ID int 'wt:\"pk\"'; G[int] }", old, "nests too deeply"},
		"selfish":     {"package shop\ntype S struct{ S S }\ntype T struct{ ID int 'wt:\"pk\"'; S S }", old, "invalid recursive type"},
		"excluded":    {"//go:build special\n\n" + orders, old, "need -tags"},
		"handwritten": {orders, "package shop\n\nfunc mine() {}\n", "was not written by worktablegen"},
		"unfinished":  {orders, "package shop\n\nfunc mine() {", "was not written by worktablegen"},
	}
	args, phrases := []string{"-output", "out.go"}, []string{}
	for name, c := range cases {
		writeSource(t, filepath.Join(root, name, "shop.go"), c.source)
		writeFile(t, filepath.Join(root, name, "out.go"), c.output)
		args, phrases = append(args, filepath.Join(root, name)), append(phrases, c.phrase)
	}
	wantRun(t, exitFailed, args, phrases...)
	for name, c := range cases {
		if readFile(t, filepath.Join(root, name, "out.go")) != c.output {
			t.Errorf("%s: the old output changed", name)
		}
	}
}

func TestSyntaxErrorStartsWithItsPosition(t *testing.T) {
	t.Parallel()
	path := filepath.Join(scratchModule(t), "shop.go")
	writeSource(t, path, orders+"func (")
	var out strings.Builder
	if code := run([]string{filepath.Dir(path)}, &out); code != exitFailed || !strings.HasPrefix(out.String(), path+":11:7: ") {
		t.Errorf("exit code %d, and the message %q", code, &out)
	}
}

func TestChangedTypeFailsToCompile(t *testing.T) {
	t.Parallel()
	const tables = `package shop

import place "example.com/scratch/NAME/geo"

type Order struct {
	ID    int 'wt:"pk"'
	Ref   string 'wt:"unique"'
	A, B  int32
	Cache []int 'wt:"-"'
	Lines []*Line
	Total Cents
	Count Count
	Extra Extra
	Where place.Point
	Cell  place.Cell
	Hook  func(place.Point, *DBTx, ...place.Cell) 'wt:"-"'
	Inner struct{ Deep bool }
}
type Line struct{ Sku string }
type Cents int64
type Count = uint16
type Extra = struct{ Note string }
`
	const geo = "package geo\n\ntype Point struct{ X, Y float64 }\n\ntype Cell struct{ _ int; Hash [4]byte }\n"
	changes := map[string][2]string{
		"added":      {"A, B ", "A, B, C "},
		"removed":    {"	Ref   string 'wt:\"unique\"'\n", ""},
		"retyped":    {"int32", "int64"},
		"reordered":  {"A, B ", "B, A "},
		"nowstored":  {`'wt:"-"'`, ""},
		"retagged":   {"unique", "index"},
		"nested":     {"Sku string", "Sku, Name string"},
		"literal":    {"Deep bool", "Deep, Deeper bool"},
		"underlying": {"Cents int64", "Cents float64"},
		"alias":      {"= uint16", "= uint32"},
		"aliased":    {"Note string", "Note, More string"},
		"imported":   {"X, Y", "X, Y, Z"},
		"resized":    {"[4]byte", "[8]byte"},
		"marshalers": {"type Cents", "func (*Line) UnmarshalText([]byte) error { return nil }\ntype Cents"},
		"unchanged":  {"", ""},
	}
	root := scratchModule(t)
	var dirs []string
	write := func(name, from, to string) {
		writeSource(t, filepath.Join(root, name, "shop.go"), strings.Replace(strings.Replace(tables, "NAME", name, 1), from, to, 1))
		writeSource(t, filepath.Join(root, name, "geo", "geo.go"), strings.Replace(geo, from, to, 1))
	}
	for name := range changes {
		write(name, "", "")
		dirs = append(dirs, filepath.Join(root, name))
	}
	wantRun(t, exitOK, dirs)
	for name, change := range changes {
		write(name, change[0], change[1])
	}
	out, _ := runGo(root, nil, "build", "./...")
	for name := range changes {
		if failed := strings.Contains(out, "\n"+filepath.Join(name, defaultOutput)+":"); failed == (name == "unchanged") {
			t.Errorf("%s: failed to compile: %v\n%s", name, failed, out)
		}
	}
	wantRun(t, exitOK, dirs)
	mustGo(t, root, nil, "build", "./removed", "./underlying", "./imported")
}

func TestBuildConstraints(t *testing.T) {
	t.Parallel()
	root := scratchModule(t)
	here, arch := runtime.GOOS, runtime.GOARCH
	cases := map[string]struct{ file, header, want string }{
		"line":   {"shop.go", "//go:build " + here + "\n\n", here},
		"system": {"shop_" + here + ".go", "", here},
		"both":   {"my_shop_" + here + "_" + arch + ".go", "// A licence.\n\n//go:build special || plan9\n\n", "(special || plan9) && " + here + " && " + arch},
		"legacy": {"shop_other_" + arch + ".go", "// +build " + here + ",special\n\n", here + " && special && " + arch},
		"none":   {"windows.go", "", ""},
	}
	args := []string{"-tags", "unused, special"}
	for name, c := range cases {
		writeSource(t, filepath.Join(root, name, c.file), c.header+orders)
		writeSource(t, filepath.Join(root, name, "doc.go"), "package shop\n")
		args = append(args, filepath.Join(root, name))
	}
	wantRun(t, exitOK, args)
	for name, c := range cases {
		want := source.Header + "\n\n//go:build " + c.want + "\n\npackage shop\n"
		if c.want == "" {
			want = source.Header + "\n\npackage shop\n"
		}
		if got := readFile(t, filepath.Join(root, name, defaultOutput)); !strings.HasPrefix(got, want) {
			t.Errorf("%s: the output starts with %q, want %q", name, got[:len(want)], want)
		}
	}
	elsewhere := "GOOS=windows"
	if here == "windows" {
		elsewhere = "GOOS=linux"
	}
	mustGo(t, root, []string{elsewhere}, "build", "-tags=special", "./line", "./system", "./both", "./legacy")
}

func TestAdviceForAnotherSystemWorks(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(scratchModule(t), "shop")
	writeSource(t, filepath.Join(dir, "doc.go"), "package shop\n")
	writeSource(t, filepath.Join(dir, "shop_plan9_arm.go"), "package shop\ntype Order struct{ ID int 'wt:\"pk\"' }\n")
	wantRun(t, exitFailed, []string{dir}, "need -tags, -goos or -goarch")
	wantRun(t, exitOK, []string{"-goos", "plan9", "-goarch", "arm", dir})
	if got := readFile(t, filepath.Join(dir, defaultOutput)); !strings.Contains(got, "//go:build plan9 && arm") {
		t.Errorf("the output starts with %.100q", got)
	}
}

func TestArguments(t *testing.T) {
	t.Parallel()
	wantRun(t, exitOK, []string{"-h"}, "Usage: worktablegen", "-check")
	for phrase, args := range map[string][]string{
		"not defined":           {"-nonsense"},
		"cannot name a type":    {"-db", "my-db"},
		"would not be compiled": {"-output", "_tables.go"},
		"outside the package":   {"-output", "../tables.go"},
		"at least one struct":   {"-type", " , "},
		"is not a directory":    {"main.go"},
	} {
		wantRun(t, exitUsage, args, phrase)
	}
	wantRun(t, exitFailed, []string{"-check", "-type", "Ordre", filepath.Join(goldenDir, "orders")}, "did you mean Order?")
	wantRun(t, exitFailed, []string{"-check", "-type", "Order, Audit", filepath.Join(goldenDir, "orders")}, "Audit has no primary key")
}

func TestAsToolOfAnotherModule(t *testing.T) {
	t.Parallel()
	dir, root := t.TempDir(), checkout(t)
	env := []string{"GOWORK=off"}
	mustGo(t, dir, env, "mod", "init", "example.com/user")
	writeFile(t, filepath.Join(dir, "go.sum"), readFile(t, filepath.Join(root, "go.sum")))
	for line := range strings.Lines(readFile(t, filepath.Join(root, "README.md"))) {
		if strings.HasPrefix(line, "go mod edit ") {
			args := strings.Fields(line)[1:]
			args[len(args)-1] = strings.Replace(args[len(args)-1], "/path/to/worktable", root, 1)
			mustGo(t, dir, env, args...)
		}
	}
	// This completes go.mod as go mod tidy would, but needs no module that the checkout has not used.
	mustGo(t, dir, env, "list", "-mod=mod", "-tags=tools", "-deps", "tool")

	// At the start of a line, go generate would take the directive for one of this file.
	const directive = "//go:generate go tool worktablegen"
	writeSource(t, filepath.Join(dir, "main.go"), `package main

import (
	"fmt"
	"log"
)

`+directive+`

type Run struct {
	ID int 'wt:"pk,auto,persist"'
}

func main() {
	db, err := OpenDB("store")
	if err != nil {
		log.Fatal(err)
	}
	id, err := db.Run.Insert(Run{})
	fmt.Println(id, db.Run.Len(), err, db.Close())
}
`)
	mustGo(t, dir, env, "generate")
	mustGo(t, dir, env, "build", "-o", "user.exe")
	for _, want := range []string{"1 1 <nil> <nil>\n", "2 2 <nil> <nil>\n"} {
		cmd := exec.Command(filepath.Join(dir, "user.exe"))
		cmd.Dir = dir
		if got, err := cmd.CombinedOutput(); string(got) != want {
			t.Errorf("the program printed %q (%v), want %q", got, err, want)
		}
	}
}

func TestCodeOfAnotherVersionFailsToCompileWithAHint(t *testing.T) {
	t.Parallel()
	const head = source.Header + "\n\npackage shop\n\nimport \"" + modulePath + "/runtime/impl\"\n\n"
	outputs := map[string]string{
		"released": head + "const _ = impl.Version1\n\ntype DB struct{ t impl.Table[Order, int] }\n",
		"later":    head + "const _ = impl.GeneratedFor999ElseRunGoGenerate\n",
	}
	root := scratchModule(t)
	for name, output := range outputs {
		dir, importer := filepath.Join(root, name), filepath.Join(root, name, "importer")
		writeSource(t, filepath.Join(dir, "shop.go"), orders)
		writeFile(t, filepath.Join(dir, defaultOutput), output)
		writeSource(t, filepath.Join(importer, "copy.go"),
			"package importer\n\nimport shop \"example.com/scratch/"+name+"\"\n\ntype Copy struct{ shop.Order }\n")
		if out, err := runGo(dir, nil, "build"); err == nil || !strings.Contains(out, "RunGoGenerate") {
			t.Errorf("%s: the compiler gave no hint: %v\n%s", name, err, out)
		}
		wantRun(t, exitOK, []string{importer}) // while the package that it imports does not compile
		wantRun(t, exitOK, []string{dir})
		mustGo(t, importer, nil, "build")
	}
}

func TestStepNamesGiveWayToTheUsers(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(scratchModule(t), "shop")
	writeSource(t, filepath.Join(dir, "shop.go"), orders+`
type OrderRefStep int

var orderQuery OrderRefStep_ = db.Order.ByRef().Prefix("a")
`)
	wantRun(t, exitOK, []string{dir})
	mustGo(t, dir, nil, "build")
}
