// Storage measures a store's size, how fast it reopens, what checkpoints and compaction write and
// hold in memory, and what they cost a writer.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/internal/trial"
	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/impl"
)

// rowBytes is the encoded size of an item.
const rowBytes = 82

var source items.Source

// A probe is one run, on one store that its parts use in turn.
type probe struct {
	out    io.Writer
	parent string // of the stores
	dir    string
	rows   int
	trials int
	passes int // of sustained overwrites, each of as many updates as there are rows
	seed   uint64
	fresh  float64 // bytes of the store when it was new
}

var partNames = []string{"reopen", "checkpoint", "compaction", "overwrites", "moves", "preemption", "deletes"}

func main() {
	rows := trial.Size(1_000_000)
	flag.Var(&rows, "rows", "rows in the table")
	trials := flag.Int("trials", 5, "trials of each measurement")
	passes := flag.Int("passes", 8, "how many times over the rows are overwritten")
	dir := flag.String("dir", "", "where to make the store (default: the temporary directory)")
	parts := flag.String("parts", strings.Join(partNames, ","), "what to measure")
	flag.Parse()
	log.SetFlags(0)
	if err := run(os.Stdout, *dir, int(rows), *trials, *passes, strings.Split(*parts, ",")); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, parent string, rows, trials, passes int, parts []string) (err error) {
	if rows < 2*burstRows || trials < 1 {
		return fmt.Errorf("it takes at least %d rows and one trial", 2*burstRows)
	}
	if passes < spans || passes%spans != 0 {
		return fmt.Errorf("the number of passes must be a positive multiple of %d", spans)
	}
	p := &probe{out: out, parent: parent, rows: rows, trials: trials, passes: passes}
	steps, all := []func() error{p.load}, []func() error{p.reopen, p.checkpoint, p.compaction, p.overwrites, p.moves, p.preemption, p.deletes}
	for _, name := range parts {
		i := slices.Index(partNames, strings.ToLower(strings.TrimSpace(name)))
		if i < 0 {
			return fmt.Errorf("unknown part %q: there are %s", name, strings.Join(partNames, ", "))
		}
		steps = append(steps, all[i])
	}
	if p.dir, err = os.MkdirTemp(parent, "storage-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(p.dir)) }()
	fmt.Fprintf(out, "%s\n\n", trial.Machine())
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// with opens the store for the length of a call.
func (p *probe) with(use func(*items.DB) error, opts ...wt.Option) error {
	trial.Heap() // the last database's memory is not this one's to collect
	db, err := items.OpenDB(p.dir, opts...)
	if err != nil {
		return err
	}
	return errors.Join(use(db), db.Close())
}

func tuned(tuning persist.Tuning) wt.Option {
	return impl.StoreOption(func(o *persist.Options) { o.Tuning = tuning })
}

// modify changes a number of random rows in one commit.
func (p *probe) modify(db *items.DB, count int, change func(*items.Item)) error {
	p.seed++
	return db.Update(func(tx *items.DBTx) error {
		for _, id := range source.IDs(items.Distinct(p.seed, count, p.rows)) {
			if err := tx.Item.Modify(id, func(item *items.Item) error { change(item); return nil }); err != nil {
				return err
			}
		}
		return nil
	})
}

// reprice moves no key.
func reprice(item *items.Item) { item.Price++ }

// diskBytes returns the size of the store's files whose names match a pattern.
func (p *probe) diskBytes(pattern string) (total float64, err error) {
	entries, err := os.ReadDir(p.dir)
	for _, entry := range entries {
		if match, _ := filepath.Match(pattern, entry.Name()); match {
			info, err := entry.Info()
			if errors.Is(err, fs.ErrNotExist) {
				continue // an open store has just deleted it
			}
			if err != nil {
				return 0, err
			}
			total += float64(info.Size())
		}
	}
	return total, err
}
