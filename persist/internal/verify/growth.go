package verify

import (
	"context"

	"github.com/worktable/worktable/persist/internal/archive"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/store"
	"github.com/worktable/worktable/persist/internal/table"
	"github.com/worktable/worktable/wal"
)

// Checked says how much of a store's files has passed its checksums. The zero value is nothing.
type Checked struct {
	files map[store.File]bool
	logs  map[uint64]wal.Bookmark
}

// Growth checks the checksums of what a pin has beyond an earlier one of the same store.
func Growth(ctx context.Context, dir format.Dir, p *store.Pin, before Checked) (Checked, error) {
	now := Checked{map[store.File]bool{}, map[uint64]wal.Bookmark{}}
	for _, f := range p.Files {
		now.files[f] = true
	}
	known := func(name string, size int64) bool { return before.files[store.File{Name: name, Size: size}] }
	for _, t := range p.Manifest.Tables {
		if err := checkTable(dir, t, known, func(int64) error { return ctx.Err() }); err != nil {
			return before, err
		}
	}
	chain := dir.Log(p.Manifest)
	chain.Lends = true
	visit := store.Interruptible(ctx, func(uint64, []wal.Record) error { return nil })
	for _, f := range p.Logs {
		end, err := chain.ReadPart(f, before.logs[f.Number], f.Size, visit)
		if err != nil {
			return before, err
		}
		now.logs[f.Number] = end
	}
	return now, nil
}

func checkTable(dir format.Dir, t *format.Table, known table.Known, tick func(int64) error) error {
	if err := (table.Reader{Dir: dir, Tick: tick}).CheckOtherFiles(t, known); err != nil {
		return err
	}
	for _, a := range t.Archives {
		if known(a.Name(), a.Size) {
			continue
		}
		if err := archive.Check(dir, t, a, tick); err != nil {
			return err
		}
	}
	return nil
}
