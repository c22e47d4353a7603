package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	v1 "github.com/worktable/worktable/examples/migrate/v1"
	"github.com/worktable/worktable/persist"
	wt "github.com/worktable/worktable/runtime"
)

const productCount = 500

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type result struct{ out, err string }

// worktable runs a command line with some standard input, and checks its exit code.
func worktable(t *testing.T, code int, input string, args ...string) result {
	t.Helper()
	var out, errOut strings.Builder
	if got := run(t.Context(), &terminal{in: strings.NewReader(input), out: &out, err: &errOut}, args); got != code {
		t.Fatalf("%q: exit code %d, want %d\n%s%s", args, got, code, &out, &errOut)
	}
	return result{out.String(), errOut.String()}
}

func says(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// newStore has products in the checkpoint, and an update, a delete and a client in the log.
func newStore(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "store")
	db, err := v1.OpenDB(dir)
	must(t, err)
	products := make([]v1.Product, productCount+1)
	for i := range products {
		products[i] = v1.Product{Title: fmt.Sprint("product ", i+1), Stock: int16(i)}
	}
	_, errProducts := db.Product.InsertMany(products)
	must(t, errors.Join(errProducts, db.Checkpoint(t.Context())))
	_, errClient := db.Client.Insert(v1.Client{Email: "ada@example.com"})
	must(t, errors.Join(errClient, db.Product.Update(v1.Product{ID: 1, Title: "changed"}), db.Product.Delete(productCount+1), db.Close()))
	return dir
}

func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		must(t, err)
		files[entry.Name()] = string(data)
	}
	return files
}

// holds checks how many rows the program finds in a store.
func holds(t *testing.T, dir string, products, clients int) {
	t.Helper()
	db, err := v1.OpenDB(dir, wt.MustExist())
	must(t, err)
	if db.Product.Len() != products || db.Client.Len() != clients {
		t.Errorf("%d products and %d clients, want %d and %d", db.Product.Len(), db.Client.Len(), products, clients)
	}
	must(t, errors.Join(db.Verify(t.Context()), db.Close()))
}

func TestUsage(t *testing.T) {
	overview := worktable(t, exitOK, "", "-h").out
	says(t, worktable(t, exitOK, "", "help", "-h").out, overview)
	says(t, worktable(t, exitOK, "", "help", "help").out, overview)
	for _, c := range commands {
		says(t, overview, c.name, c.summary)
		says(t, worktable(t, exitOK, "", c.name, "-h").out, "Usage: worktable "+c.name, c.details)
		says(t, worktable(t, exitOK, "", "help", c.name).out, c.details)
		says(t, worktable(t, exitUsage, "", c.name).err, "is missing")
	}
	for complaint, args := range map[string][]string{
		"Usage":            {},
		`no command "inf"`: {"inf"},
		"-jsno":            {"info", "dir", "-jsno"},
		`argument "-json"`: {"info", "dir", "--", "-json"},
		"NEW is empty":     {"rename", "dir", "Old", ""},
	} {
		says(t, worktable(t, exitUsage, "", args...).err, complaint)
	}
}

func TestMistypedPathMakesNoStore(t *testing.T) {
	parent := t.TempDir()
	out := filepath.Join(parent, "out")
	for _, dir := range []string{filepath.Join(parent, "typo"), parent} {
		for _, args := range [][]string{
			{"info"}, {"verify"}, {"export", "-o", out}, {"compact"}, {"drop", "T"}, {"rename", "T", "U"}, {"backup", out},
			{"salvage", filepath.Join(t.TempDir(), "new")},
		} {
			says(t, worktable(t, exitFailed, "", slices.Insert(args, 1, dir)...).err, "there is no store in "+dir)
		}
	}
	if files := contents(t, parent); len(files) > 0 {
		t.Errorf("made %v", slices.Collect(maps.Keys(files)))
	}
}

func TestReadingCommandsWriteNothing(t *testing.T) {
	dir, out := newStore(t), t.TempDir()
	must(t, os.Remove(filepath.Join(dir, "LOCK")))
	must(t, os.WriteFile(filepath.Join(dir, "000999.wtseg"), []byte("a leftover"), 0o600))
	before := contents(t, dir)
	worktable(t, exitOK, "", "info", dir)
	worktable(t, exitOK, "", "verify", dir)
	worktable(t, exitOK, "", "export", dir, "Product")
	worktable(t, exitOK, "", "backup", dir, filepath.Join(out, "backup"))
	worktable(t, exitOK, "", "salvage", dir, filepath.Join(out, "new"))
	says(t, worktable(t, exitFailed, "", "backup", dir, filepath.Join(dir, "backup")).err, "inside the store")
	says(t, worktable(t, exitFailed, "", "salvage", dir, filepath.Join(dir, "a", "b")).err, "inside the store")
	if !maps.Equal(contents(t, dir), before) {
		t.Error("the store changed")
	}
}

func TestInfoCountsTheLog(t *testing.T) {
	dir := newStore(t)
	says(t, worktable(t, exitOK, "", "info", dir).out, "table Product", "500 rows", "last automatic key 501", "Stock  int16", "congee", "node256=")
	var info persist.Info
	must(t, json.Unmarshal([]byte(worktable(t, exitOK, "", "info", dir, "--json").out), &info))
	rows := map[string]int64{}
	for _, table := range info.Tables {
		rows[table.Name] = table.Rows
		if table.Indexes[0].Entries != table.Rows {
			t.Errorf("got %+v", table)
		}
	}
	if !maps.Equal(rows, map[string]int64{"Product": productCount, "Client": 1}) || info.LogBytes == 0 || info.Event != 4 {
		t.Errorf("got %+v", info)
	}
}

func TestExport(t *testing.T) {
	dir, file := newStore(t), filepath.Join(t.TempDir(), "rows.jsonl")
	out := worktable(t, exitOK, "", "export", dir, "Product").out
	if !strings.HasPrefix(out, `{"ID":1,"Title":"changed","Price":"","Stock":0}`+"\n") || strings.Count(out, "\n") != productCount {
		t.Errorf("got %.200s...", out)
	}
	says(t, worktable(t, exitUsage, "", "export", dir).err, "Product", "Client")
	says(t, worktable(t, exitFailed, "", "export", "-o", file, dir, "Produce").err, `"Produce" not found`, "Product")
	worktable(t, exitOK, "", "export", "-o", file, dir, "Product")
	worktable(t, exitFailed, "", "export", "-o", file, dir, "Client")
	if contents(t, filepath.Dir(file))["rows.jsonl"] != out {
		t.Error("the file differs from standard output")
	}
}

func TestCompactRenameAndDrop(t *testing.T) {
	dir := newStore(t)
	worktable(t, exitOK, "", "compact", dir)
	says(t, worktable(t, exitOK, "", "info", dir).out, " 0 B of dead pages")
	says(t, worktable(t, exitFailed, "", "rename", dir, "Client", "Product").err, "stored already")
	worktable(t, exitOK, "", "rename", dir, "Client", "Buyer")
	says(t, worktable(t, exitOK, "", "export", dir, "Buyer").out, "ada@example.com")
	worktable(t, exitFailed, "", "drop", dir, "Client")
	worktable(t, exitOK, "", "drop", dir, "Buyer")
	says(t, worktable(t, exitOK, "", "export", dir).out, "product 500")
	holds(t, dir, productCount, 0)
}

func TestBackupAndRestore(t *testing.T) {
	dir, out := newStore(t), t.TempDir()
	file, restored := filepath.Join(out, "backup"), filepath.Join(out, "restored")
	worktable(t, exitOK, "", "backup", dir, file)
	worktable(t, exitFailed, "", "backup", dir, file)
	says(t, worktable(t, exitUsage, "", "restore", dir, file).err, "comes first")
	says(t, worktable(t, exitFailed, "", "restore", file, dir).err, "holds a store")
	worktable(t, exitOK, "", "restore", file, restored)
	holds(t, restored, productCount, 1)

	stream, piped := worktable(t, exitOK, "", "backup", dir, "-").out, filepath.Join(out, "piped")
	worktable(t, exitDamaged, stream[:len(stream)-1], "restore", "-", piped)
	if _, err := os.Stat(piped); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a failed restore left its directory: %v", err)
	}
	worktable(t, exitOK, stream, "restore", "-", piped)
	holds(t, piped, productCount, 1)
}

func TestDamagedStore(t *testing.T) {
	dir, saved := newStore(t), filepath.Join(t.TempDir(), "saved")
	says(t, worktable(t, exitOK, "", "verify", "-json", dir).out, `"ok": true`, `"rows": 501`)
	segments, err := filepath.Glob(filepath.Join(dir, "*.wtseg"))
	must(t, err)
	data, err := os.ReadFile(segments[0])
	must(t, err)
	data[100]++
	must(t, os.WriteFile(segments[0], data, 0o600))

	says(t, worktable(t, exitDamaged, "", "verify", dir).err, segments[0], "offset", "salvage")
	says(t, worktable(t, exitDamaged, "", "verify", "-json", dir).out, `"ok": false`, `"damaged": true`)
	says(t, worktable(t, exitDamaged, "", "info", dir).out, "DAMAGED", "table Client")
	worktable(t, exitDamaged, "", "export", dir, "Product")
	// The first page has 96 rows, and the log has a newer version of one.
	says(t, worktable(t, exitDamaged, "", "salvage", dir, saved).out, "copied 405 rows", "lost 95 rows: 2, 3,", "75 more")
	holds(t, saved, productCount-95, 1)
	says(t, worktable(t, exitOK, "", "salvage", saved, saved+"2").out, "nothing was lost")
}

func TestVerifyNamesTheOrphansOfASalvage(t *testing.T) {
	dir, saved := blog(t), filepath.Join(t.TempDir(), "saved")
	worktable(t, exitOK, "", "compact", dir)
	worktable(t, exitOK, "", "verify", dir)
	segments, err := filepath.Glob(filepath.Join(dir, "*.wtseg"))
	must(t, err)
	users, err := os.ReadFile(segments[0])
	must(t, err)
	users[len(users)-10]++
	must(t, os.WriteFile(segments[0], users, 0o600))
	says(t, worktable(t, exitDamaged, "", "salvage", dir, saved).out, "table User: copied 0 rows", "table Post: copied 1 row")

	says(t, worktable(t, exitFailed, "", "verify", saved).err, "table Post", "Author", "row 1 to 1")
	says(t, worktable(t, exitFailed, "", "verify", "-json", saved).out, `"ok": false`, `"damaged": false`)
	worktable(t, exitOK, `{"ID":1,"Email":"ada@example.com"}`, "import", saved, "User", "-")
	worktable(t, exitOK, "", "verify", saved)
}

func TestStoreInUse(t *testing.T) {
	dir := newStore(t)
	db, err := v1.OpenDB(dir)
	must(t, err)
	says(t, worktable(t, exitLocked, "", "compact", dir).err, "in use")
	worktable(t, exitLocked, "", "drop", dir, "Client")
	must(t, db.Close())
}

func TestProgressLineIsErasedBeforeTheResult(t *testing.T) {
	var screen strings.Builder
	term := &terminal{out: &screen, err: &screen, meter: meter{out: &screen}}
	if code := run(t.Context(), term, []string{"verify", newStore(t)}); code != exitOK {
		t.Fatal(screen.String())
	}
	says(t, screen.String(), "\rverify: 0%", "  \rok: 2 tables, 501 rows")
}

func TestFormatOneIsUpgradedOnlyByAChange(t *testing.T) {
	dir, restored := t.TempDir(), filepath.Join(t.TempDir(), "restored")
	must(t, os.CopyFS(dir, os.DirFS("../../testdata/stores/format1")))
	before := contents(t, dir)
	says(t, worktable(t, exitFailed, "", "drop", dir, "Nope").err, `"Nope" not found`)
	says(t, worktable(t, exitFailed, "", "rename", dir, "Nope", "Other").err, `"Nope" not found`)
	says(t, worktable(t, exitFailed, "", "rename", dir, "Sample", "Sample").err, "Sample")
	worktable(t, exitOK, worktable(t, exitOK, "", "backup", dir, "-").out, "restore", "-", restored)
	if !maps.Equal(contents(t, dir), before) {
		t.Error("the store has changed")
	}
	says(t, worktable(t, exitOK, "", "info", dir).out, "format 1")
	worktable(t, exitOK, "", "drop", dir, "Sample.Int64")
	says(t, worktable(t, exitOK, "", "info", dir).out, "format 3")
	says(t, worktable(t, exitOK, "", "info", restored).out, "format 3")
	says(t, worktable(t, exitOK, "", "verify", restored).out, "3 tables, 597 rows")
}

func TestStoreWithEveryFieldType(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("../../testdata/stores/format1")))
	says(t, worktable(t, exitOK, "", "verify", dir).out, "3 tables, 597 rows")
	says(t, worktable(t, exitOK, "", "info", dir).out, "unique,fold", "built at open", "big.Int (text)", "type Node.Kids", "Sheet+Row")
	rows := worktable(t, exitOK, "", "export", dir, "Sample").out
	says(t, rows, `"Int64":-9223372036854775808`, `"Uint64":18446744073709551615`, `"Float64":"-Inf"`, `"At":"1970-12-14T06:50:00.000000003+01:30"`)

	saved := filepath.Join(t.TempDir(), "saved")
	worktable(t, exitOK, "", "salvage", dir, saved)
	if worktable(t, exitOK, "", "export", saved, "Sample").out != rows {
		t.Error("the salvaged rows differ")
	}
	says(t, worktable(t, exitOK, "", "info", saved).out, "format 3")
}
