package persist

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/worktable/worktable/persist/history"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/vfs"
)

// writeAll makes one commit that inserts or updates the rows on the links below a number.
func (r *historyRig) writeAll(links uint32, note func() string) {
	r.t.Helper()
	last := r.revisionAt(len(r.past))
	c := history.Commit{Revision: last + 1, Previous: last, Time: time.Now().UnixNano()}
	records := []wal.Record{{Op: wal.Revision, Table: r.TableID(0), Auto: c.Revision, Row: history.EncodeTime(c.Time)}}
	for link := range links {
		var change history.Change
		p, live := r.model[link]
		if live {
			change.Before = p.encode()
			records = append(records, wal.Record{Op: wal.Before, Table: r.TableID(0), Link: link, Row: change.Before})
		} else {
			r.serial++
			p = part{id: r.serial, code: r.serial}
		}
		p.group, p.note = c.Revision, note()
		r.model[link], change.After = p, p.encode()
		records, c.Changes = append(records, wal.Record{Op: wal.Set, Table: r.TableID(0), Link: link, Row: change.After}), append(c.Changes, change)
	}
	_, err := r.Log().AppendBatch(records)
	ok(r.t, errors.Join(err, r.Log().Sync()))
	r.past = append(r.past, c)
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestRowOfALargeCommitCostsAndHoldsOnlyItsOwnHistory(t *testing.T) {
	for _, rows := range []int{20_000, 60_000} {
		r := newHistoryRig(t)
		var read atomic.Int64
		r.opts.FS = meteredFS{r.sim, &read}
		r.open()
		r.writeAll(uint32(rows), r.note)
		r.keepsExactly(0) // the first reader indexes the log
		for _, size := range []func() int64{
			func() int64 { return r.Stats().LogBytes },
			func() int64 { r.checkpoint(); return r.Stats().HistoryBytes },
		} {
			all, held := size(), make([][]history.Commit, 100)
			before := liveHeap()
			read.Store(0)
			for i := range held {
				var err error
				if held[i], err = collect(r.rowChanges(uint64(1 + rows/100*i))); err != nil || len(held[i]) != 1 {
					t.Fatalf("a row has %d commits; %v", len(held[i]), err)
				}
			}
			// It reads its own block, and every block's filter, which has 2 bytes for each change.
			most := int64(64<<10 + 3*rows)
			if each, grown := read.Load()/int64(len(held)), liveHeap()-before; each > min(all/8, most) || grown > 1<<20 {
				t.Errorf("a row's history reads %d bytes of %d, and 100 of them hold %d", each, all, grown)
			}
			runtime.KeepAlive(held)
		}
	}
}

func TestLargeCommitIsWholeThoughACheckpointMovesItUnderTheReader(t *testing.T) {
	r := newHistoryRig(t)
	r.open()
	for after := range 3 {
		r.writeAll(3000, r.note)
		parts := 0
		r.wantCommits(func(yield func(history.Commit, error) bool) {
			for c, err := range r.Changes(t.Context(), 0, uint64(after)) {
				if parts++; parts == 1+after {
					r.checkpoint()
				}
				yield(c, err)
			}
		}, r.past[after:])
		if parts < 4 {
			t.Errorf("the commit came in %d parts", parts)
		}
	}
	r.keepsExactly(0)
	ok(t, r.Verify(t.Context()))
}

func TestCheckpointReadsTheLogTwiceHoweverManyTablesHaveHistory(t *testing.T) {
	for _, tables := range []int{6, 24} {
		r := newHistoryRig(t)
		var read atomic.Int64
		r.opts.FS, r.opts.SyncInterval = meteredFS{r.sim, &read}, time.Hour
		var plans []*keyplan.Plan
		for i := range tables {
			plans = append(plans, r.variant(func(d *schema.Table) { d.Name = fmt.Sprint("T", i) }))
		}
		var err error
		r.Store, err = r.openAs(r.opts, plans...)
		ok(t, err)
		for i := range 20 * tables {
			table, row := r.TableID(i%tables), part{id: 1, note: strings.Repeat(r.note(), 100)}.encode()
			_, err = r.Log().AppendBatch([]wal.Record{{Op: wal.Revision, Table: table, Auto: uint64(1 + i)}, {Op: wal.Set, Table: table, Row: row}})
			ok(t, err)
		}
		ok(t, r.Log().Sync())
		log := r.Stats().LogBytes
		read.Store(0)
		r.checkpoint()
		if read.Load() > log*5/2 {
			t.Errorf("the checkpoint read %d bytes for a log of %d", read.Load(), log)
		}
		for i := range tables {
			if got, err := collect(r.Changes(t.Context(), i, 0)); err != nil || len(got) != 20 {
				t.Errorf("table %d has %d commits; %v", i, len(got), err)
			}
		}
	}
}

// heapFS notes the largest live heap among some of the reads of its files.
type heapFS struct {
	vfs.FS
	reads, most *int64
}

type heapFile struct {
	vfs.File
	fs heapFS
}

func (h heapFS) Open(name string) (vfs.File, error) {
	f, err := h.FS.Open(name)
	return heapFile{f, h}, err
}

func (h heapFile) ReadAt(b []byte, offset int64) (int, error) {
	if *h.fs.reads++; *h.fs.reads%97 == 0 {
		*h.fs.most = max(*h.fs.most, liveHeap())
	}
	return h.File.ReadAt(b, offset)
}

func TestCheckpointOfLongRowsDoesNotHoldTheWholeLog(t *testing.T) {
	const rowBytes, mostHeld = 256 << 10, 8 << 20 // a quarter of the larger log
	for _, rows := range []uint32{64, 128} {
		r := newHistoryRig(t)
		var reads, most int64
		r.path, r.opts.FS, r.opts.Tuning.StepBytes = t.TempDir(), heapFS{vfs.OS, &reads, &most}, 2<<20
		r.open()
		r.writeAll(rows, func() string { return strings.Repeat(r.note(), rowBytes/32) })
		before := liveHeap()
		r.checkpoint()
		if most == 0 || most-before > mostHeld {
			t.Errorf("a checkpoint of %d MiB held %d MiB", rows*rowBytes>>20, (most-before)>>20)
		}
		r.keepsExactly(0)
		r.reopen()
		r.close()
	}
}
