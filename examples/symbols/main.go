// Symbols finds declarations in the Go installation's source, by name or by the start of a name.
//
//	go run ./examples/symbols http.ListenAndServe
//
// The first run parses the source into a store in the user's cache folder. Later runs reopen it.
package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"text/tabwriter"
	"time"

	wt "github.com/worktable/worktable/runtime"
)

type request struct {
	name, src, cache string
	limit            int
}

func main() {
	var r request
	flag.StringVar(&r.src, "src", "", "`folder` of Go source (default: the Go installation's)")
	flag.StringVar(&r.cache, "cache", "", "`folder` for the stores (default: worktable-symbols in the user's cache folder)")
	flag.IntVar(&r.limit, "n", 40, "most matches to print")
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, "Usage: symbols [flags] NAME\n\n"+
			"NAME is a declaration or the start of one: http.ListenAndServe, Server.Shutdown, readfile.\n\n")
		flag.PrintDefaults()
	}
	flag.Parse()
	r.name = strings.TrimSpace(flag.Arg(0))
	if flag.NArg() != 1 || r.name == "" || r.limit < 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(context.Background(), r, os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "symbols:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, r request, stdout, stderr io.Writer) (err error) {
	root, store, err := locate(r)
	if err != nil {
		return err
	}
	files, fingerprint, err := listFiles(root)
	if err != nil {
		return err
	}

	start := time.Now()
	db, err := OpenDB(store)
	if errors.Is(err, wt.ErrCorrupt) || errors.Is(err, wt.ErrSchema) {
		return fmt.Errorf("%w; it is only a cache, so delete %s and run again", err, store)
	} else if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	opening := time.Since(start)

	source := Source{Root: root, Fingerprint: fingerprint}
	if stored, _ := db.Source.Get(root); stored != source {
		if err := index(ctx, db, source, files, stderr); err != nil {
			return err
		}
		fmt.Fprintln(stderr, "stored in", store)
	}

	start = time.Now()
	query := search(db.Symbol, r.name)
	matches, total := query.Limit(r.limit).Collect(), query.Count()
	querying := time.Since(start)

	table := tabwriter.NewWriter(stdout, 0, 0, 2, ' ', 0)
	for _, s := range matches {
		fmt.Fprintf(table, "%s\t%s\t%s:%d\n", s.Kind, s.Name, filepath.Join(root, s.File), s.Line)
	}
	if total > len(matches) {
		fmt.Fprintf(table, "... and %d more; -n shows them\n", total-len(matches))
	}
	fmt.Fprintf(table, "%d of %d declarations match; open took %v, the query %v\n",
		total, db.Symbol.Len(), opening.Round(100*time.Microsecond), querying.Round(time.Microsecond))
	return table.Flush()
}

// search takes a name with a dot as package.Name if that finds anything. Otherwise it ignores
// packages and letter case. Exact matches come first, since a name sorts before its extensions.
func search(symbols SymbolReader, name string) wt.Query[Symbol] {
	qualified := symbols.ByName().Prefix(name)
	if _, found := qualified.First(); found && strings.Contains(name, ".") {
		return qualified
	}
	return symbols.ByShort().Prefix(name)
}

// index replaces the symbols in one transaction.
func index(ctx context.Context, db *DB, source Source, files []string, stderr io.Writer) error {
	start := time.Now()
	symbols, err := parseAll(ctx, source.Root, files, stderr)
	if err != nil {
		return err
	}
	parsing := time.Since(start)
	fmt.Fprintf(stderr, "storing %d declarations\n", len(symbols))
	err = db.Update(func(tx *DBTx) error {
		if _, err := tx.Symbol.All().Delete(); err != nil {
			return err
		}
		if _, err := tx.Symbol.InsertMany(symbols); err != nil {
			return err
		}
		_, err := tx.Source.Upsert(source)
		return err
	})
	if err != nil {
		return err
	}
	// The next run then imports the indexes instead of replaying the log.
	if err := db.Checkpoint(ctx); err != nil {
		return err
	}
	fmt.Fprintf(stderr, "parsing took %v, storing %v\n", parsing.Round(time.Millisecond), (time.Since(start) - parsing).Round(time.Millisecond))
	return nil
}

// locate returns the source folder and its store. Each folder and Go version has its own.
func locate(r request) (root, store string, err error) {
	root, version := r.src, ""
	if root == "" {
		out, err := exec.Command("go", "env", "GOVERSION", "GOROOT").Output()
		if err != nil {
			return "", "", fmt.Errorf("cannot find the Go installation (%w); give -src", err)
		}
		version, root, _ = strings.Cut(strings.TrimSpace(string(out)), "\n")
		root = filepath.Join(root, "src")
	}
	if root, err = filepath.Abs(root); err != nil {
		return "", "", err
	}
	if root, err = filepath.EvalSymlinks(root); err != nil {
		return "", "", err
	}
	if r.cache == "" {
		if r.cache, err = os.UserCacheDir(); err != nil {
			return "", "", fmt.Errorf("%w; give -cache", err)
		}
		r.cache = filepath.Join(r.cache, "worktable-symbols")
	}
	return root, filepath.Join(r.cache, storeName(root, version)), nil
}

func storeName(root, version string) string {
	sum := sha256.Sum256([]byte(version + "\n" + root))
	return fmt.Sprintf("%x", sum[:8])
}
