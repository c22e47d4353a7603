package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

// A deployment runs one program after another on a store in a simulated file system.
type deployment struct {
	*testing.T
	items
	db      *DB
	disk    *simfs.FS
	dir     string
	opts    persist.Options
	migrate func(item) (item, error)
}

func newDeployment(t *testing.T, options ...option) *deployment {
	d := &deployment{T: t, disk: simfs.New(1), dir: "/store"}
	d.opts.Tuning.Manual = true
	t.Cleanup(d.stop)
	must(t, d.start(options...))
	return d
}

// start closes the running program, and starts one whose table Item has some options.
func (d *deployment) start(options ...option) error {
	return d.startWith(planOf("Item", append(options, persisted)...))
}

func (d *deployment) startWith(plans ...*keyplan.Plan) (err error) {
	d.stop()
	var (
		tables []persist.Table
		codecs []*Codec
	)
	for _, plan := range plans {
		table := persist.Table{Plan: plan}
		if d.migrate != nil {
			table.Migrate = func(_ int, _ rowcodec.Record, carried string) (string, error) {
				it, err := d.migrate(decode(carried))
				return it.encode(), err
			}
		}
		tables, codecs = append(tables, table), append(codecs, itemCodec)
	}
	d.opts.FS = d.disk
	if d.db, err = Open(context.Background(), d.dir, tables, codecs, d.opts); err == nil {
		d.items = itemsOf(d.db.Live(), 0)
	}
	return err
}

func (d *deployment) stop() {
	if d.db != nil {
		must(d.T, errors.Join(d.db.store.Verify(context.Background()), d.db.Close()))
		d.db = nil
	}
}

func (d *deployment) crash() {
	d.disk = d.disk.PowerCut(1)
	_ = d.db.Close() // on the disk that is gone
	d.db = nil
}

// note commits some times to the item 1, and returns the last revision.
func (h items) note(t *testing.T, commits int) uint64 {
	t.Helper()
	for i := range commits {
		must(t, h.upsert(newItem(1).noting(uint64(i))))
	}
	return h.Revision()
}

func (h items) historyOf(id uint64) (changes []Change, err error) {
	err = h.History(context.Background(), []keyplan.Arg{word(id)}, func(c Change) bool { changes = append(changes, c); return true })
	return changes, err
}

// notes returns the Note of each version in an item's history.
func (h items) notes(t *testing.T, id uint64) string {
	t.Helper()
	changes, err := h.historyOf(id)
	must(t, err)
	var notes []uint64
	for _, c := range changes {
		if c.New != "" {
			notes = append(notes, decode(c.New).Note)
		}
	}
	return fmt.Sprint(notes)
}

// resumes checks how many changes a consumer gets from a revision.
func (h items) resumes(t *testing.T, revision uint64, want int) {
	t.Helper()
	changes, err := changesSince(t, h.By(byID), revision)
	if err != nil || len(changes) != want {
		t.Errorf("from revision %d: got %v and %v, want %d changes", revision, changes, err, want)
	}
}

func (h items) refuses(t *testing.T, revision uint64) {
	t.Helper()
	_, err := changesSince(t, h.By(byID), revision)
	wantError(t, fmt.Sprint("from revision ", revision), err, errs.ErrCompacted)
}

// disowns checks that a row from a lost line of revisions passes for nothing, however the table goes on.
func (h items) disowns(t *testing.T, lost item) {
	t.Helper()
	for range 8 {
		h.refuses(t, lost.Rev)
		wantError(t, "UpdateIf", h.write(IfRevision, lost), errs.ErrConflict)
		if revision := h.note(t, 1); revision <= lost.Rev {
			t.Fatalf("revision %d follows the lost %d", revision, lost.Rev)
		}
	}
}

func TestRestoredStoreGivesNoRevisionAgain(t *testing.T) {
	d := newDeployment(t, withHistory)
	shared := d.note(t, 2)
	var backup bytes.Buffer
	must(t, d.db.store.Backup(t.Context(), &backup))
	d.note(t, 3)
	for _, dir := range []string{"/second", "/third"} {
		lost := d.get(1)
		must(t, persist.RestoreWith(t.Context(), bytes.NewReader(backup.Bytes()), dir, d.opts))
		d.dir = dir
		must(t, errors.Join(d.start(withHistory), d.start(withHistory))) // a run that writes nothing forgets nothing
		wantEqual(t, "the restored revision", d.Revision(), shared)
		d.disowns(t, lost)
		d.resumes(t, shared, 8)
		must(t, errors.Join(d.db.store.Checkpoint(t.Context()), d.start(withHistory)))
		d.refuses(t, lost.Rev)
		d.resumes(t, 0, 10)
		d.resumes(t, d.Revision()-8, 8) // the one before a commit is a way to ask for that commit
	}
}

func TestCopyOfADirectoryGivesNoRevisionAgain(t *testing.T) {
	dir, backup := filepath.Join(t.TempDir(), "store"), t.TempDir()
	run := func(work func(items)) {
		db, err := openStored(t, dir, planOf("Item", persisted, withHistory))
		must(t, err)
		work(itemsOf(db.Live(), 0))
		must(t, db.Close())
	}
	var lost item
	run(func(h items) { h.note(t, 2) })
	must(t, os.CopyFS(backup, os.DirFS(dir)))
	run(func(h items) {
		wantEqual(t, "the revision in the original", h.note(t, 3), 5)
		lost = h.get(1)
	})
	for range 2 {
		must(t, errors.Join(os.RemoveAll(dir), os.CopyFS(dir, os.DirFS(backup))))
		run(func(h items) {
			h.disowns(t, lost)
			h.resumes(t, 2, 8)
			lost = h.get(1)
		})
		run(func(h items) { wantEqual(t, "the revision after a restart", h.note(t, 1), lost.Rev+1) })
	}
}

func TestSalvagedStoreGivesNoRevisionAgain(t *testing.T) {
	d := newDeployment(t, withHistory)
	d.note(t, 2)
	older := d.disk.PowerCut(1) // as if the end of the log were lost
	d.note(t, 3)
	for _, dir := range []string{"/second", "/third"} {
		lost := d.get(1)
		d.stop()
		d.disk, d.dir = older, dir
		_, err := persist.Salvage(t.Context(), "/store", dir, persist.Options{FS: d.disk})
		must(t, errors.Join(err, d.start(withHistory)))
		d.disowns(t, lost)
		d.resumes(t, 0, 10)
	}
}

func TestCrashUnderASyncIntervalGivesNoRevisionAgain(t *testing.T) {
	d := newDeployment(t, withHistory)
	d.opts.SyncInterval = time.Hour
	must(t, d.start(withHistory))
	d.note(t, 2)
	must(t, d.start(withHistory))
	wantEqual(t, "the revision that follows a clean stop", d.note(t, 1), 3)
	must(t, d.db.store.Checkpoint(t.Context()))
	d.note(t, 3)
	lost := d.get(1)
	d.crash()
	d.opts.SyncInterval = 0
	must(t, errors.Join(d.start(withHistory), d.start(withHistory)))
	d.disowns(t, lost)
	d.resumes(t, 3, 8)

	last := d.Revision()
	d.crash()
	must(t, d.start(withHistory))
	wantEqual(t, "the revision after a crash that lost nothing", d.note(t, 1), last+1)
}

func TestTableInMemoryGivesNoRevisionOfItsLastRun(t *testing.T) {
	run := func() items {
		db := New([]*keyplan.Plan{planOf("Item", withHistory)})
		t.Cleanup(func() { must(t, db.Close()) })
		return itemsOf(db.Live(), 0)
	}
	first := run()
	first.note(t, 3)
	second := run()
	second.resumes(t, 0, 0)
	second.disowns(t, first.get(1))
	second.resumes(t, 0, 8)
}

func TestTableUnderAUsedNameGivesNoRevisionAgain(t *testing.T) {
	for name, replace := range map[string]func(*persist.Store) error{
		"created again": func(s *persist.Store) error { return errors.Join(s.DropTable("Item"), s.DropTable("Other")) },
		"renamed":       func(s *persist.Store) error { return errors.Join(s.DropTable("Item"), s.RenameTable("Other", "Item")) },
	} {
		t.Run(name, func(t *testing.T) {
			d := newDeployment(t, withHistory)
			must(t, d.startWith(planOf("Item", withHistory, persisted), planOf("Other", withHistory, persisted)))
			d.note(t, 3)
			itemsOf(d.db.Live(), 1).note(t, 5)
			lost := d.get(1)
			d.stop()
			s, err := persist.Open(t.Context(), d.dir, nil, d.opts)
			must(t, err)
			must(t, errors.Join(replace(s), s.Close(), d.start(withHistory)))
			start := d.Revision()
			d.disowns(t, lost)
			d.resumes(t, start, 8)
		})
	}
}

func TestRevisionThatComesBackCoversTheWritesWithoutIt(t *testing.T) {
	byRev := func(t *schema.Table) {
		t.Indexes = append(t.Indexes, indexOn("Rev"))
		t.Indexes[len(t.Indexes)-1].Persist = true
	}
	d := newDeployment(t, revised, byRev)
	d.note(t, 3)
	stale := d.get(1)
	must(t, errors.Join(d.start(byRev), d.upsert(stale.noting(9)), d.start(withHistory, byRev)))
	must(t, d.db.Verify(t.Context()))
	wantEqual(t, "the row's revision", d.get(1).Rev, d.Revision())
	d.disowns(t, stale)
}

func TestConsumerFromZeroIsToldOfRowsFromBeforeTheRevision(t *testing.T) {
	d := newDeployment(t)
	must(t, errors.Join(d.fill(1, 2), d.start(withHistory)))
	d.refuses(t, 0)
	d.resumes(t, d.Revision(), 0)

	empty := newDeployment(t)
	must(t, errors.Join(empty.start(withHistory), empty.fill(1, 2)))
	empty.resumes(t, 0, 2)
}

func inVersion(version int) option { return func(t *schema.Table) { t.Version = version } }

func TestMigrationTellsConsumersAndConvertsTheHistory(t *testing.T) {
	d := newDeployment(t, withHistory)
	must(t, d.fill(2, 2))
	saved, untouched := d.note(t, 3), d.get(2)
	stale := d.get(1)
	d.migrate = func(it item) (item, error) { return it, nil }
	must(t, d.start(withHistory, inVersion(2)))
	d.resumes(t, 1, 3) // no value has changed

	d.migrate = func(it item) (item, error) { return it.noting(100 * it.Note), nil }
	must(t, d.start(withHistory, inVersion(3)))
	d.refuses(t, saved)
	wantError(t, "UpdateIf of a migrated row", d.write(IfRevision, stale), errs.ErrConflict)
	wantEqual(t, "the history", d.notes(t, 1), "[0 100 200 200]")
	migrated := d.Revision()
	must(t, errors.Join(d.write(IfRevision, untouched), d.start(withHistory, inVersion(3))))
	d.refuses(t, saved)
	d.resumes(t, migrated, 1)
}

func TestMigrationTellsConsumersOfATableWithoutHistory(t *testing.T) {
	d := newDeployment(t, revised)
	saved := d.note(t, 2)
	d.migrate = func(it item) (item, error) { return it.noting(7), nil }
	must(t, d.start(revised, inVersion(2)))
	d.refuses(t, saved)
}

func TestHistoryIsConvertedWithTheRows(t *testing.T) {
	d := newDeployment(t, withHistory)
	d.note(t, 2)
	must(t, d.db.store.Checkpoint(t.Context()))
	d.note(t, 2)
	want, err := d.historyOf(1)
	must(t, err)
	for i := range want {
		want[i].New += "\x00"
		if i > 0 {
			want[i].Old += "\x00"
		}
	}
	must(t, d.start(withHistory, func(t *schema.Table) {
		t.Row.Fields = append(t.Row.Fields, schema.Field{Name: "Added", Type: &schema.Type{Kind: schema.Bool}})
	}))
	got, err := d.historyOf(1)
	must(t, err)
	wantEqual(t, "the history has the new field, and its times", slices.Equal(got, want), true)
	d.resumes(t, 1, 3)
}

func TestHistoryFollowsANewPrimaryKey(t *testing.T) {
	d := newDeployment(t, withHistory)
	must(t, d.upsert(newItem(1).noting(5), newItem(1).noting(6), newItem(1).noting(6).named("x")))
	must(t, d.start(withHistory, func(t *schema.Table) { t.Indexes[byID].Fields = [][]string{{"Note"}} }))
	wantEqual(t, "the first key", d.notes(t, 5), "[5]")
	wantEqual(t, "the second key", d.notes(t, 6), "[6 6]")
	d.refuses(t, 1)
	d.resumes(t, 3, 0)
}

func TestHistoryIsDroppedOnlyWithAllowDrop(t *testing.T) {
	counter := uint64(10)
	for name, c := range map[string]struct {
		options []option
		migrate func(item) (item, error)
	}{
		"the tag is gone":      {options: []option{revised}},
		"the revision is gone": {},
		"an old row is refused": {[]option{withHistory, inVersion(2)}, func(it item) (item, error) {
			return it, map[bool]error{true: errors.New("no note")}[it.Note == 0]
		}},
		"keys are counted": {[]option{withHistory, inVersion(2)}, func(it item) (item, error) { counter++; it.ID = counter; return it, nil }},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDeployment(t, withHistory)
			d.note(t, 3)
			d.migrate = c.migrate
			if err := d.start(c.options...); !errors.Is(err, errs.ErrSchema) || !strings.Contains(err.Error(), `AllowDrop("Item.history")`) {
				t.Fatalf("got %v", err)
			}
			must(t, d.start(withHistory))
			d.resumes(t, 0, 3)
			d.opts.AllowDrop = []string{"Item.history"}
			must(t, d.start(c.options...))
			must(t, d.start(append(c.options, withHistory)...))
			d.refuses(t, 0)
		})
	}
}

func TestHistoryThatCannotBeReadIsAnError(t *testing.T) {
	d := newDeployment(t, withHistory)
	d.note(t, 3)
	must(t, d.db.store.Checkpoint(t.Context()))
	d.disk.SetHook(func(c simfs.Call) error {
		return map[bool]error{true: simfs.ErrIO}[strings.HasSuffix(c.Name, ".wthis")]
	})
	_, err := d.historyOf(1)
	wantError(t, "with an unreadable archive", err, simfs.ErrIO)
	d.disk.SetHook(nil)
	view := d.db.View()
	view.CloseView()
	_, err = itemsOf(view, 0).historyOf(1)
	wantError(t, "in a closed view", err, errs.ErrClosed)
	d.stop()
	_, err = d.historyOf(1)
	wantError(t, "after Close", err, errs.ErrClosed)
}

func TestCommandOfAReplicaCannotReadHistory(t *testing.T) {
	db, live := newItems(t, withHistory)
	replicaWith(t, db, itemsFrom(1, 1))
	wantError(t, "in a command", update(db, func(tx items) error { _, err := tx.historyOf(1); return err }), errors.ErrUnsupported)
	wantEqual(t, "outside one", live.notes(t, 1), "[0]")
}

func TestLargeCommitHasOneLastChange(t *testing.T) {
	d := newDeployment(t, withHistory)
	must(t, errors.Join(d.insertAll(itemsFrom(1, 3000)), d.fill(3001, 3001)))
	for range 2 {
		changes, err := changesSince(t, d.By(byID), 0)
		must(t, errors.Join(err, d.db.store.Checkpoint(t.Context())))
		wantEqual(t, "changes", len(changes), 3001)
		wantEqual(t, "the kinds of change", fmt.Sprint(slices.Compact(changes)), "[insert@1 insert@1! insert@2!]")
	}
}

func TestConsumerOfAQuietKeyResumes(t *testing.T) {
	for name, query := range map[string]func(items) Query{
		"range": func(h items) Query { return h.where(byID, keyplan.Eq, 2) },
		"filter": func(h items) Query {
			q := h.By(byID)
			q.Where(func(row any) bool { return row.(*item).ID == 2 })
			return q
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				_, live := newItems(t, withHistory)
				ctx, cancel := context.WithCancel(t.Context())
				var saved []uint64
				go func() {
					_ = query(live).WatchFrom(ctx, 0, func(c Change) bool { saved = append(saved, c.Revision); return true })
				}()
				for range 6 {
					time.Sleep(30 * time.Minute)
					live.note(t, 1)
				}
				time.Sleep(3 * time.Hour)
				cancel()
				synctest.Wait()
				wantEqual(t, "Synced comes only after commits", len(saved), 7)
				_, err := changesSince(t, query(live), saved[len(saved)-1])
				must(t, err)
			})
		})
	}
}

func TestConsumerWithoutHistoryResumesAfterClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDeployment(t, revised)
		var saved uint64
		go func(q Query) {
			wantError(t, "the end", q.WatchFrom(t.Context(), 0, func(c Change) bool { saved = c.Revision; return true }), errs.ErrClosed)
		}(d.where(byID, keyplan.Eq, 2))
		synctest.Wait()
		d.note(t, 3)
		d.stop()
		synctest.Wait()
		must(t, d.start(revised))
		d.resumes(t, saved, 0)
	})
}

// The clock of a synctest bubble stands still, so only the store can make these times rise.
func TestCommitHasOneTimeAndALaterOneALaterTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDeployment(t, withHistory)
		var times []int64
		for run := range uint64(3) {
			must(t, d.startWith(planOf("Item", withHistory, persisted), planOf("Other", withHistory, persisted), planOf("Memory", withHistory)))
			must(t, d.db.Update(func(s Scope) error {
				return errors.Join(itemsOf(s, 0).fill(run, run), itemsOf(s, 1).fill(run, run), itemsOf(s, 2).fill(run, run))
			}))
			timeOf := func(table int, id uint64) int64 {
				changes, err := itemsOf(d.db.Live(), table).historyOf(id)
				must(t, err)
				return changes[0].Time
			}
			wantEqual(t, "the time in the other tables", [2]int64{timeOf(1, run), timeOf(2, run)}, [2]int64{timeOf(0, run), timeOf(0, run)})
			var watched int64
			must(t, d.By(byID).Watch(t.Context(), true, func(c Change) bool {
				watched = c.Time
				return c.Kind == Synced && d.fill(10+run, 10+run) == nil
			}))
			if run == 1 {
				must(t, d.db.store.Checkpoint(t.Context()))
			}
			wantEqual(t, "the time that a watch sees", watched, timeOf(0, 10+run))
			times = append(times, timeOf(0, run), watched)
		}
		for i, at := range times {
			wantEqual(t, "the time", at, time.Now().UnixNano()+int64(i))
		}
	})
}

func TestRevisionAtATimeIsExactOrCompacted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDeployment(t, withHistory)
		_, inMemory := newItems(t, withHistory)
		start := time.Now()
		revisionAt := func(h items, minutes int) (uint64, error) {
			revision, err := h.table.revisionAt(t.Context(), start.Add(time.Duration(minutes)*time.Minute+30*time.Second))
			return min(revision, h.Revision()), err
		}
		for minute := range uint64(100) { // the commit of a minute has it as its revision
			if minute > 0 {
				rows := itemsFrom(2000*minute, 2000*minute+minute%10/9*1200) // some fill several blocks
				must(t, errors.Join(d.insertAll(rows), inMemory.insertAll(rows)))
			}
			if minute%10 == 5 {
				must(t, d.db.store.Checkpoint(t.Context()))
			}
			time.Sleep(time.Minute)
		}
		for _, h := range []items{d.items, inMemory} {
			for minute := range 101 {
				revision, err := revisionAt(h, minute)
				switch {
				case minute < 20 || minute < 40 && err != nil:
					wantError(t, fmt.Sprint("minute ", minute), err, errs.ErrCompacted)
				case err != nil || revision != uint64(min(minute, 99)):
					t.Errorf("minute %d has revision %d; %v", minute, revision, err)
				}
			}
		}
	})
}
