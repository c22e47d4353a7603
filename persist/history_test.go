package persist

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worktable/worktable/persist/history"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
)

const kept = 16 * time.Hour

// A historyRig commits as the engine does to a table with history, beside a model of that history.
// A part's group is its revision.
type historyRig struct {
	*rig
	past  []history.Commit
	jumps bool // revisions rise by any step
}

func newHistoryRig(t testing.TB) *historyRig {
	description := partTable("Part", schema.Congee, schema.Arctic)
	description.Revision, description.History = []string{"Group"}, kept
	return &historyRig{rig: newRig(t, description)}
}

// revisionAt returns the revision after a number of commits.
func (r *historyRig) revisionAt(commits int) uint64 {
	if commits == 0 {
		return 0
	}
	return r.past[commits-1].Revision
}

// revise makes commits of inserts, updates and deletes, on links below span.
func (r *historyRig) revise(commits int, span uint32) {
	r.t.Helper()
	for range commits {
		c := history.Commit{Revision: r.revisionAt(len(r.past)) + 1, Previous: r.revisionAt(len(r.past)), Time: time.Now().UnixNano()}
		if r.jumps && r.random.IntN(3) == 0 {
			c.Revision += r.random.Uint64N(1 << 20)
		}
		records := []wal.Record{{Op: wal.Revision, Table: r.TableID(0), Auto: c.Revision, Row: history.EncodeTime(c.Time)}}
		for range []int{0, 1, 1, 1, 1, 1, 2, 5}[r.random.IntN(8)] {
			link := r.random.Uint32N(span)
			var change history.Change
			p, live := r.model[link]
			if live {
				change.Before = p.encode()
				records = append(records, wal.Record{Op: wal.Before, Table: r.TableID(0), Link: link, Row: change.Before})
			} else {
				r.serial++
				p = part{id: r.serial, code: r.serial}
			}
			record := wal.Record{Op: wal.Remove, Table: r.TableID(0), Link: link}
			delete(r.model, link)
			if !live || r.random.IntN(4) > 0 {
				p.group, p.note = c.Revision, r.note()
				r.model[link], change.After = p, p.encode()
				record.Op, record.Row = wal.Set, change.After
			}
			records, c.Changes = append(records, record), append(c.Changes, change)
		}
		id, err := r.Log().AppendBatch(records)
		ok(r.t, errors.Join(err, r.Log().Settle(id)))
		r.past = append(r.past, c)
	}
}

func collect(commits iter.Seq2[history.Commit, error]) (all []history.Commit, err error) {
	for c, err := range commits {
		if err != nil {
			return all, err
		}
		if last := len(all) - 1; last >= 0 && all[last].Revision == c.Revision {
			all[last].Changes = append(all[last].Changes, c.Changes...)
		} else {
			all = append(all, c)
		}
	}
	return all, nil
}

func (r *historyRig) wantCommits(commits iter.Seq2[history.Commit, error], want []history.Commit) {
	r.t.Helper()
	got, err := collect(commits)
	ok(r.t, err)
	if !slices.EqualFunc(got, want, func(a, b history.Commit) bool {
		return a.Revision == b.Revision && a.Previous == b.Previous && a.Time == b.Time && slices.Equal(a.Changes, b.Changes)
	}) {
		r.t.Fatalf("got %d commits that are not the %d of the model", len(got), len(want))
	}
}

func (r *historyRig) rowChanges(id uint64) iter.Seq2[history.Commit, error] {
	var entries keyplan.Entries
	ok(r.t, r.plan.Indexes[0].Entries(&entries, part{id: id}.encode()))
	return r.RowChanges(r.t.Context(), 0, entries.At(0))
}

func (r *historyRig) wantRowChanges(id uint64, commits []history.Commit) {
	r.t.Helper()
	want := slices.Clone(commits)
	for i := range want {
		want[i].Previous = 0
	}
	r.wantCommits(r.rowChanges(id), want)
}

// keepsExactly checks that the store has the history after a number of commits, and no more.
func (r *historyRig) keepsExactly(after int) {
	r.t.Helper()
	for _, from := range []int{after, after + r.random.IntN(len(r.past)-after+1), len(r.past)} {
		r.wantCommits(r.Changes(r.t.Context(), 0, r.revisionAt(from)), r.past[from:])
		if from < len(r.past) { // from a revision that may have been skipped
			r.wantCommits(r.Changes(r.t.Context(), 0, r.past[from].Revision-1), r.past[from:])
		}
	}
	if after > 0 {
		_, err := collect(r.Changes(r.t.Context(), 0, r.revisionAt(after)-1))
		fails(r.t, err, errs.ErrCompacted, "Part")
	}
	for range 5 {
		id := 1 + r.random.Uint64N(r.serial+1)
		var want []history.Commit
		for _, c := range r.past[after:] {
			c.Changes = slices.DeleteFunc(slices.Clone(c.Changes), func(c history.Change) bool { return r.plan.AutoValue(cmp.Or(c.After, c.Before)) != id })
			if len(c.Changes) > 0 {
				want = append(want, c)
			}
		}
		r.wantRowChanges(id, want)
	}
}

func (r *historyRig) revisionIs(want uint64) {
	r.t.Helper()
	if got := r.Revisions(0).Present(); got != want {
		r.t.Fatalf("the revision is %d, want %d", got, want)
	}
}

func (r *historyRig) archives() []format.Archive { return r.files.Manifest().Tables[0].Archives }

func TestHistorySurvivesEveryKindOfJob(t *testing.T) {
	r := newHistoryRig(t)
	r.opts.SyncInterval, r.jumps = time.Hour, true
	r.open()
	for _, commits := range []int{3000, 1, 30} {
		for _, job := range []func(){r.checkpoint, r.reopen, func() { ok(t, r.Compact(t.Context())) }} {
			r.revise(commits/3+1, 300)
			ok(t, r.Log().Sync())
			r.keepsExactly(0)
			job()
			r.keepsExactly(0)
		}
	}
	r.revise(10, 300)
	restored := &historyRig{rig: r.restored(r.backup()), past: r.past}
	restored.revisionIs(r.revisionAt(len(r.past)))
	restored.keepsExactly(0)
	r.close()

	_, err := Salvage(t.Context(), r.path, "/new", r.opts)
	ok(t, err)
	r.path, r.opts.ReadOnly = "/new", true
	r.open().reopen()
	r.revisionIs(r.revisionAt(len(r.past)))
	r.keepsExactly(0)
}

func TestChangesAreThoseSyncedWhenTheLoopStarts(t *testing.T) {
	r := newHistoryRig(t)
	r.opts.SyncInterval = time.Hour
	r.open()
	r.revise(5000, 300)
	ok(t, r.Log().Sync())
	r.revise(10, 300)
	r.put(1000) // a commit without a revision is not history
	r.wantCommits(func(yield func(history.Commit, error) bool) {
		for c, err := range r.Changes(t.Context(), 0, 0) {
			if c.Revision%2000 == 1 { // the rest moves from the log to an archive, which then grows
				r.revise(100, 300)
				r.checkpoint()
				r.holdsOnlyItsFiles()
			}
			yield(c, err)
		}
	}, r.past[:5000])
	r.close()
	_, err := collect(r.Changes(t.Context(), 0, 0))
	fails(t, err, errs.ErrClosed)
}

// meteredFS counts the bytes that are read.
type meteredFS struct {
	vfs.FS
	bytes *atomic.Int64
}

type meteredFile struct {
	vfs.File
	bytes *atomic.Int64
}

func (m meteredFS) Open(name string) (vfs.File, error) {
	f, err := m.FS.Open(name)
	return meteredFile{f, m.bytes}, err
}

func (m meteredFile) ReadAt(b []byte, offset int64) (int, error) {
	m.bytes.Add(int64(len(b)))
	return m.File.ReadAt(b, offset)
}

func TestReadersOfHistorySkipWhatTheyDoNotNeed(t *testing.T) {
	r := newHistoryRig(t)
	var read atomic.Int64
	r.opts.FS, r.opts.SyncInterval = meteredFS{r.sim, &read}, time.Hour
	r.open()
	r.revise(40000, 1<<20)
	ok(t, r.Log().Sync())
	r.keepsExactly(0) // the first reader indexes the log
	for _, size := range []func() int64{
		func() int64 { return r.Stats().LogBytes },
		func() int64 { r.checkpoint(); return r.Stats().HistoryBytes },
	} {
		all := size()
		for name, commits := range map[string]iter.Seq2[history.Commit, error]{"the end": r.Changes(t.Context(), 0, 39990), "a row": r.rowChanges(7)} {
			read.Store(0)
			if got, err := collect(commits); err != nil || len(got) == 0 || read.Load() > all/4 {
				t.Errorf("%s: %d commits took %d bytes of %d; %v", name, len(got), read.Load(), all, err)
			}
		}
	}
}

func TestHistoryIsKeptForItsTimeAndThenFreedOnAnIdleStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const late = kept/8 + 3*time.Minute
		r := newHistoryRig(t)
		r.opts.Tuning.Manual = false
		r.open()
		r.revise(100, 30)
		time.Sleep(kept / 2)
		r.revise(50, 30)
		time.Sleep(kept/2 - time.Second)
		r.keepsExactly(0)
		time.Sleep(late)
		r.keepsExactly(100)
		time.Sleep(kept/2 - late)
		r.reopen()
		r.keepsExactly(100)
		time.Sleep(late)
		r.keepsExactly(150)
		r.holdsOnlyItsFiles()
		if stats := r.Stats(); stats.HistoryBytes > 0 || stats.LogBytes > 100 || stats.Checkpoints > 0 {
			t.Errorf("stats %+v", stats)
		}
		r.reopen()
		r.revisionIs(150)
	})
}

func TestRowHistoryThatExpiresUnderTheLoopEndsWithAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newHistoryRig(t)
		r.open()
		for range 3 { // an archive each
			r.writeAll(1, r.note)
			r.checkpoint()
			time.Sleep(kept / 4)
		}
		var last error
		for c, err := range r.rowChanges(1) {
			if last = err; c.Revision == 1 {
				time.Sleep(kept / 2)
				r.checkpoint()
			}
		}
		fails(t, last, errs.ErrCompacted)
		r.wantRowChanges(1, r.past[2:])
	})
}

func TestHistoryIsWholeAfterAChangeOfSchemaAndItsReversal(t *testing.T) {
	for name, change := range map[string]func(*schema.Table){
		"index":       func(d *schema.Table) { d.Indexes[2].Backend = schema.BTree },
		"duration":    func(d *schema.Table) { d.History *= 2 },
		"fields":      func(d *schema.Table) { slices.Reverse(d.Row.Fields) },
		"primary key": func(d *schema.Table) { d.Auto, d.Indexes[0], d.Indexes[1] = false, d.Indexes[1], d.Indexes[0] },
	} {
		t.Run(name, func(t *testing.T) {
			r := newHistoryRig(t)
			r.jumps = true
			r.open()
			r.revise(30, 10)
			r.checkpoint()
			r.revise(10, 10)
			r.close()
			s, err := r.openAs(r.opts, r.variant(change))
			ok(t, err)
			ok(t, errors.Join(s.Verify(t.Context()), s.Close()))
			r.open().holdsOnlyItsFiles()
			r.revisionIs(r.revisionAt(40))
			r.revise(5, 10)
			r.keepsExactly(0)
			r.checkpoint()
			r.reopen()
		})
	}
}

func TestFieldThatBecomesTheRevisionStartsAboveItsValues(t *testing.T) {
	r := partRig(t).open()
	r.model[0], r.model[1], r.serial = part{id: 1, code: 1, group: 70}, part{id: 2, code: 2, group: math.MaxUint64}, 2
	ok(t, r.commit(0, 1))
	r.close()
	r.plan = r.variant(func(d *schema.Table) { d.Revision = []string{"Group"} })
	(&historyRig{rig: r.open()}).revisionIs(70)
}

func TestManyTablesWithHistoryShareACheckpoint(t *testing.T) {
	r := newHistoryRig(t)
	var plans []*keyplan.Plan
	for i := range 9 {
		plans = append(plans, r.variant(func(d *schema.Table) { d.Name, d.History = fmt.Sprint("T", i), kept*time.Duration(min(i, 1)) }))
	}
	var err error
	r.Store, err = r.openAs(r.opts, plans...)
	ok(t, err)
	var records []wal.Record
	want := history.Commit{Revision: 1, Changes: []history.Change{{After: part{id: 1}.encode()}}}
	for i := range 8 { // the last table is not written
		records = append(records, wal.Record{Op: wal.Revision, Table: r.TableID(i), Auto: 1}, wal.Record{Op: wal.Set, Table: r.TableID(i), Row: want.Changes[0].After})
	}
	_, err = r.Log().AppendBatch(records)
	ok(t, err)
	r.checkpoint()
	_, err = collect(r.Changes(t.Context(), 0, 0))
	fails(t, err, errs.ErrCompacted)
	for i := 1; i < 8; i++ {
		r.wantCommits(r.Changes(t.Context(), i, 0), []history.Commit{want})
	}
	r.wantCommits(r.Changes(t.Context(), 8, 0), nil)
}

func TestReadersOfHistoryBesideCheckpointsAndWrites(t *testing.T) {
	const commits = 3000
	r := newHistoryRig(t)
	r.opts.CheckpointBytes, r.opts.Tuning.Manual = 20<<10, false
	r.open()
	var readers sync.WaitGroup
	var got [3][]history.Commit
	wrote := make(chan struct{}, commits)
	for i := range got {
		readers.Go(func() {
			for more := true; more; {
				_, more = <-wrote
				part, err := collect(r.Changes(t.Context(), 0, uint64(len(got[i]))))
				if err != nil {
					t.Error(err)
					return
				}
				got[i] = append(got[i], part...)
			}
		})
	}
	for range commits / 10 {
		r.revise(10, 100)
		wrote <- struct{}{}
	}
	close(wrote)
	readers.Wait()
	for i := range got {
		r.wantCommits(r.Changes(t.Context(), 0, 0), got[i])
	}
	r.keepsExactly(0)
}

func BenchmarkChanges(b *testing.B) {
	r := newHistoryRig(b)
	r.path, r.opts = b.TempDir(), Options{FS: vfs.OS, SyncInterval: time.Hour, Tuning: Tuning{Manual: true}}
	r.open()
	r.revise(200_000, 50_000)
	ok(b, r.Log().Sync())
	for _, place := range []string{"log", "archive"} {
		b.Run(place, func(b *testing.B) {
			changes := 0
			for b.Loop() {
				for c, err := range r.Changes(b.Context(), 0, 0) {
					if err != nil {
						b.Fatal(err)
					}
					changes += len(c.Changes)
				}
			}
			b.ReportMetric(float64(changes)/b.Elapsed().Seconds(), "changes/s")
		})
		r.checkpoint()
	}
}
