package persist

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/upkeep"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

func (r *rig) pages() (pages []format.Page) {
	ok(r.t, r.files.Dir.EachPage(r.files.Manifest().Tables[0], func(p format.Page) error {
		pages = append(pages, p)
		return nil
	}))
	return pages
}

// forbidIndexFiles fails the test on any use of an index's file, until the hook is replaced.
func (r *rig) forbidIndexFiles() {
	r.sim.SetHook(func(c simfs.Call) error {
		if strings.HasSuffix(c.Name, string(format.IndexFile)) {
			r.t.Errorf("an unchanged index was used: %v", c)
		}
		return nil
	})
}

func TestCheckpointWritesOnlyChangedPages(t *testing.T) {
	r := partRig(t).open()
	r.put(every(1, 800)...)
	r.checkpoint()
	before := r.pages()
	for range 5 {
		r.put(0, 100, 799)
	}
	r.forbidIndexFiles()
	r.checkpoint()
	r.sim.SetHook(nil)
	after := r.pages()
	if moved := slices.DeleteFunc(slices.Clone(after), func(p format.Page) bool { return slices.Contains(before, p) }); len(moved) != 3 || len(after) != len(before) {
		t.Errorf("%d of %d pages are new, want 3 of %d", len(moved), len(after), len(before))
	}
	steps := r.sim.Steps()
	r.checkpoint()
	if r.sim.Steps() != steps {
		t.Error("a checkpoint with an empty log did I/O")
	}
	r.reopen()
}

func TestPagesStayFull(t *testing.T) {
	r := partRig(t).open()
	for link := range uint32(80) {
		r.put(link)
		r.checkpoint()
	}
	if n := len(r.pages()); n > 80/5 {
		t.Errorf("80 rows appended one by one take %d pages", n)
	}
	r.remove(slices.DeleteFunc(every(1, 80), func(link uint32) bool { return link%5 == 0 })...)
	r.checkpoint()
	if n := len(r.pages()); n != 2 {
		t.Errorf("the 16 rows that are left take %d pages", n)
	}
	r.reopen()
}

func TestLargeRowsGetPagesOfTheirOwn(t *testing.T) {
	r := partRig(t).open()
	r.put(every(1, 6)...)
	largest := r.model[2]
	largest.note = strings.Repeat("x", schema.MaxRow-28)
	r.model[2] = largest
	if len(largest.encode()) != schema.MaxRow {
		t.Fatal("the row is not at the limit")
	}
	r.put(format.MaxLink)
	ok(t, r.commit(2))
	r.checkpoint()
	alone := r.pages()[1]
	r.put(1, 3)
	r.checkpoint()
	if pages := r.pages(); len(pages) != 3 || pages[1] != alone || alone.Rows != 1 {
		t.Errorf("pages %+v, want the second to stay %+v", pages, alone)
	}
	r.reopen()
}

func TestNewUnicodeVersionRebuildsFoldIndexes(t *testing.T) {
	for _, backend := range []schema.Backend{schema.Arctic, schema.BTree} {
		description := partTable("Part", schema.Congee, schema.Arctic)
		description.Indexes[2] = schema.Index{Name: "Note", Fields: [][]string{{"Note"}}, Backend: backend, Persist: true, Fold: true}
		r := newRig(t, description).open()
		r.put(every(1, 50)...)
		r.checkpoint()
		r.churn(30, 60)
		next := r.files.Manifest().Clone()
		next.Tables[0] = next.Tables[0].Clone()
		next.Tables[0].Unicode, next.Tables[0].Indexes[2] = "1.0.0", format.Index{} // as useless as other keys
		ok(t, r.files.Publish(next))
		r.close()

		r.opts.ReadOnly = true
		r.open().close()
		r.opts.ReadOnly = false
		r.open().checkpoint()
		if got := r.files.Manifest().Tables[0].Unicode; got != keyplan.UnicodeVersion {
			t.Errorf("Unicode version %s", got)
		}
		r.reopen()
	}
}

func TestNewUnicodeVersionRebuildsIndexesThatEndInAFoldedPrimaryKey(t *testing.T) {
	description := partTable("Part", schema.Arctic, schema.Arctic)
	description.Auto, description.Indexes[0].Fields, description.Indexes[0].Fold = false, [][]string{{"Note"}}, true
	r := newRig(t, description).open()
	r.put(every(1, 50)...)
	r.serial = 0 // the table has no counter
	r.checkpoint()
	next := r.files.Manifest().Clone()
	old := next.Tables[0].Clone()
	old.Unicode, old.Indexes[0], old.Indexes[2] = "1.0.0", format.Index{}, format.Index{} // as useless as other keys
	next.Put(old)
	ok(t, r.files.Publish(next))
	r.close()
	r.opts.ReadOnly = true
	r.open()
}

func TestCompactMovesPagesAndFreesAllDebt(t *testing.T) {
	var logged bytes.Buffer
	r := partRig(t)
	r.opts.Logger = slog.New(slog.NewTextHandler(&logged, nil))
	r.open().fragment()
	before, pages := r.Stats(), r.pages()
	r.forbidIndexFiles()
	ok(t, r.Compact(t.Context()))
	r.sim.SetHook(nil)
	after := r.Stats()
	if before.CompactionDebt == 0 || after.CompactionDebt != 0 || after.LastEvent != before.LastEvent || after.Compactions == 0 {
		t.Errorf("stats went from %+v to %+v", before, after)
	}
	if disk, manifest := r.diskBytes(), int64(len(r.contents()[format.ManifestName])); disk != after.DiskBytes+manifest || disk >= before.DiskBytes {
		t.Errorf("the disk holds %d bytes; stats went from %+v to %+v", disk, before, after)
	}
	if !slices.EqualFunc(pages, r.pages(), func(a, b format.Page) bool { return a.Checksum == b.Checksum }) {
		t.Error("the pages' bytes have changed")
	}
	if text := logged.String(); !strings.Contains(text, "msg=checkpoint") || !strings.Contains(text, "msg=compaction") {
		t.Errorf("the logger got %s", text)
	}
	r.reopen()
}

func TestCompactRefusesToMoveADamagedPage(t *testing.T) {
	r := partRig(t).open()
	r.fragment()
	page := r.pages()[1]
	name := format.SegmentFile.Name(page.Segment)
	r.write(name, flipped(r.contents()[name], int(page.Offset)+20))
	fails(t, r.Compact(t.Context()), errs.ErrCorrupt, name)
	fails(t, r.Backup(t.Context(), io.Discard), errs.ErrCorrupt, name)
}

func TestPinnedFilesOutliveCompaction(t *testing.T) {
	r := partRig(t).open()
	r.fragment()
	r.put(7)
	pinned := maps.Clone(r.model)
	first, err := r.Pin()
	ok(t, err)
	second, err := r.Pin()
	ok(t, err)
	first.Release()
	first.Release()

	r.put(every(1, 2000)...)
	r.remove(9)
	ok(t, r.Compact(t.Context()))
	ok(t, r.files.Tidy()) // a sweep for leftovers minds the pins too
	r.checkpoint()

	copied := r.twin()
	copied.model = pinned
	ok(t, Install(t.Context(), copied.path, second.Image, fetchFrom(second), copied.opts))
	copied.open()

	held := r.Stats().DiskBytes
	second.Release()
	if now := r.Stats().DiskBytes; now > held*2/3 || r.diskBytes() > held*2/3 {
		t.Errorf("release took the disk from %d to %d bytes", held, now)
	}
	r.reopen()
}

func TestClosedStoreRefusesWork(t *testing.T) {
	r := partRig(t).open()
	r.put(1)
	pin, err := r.Pin()
	ok(t, err)
	defer pin.Release()
	ok(t, errors.Join(r.Close(), r.Close()))
	_, err = r.Pin()
	ctx := t.Context()
	for _, err := range []error{err, r.Checkpoint(ctx), r.Compact(ctx), r.Verify(ctx), r.Backup(ctx, io.Discard), fetchFrom(pin)(pin.Files[0], io.Discard)} {
		fails(t, err, errs.ErrClosed)
	}
}

func TestCancelledJobLeavesNothing(t *testing.T) {
	r := partRig(t).open()
	r.fragment()
	before := r.contents()
	ctx, cancel := context.WithCancel(t.Context())
	r.sim.SetHook(func(c simfs.Call) error {
		if c.Op == simfs.Sync {
			cancel()
		}
		return nil
	})
	fails(t, r.Compact(ctx), context.Canceled)
	r.unchanged(before)
	fails(t, r.Verify(ctx), context.Canceled)
	fails(t, r.Backup(ctx, io.Discard), context.Canceled)
}

// Whichever call of a checkpoint and merge fails, the store goes on, and a power cut after that loses nothing.
func TestAnyFailedCallOfAJobCanBeRetried(t *testing.T) {
	r := partRig(t)
	r.opts.Tuning.SegmentBytes = 1 << 10
	r.open().put(every(1, 60)...)
	r.checkpoint()
	r.churn(4, 70)
	r.close()
	r.failEachCallOfCompact()
}

// failEachCallOfCompact opens the rig's store again and again, and fails a later call of Compact each time.
func (r *rig) failEachCallOfCompact() {
	t, base, failed := r.t, r.sim, 0
	for step := 1; ; step++ {
		r.use(base.Kill())
		r.open()
		last := r.sim.Steps() + step
		r.sim.FailAt(last, simfs.ErrIO)
		err := r.Compact(t.Context())
		if r.sim.Steps() < last {
			break
		}
		images := []*simfs.FS{r.sim.PowerCut(uint64(step))}
		if err != nil && r.Log().Err() == nil {
			fails(t, err, simfs.ErrIO)
			failed++
			ok(t, r.Compact(t.Context()))
			ok(t, r.Verify(t.Context()))
		}
		_ = r.Close() // it reports a failed log again
		for _, image := range append(images, r.sim.PowerCut(uint64(step))) {
			r.use(image)
			r.open().reopen()
			r.close()
		}
	}
	if failed < 30 {
		t.Errorf("only %d calls failed a job", failed)
	}
}

func TestStoreOpenedOftenAndBrieflyStaysSmall(t *testing.T) {
	r := partRig(t)
	r.opts.Tuning = Tuning{}
	r.open().put(every(1, 1000)...)
	r.checkpoint()
	fresh := r.diskBytes()
	for session := range 120 {
		r.close()
		if names, size := r.names(), r.diskBytes(); len(names) > 12 || size > 2*fresh+upkeep.MinClosingThreshold+upkeep.MinDeadBytes {
			t.Fatalf("session %d left %d bytes, from %d, in %v", session, size, fresh, names)
		}
		r.open()
		r.put(every(1, 100)...)
	}
}

func TestCloseCheckpointsBulkChangesButNotAFewCommits(t *testing.T) {
	r := partRig(t)
	r.opts.Tuning = Tuning{}
	r.open().put(every(1, 5000)...)
	r.reopen()
	if stats := r.Stats(); stats.LogBytes > 100 {
		t.Errorf("after a bulk load: %+v", stats)
	}
	r.churn(10, 5000)
	r.close()
	if stats := r.Stats(); stats.Checkpoints > 0 {
		t.Errorf("after a few commits: %+v", stats)
	}
	r.open().remove(every(1, 4000)...)
	before := r.Stats()
	r.close()
	if after := r.Stats(); before.LogBytes > upkeep.MinClosingThreshold || after.DiskBytes > before.DiskBytes/3 {
		t.Errorf("after removing most rows, Close went from %+v to %+v", before, after)
	}
	r.open()
}
