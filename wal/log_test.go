package wal

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

func inBothModes(t *testing.T, test func(*testing.T, Options)) {
	t.Run("synced", func(t *testing.T) { test(t, Options{}) })
	t.Run("interval", func(t *testing.T) { test(t, Options{SyncInterval: time.Hour}) })
}

func TestCommitsSurviveSealsAndReopens(t *testing.T) {
	inBothModes(t, func(t *testing.T, opts Options) {
		f := create(t, opts)
		for range 3 {
			f.addRandom(50)
			f.add(randomCommit(f.rng, true)...)
			f.add(row(0))
			f.add(row(5 * writeTarget))
			if next := f.seal(); next.Event != f.Last() || f.seal() != next {
				t.Fatalf("sealed at %+v with event %d last, or sealed an empty file", next, f.Last())
			}
			f.addRandom(2)
			must(t, f.Close())
			wantLog(t, f.disk.PowerCut(1), f.history)
			if f.disk.OpenFiles() != 0 {
				t.Fatal("Close left a file open")
			}
			f = reopen(t, f.disk, opts)
		}
		must(t, f.Close())
	})
}

func TestConcurrentWritersGetGaplessIDs(t *testing.T) {
	for _, opts := range []Options{{}, {SyncInterval: time.Millisecond}} {
		const writers, each = 16, 150
		path := t.TempDir()
		must(t, Create(vfs.OS, path, origin))
		l, err := Open(vfs.OS, path, origin, opts, nil)
		must(t, err)
		want := make(history, writers*each)
		var wg sync.WaitGroup
		for w := range uint32(writers) {
			wg.Go(func() {
				for i := range uint32(each) {
					r := row(int(i) * 40)
					r.Table, r.Link = w, i
					id, err := l.Append(r)
					if err = errors.Join(err, l.Settle(id)); err == nil && i%50 == w {
						_, err = l.Seal()
					}
					if err != nil || opts.SyncInterval == 0 && l.Synced() < id {
						t.Errorf("event %d with %d synced: %v", id, l.Synced(), err)
						return
					}
					want[id-1] = []Record{r}
				}
			})
		}
		wg.Wait()
		must(t, l.Close())
		var got history
		files, err := Read(vfs.OS, path, origin, got.visit)
		must(t, err)
		if !got.hasPrefix(want) || !slices.Equal(files, l.Files()) {
			t.Fatalf("read %d commits in %v, wrote %d in %v", len(got), files, len(want), l.Files())
		}
	}
}

// hold blocks every call of a kind until release is called, and counts the calls.
func hold(disk *simfs.FS, op simfs.Op) (calls *atomic.Int64, release func()) {
	calls = new(atomic.Int64)
	released := make(chan struct{})
	disk.SetHook(func(c simfs.Call) error {
		if c.Op == op {
			calls.Add(1)
			<-released
		}
		return nil
	})
	return calls, func() { close(released) }
}

func TestWaitingWritersShareOneSync(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := create(t, Options{})
		syncs, release := hold(f.disk, simfs.Sync)
		var done atomic.Int64
		for range 64 {
			go func() {
				if id, err := f.Append(row(10)); err == nil && f.Settle(id) == nil {
					done.Add(1)
				}
			}()
			synctest.Wait()
		}
		if done.Load() != 0 {
			t.Fatal("a writer returned before the sync")
		}
		release()
		synctest.Wait()
		if done.Load() != 64 || syncs.Load() != 2 {
			t.Fatalf("%d writers returned after %d syncs, want 64 after 2", done.Load(), syncs.Load())
		}
		must(t, f.Close())
	})
}

func TestIntervalSyncsInTimeAndThenRests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := create(t, Options{SyncInterval: time.Second})
		for range 3 {
			f.addRandom(3)
			if f.Synced() == f.Last() {
				t.Fatal("Settle synced")
			}
			time.Sleep(time.Second)
			wantLog(t, f.disk.PowerCut(1), f.history)
		}

		_, release := hold(f.disk, simfs.Sync)
		f.addRandom(1)
		time.Sleep(600 * time.Millisecond)
		f.addRandom(1) // during the sync, so it needs another
		release()
		time.Sleep(time.Second)
		if f.Synced() != f.Last() {
			t.Fatal("a commit made during a sync was left unsynced")
		}

		steps := f.disk.Steps()
		time.Sleep(time.Hour)
		if f.disk.Steps() != steps {
			t.Fatal("an idle log did I/O")
		}
		must(t, f.Close())
	})
}

func TestFullQueuePushesBack(t *testing.T) {
	inBothModes(t, func(t *testing.T, opts Options) {
		f := create(t, opts)
		const total = 5 * queueBytes / (64 << 10)
		// Each write looks at how far ahead of the file the writer is.
		var ahead atomic.Int64
		f.disk.SetHook(func(simfs.Call) error {
			ahead.Store(max(ahead.Load(), int64(f.Last())*(64<<10)-f.Bytes()))
			return nil
		})
		r := row(64 << 10)
		for range total {
			_, err := f.Append(r)
			must(t, err)
		}
		must(t, f.Close())
		if limit := int64(2 * (queueBytes + r.cost())); ahead.Load() > limit {
			t.Fatalf("the writer got %d bytes ahead, past %d", ahead.Load(), limit)
		}
		wantLog(t, f.disk, slices.Repeat(history{{r}}, total))
	})
}

func TestCommitLargerThanTheQueueGetsThrough(t *testing.T) {
	inBothModes(t, func(t *testing.T, opts Options) {
		f := create(t, opts)
		f.addRandom(1)
		f.add(slices.Repeat([]Record{row(1 << 10)}, 2*queueBytes>>10)...)
		f.addRandom(1)
		must(t, f.Close())
		wantLog(t, f.disk, f.history)
	})
}

func TestRefusedCommitsTakeNoID(t *testing.T) {
	f := create(t, Options{})
	if _, err := f.AppendBatch(slices.Repeat([]Record{row(1 << 20)}, MaxCommit>>20)); !errors.Is(err, errs.ErrTooLarge) {
		t.Fatalf("a commit past the limit: %v", err)
	}
	if _, err := f.Append(Record{}); err == nil {
		t.Fatal("a record with no operation was taken")
	}
	if _, err := f.AppendBatch([]Record{row(1), {Op: Set | opMore}}); err == nil {
		t.Fatal("a record with an unknown operation was taken")
	}
	f.addRandom(1)
	if id, err := f.AppendBatch(nil); id != 1 || err != nil {
		t.Fatalf("an empty batch gave %d, %v", id, err)
	}
	must(t, f.Close())
	_, appendErr := f.Append(row(1))
	_, sealErr := f.Seal()
	if !errors.Is(appendErr, errs.ErrClosed) || !errors.Is(sealErr, errs.ErrClosed) {
		t.Fatalf("after Close: %v; %v", appendErr, sealErr)
	}
	must(t, errors.Join(f.Settle(1), f.Sync(), f.Close()))
	wantLog(t, f.disk, f.history)
}

func TestLimitBlocksWritersUntil(t *testing.T) {
	cause := errors.New("cause")
	for name, c := range map[string]struct {
		unblock func(*fixture)
		want    error
	}{
		"release": {func(f *fixture) { f.Release(f.seal()) }, nil},
		"raise":   {func(f *fixture) { f.SetLimit(f.Bytes() + 1) }, nil},
		"fail":    {func(f *fixture) { f.Fail(cause) }, cause},
		"close":   {func(f *fixture) { must(f.t, f.Close()) }, errs.ErrClosed},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var reported int64
				f := create(t, Options{Wrote: func(bytes int64) { reported = bytes }})
				f.SetLimit(1000)
				f.add(row(1000))
				if reported != int64(f.end()) {
					t.Fatalf("Wrote reported %d of %d bytes", reported, f.end())
				}
				result := make(chan error, 1)
				go func() {
					_, err := f.Append(row(1))
					result <- err
				}()
				synctest.Wait()
				if len(result) > 0 {
					t.Fatal("Append went past the limit")
				}
				c.unblock(f)
				if err := <-result; !errors.Is(err, c.want) {
					t.Fatalf("got %v, want %v", err, c.want)
				}
				must(t, f.Close())
			})
		})
	}
}

func TestQueuedCommitsCountTowardsTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit, step, rowSize = 20_000, 1000, 100
		f := create(t, Options{SyncInterval: time.Hour})
		f.SetLimit(limit)
		go func() {
			for err := error(nil); err == nil; {
				_, err = f.Append(row(rowSize))
			}
		}()
		for raised := int64(limit); raised < limit+5*step; raised += step {
			f.SetLimit(raised)
			synctest.Wait()
			must(t, f.Sync())
			if size := f.Bytes(); size < raised || size > raised+2*rowSize {
				t.Errorf("with a limit of %d the writer waits at %d bytes", raised, size)
			}
		}
		must(t, f.Close())
	})
}

func TestCommitsBeingWrittenCountTowardsTheLimit(t *testing.T) {
	f := create(t, Options{SyncInterval: time.Hour})
	f.SetLimit(10_000)
	f.add(row(6000))
	var room int
	f.disk.SetHook(func(c simfs.Call) error {
		if c.Op == simfs.Write {
			f.mu.Lock()
			defer f.mu.Unlock()
			room = f.quiet
		}
		return nil
	})
	must(t, f.Sync())
	if room <= 0 || room > 4000 {
		t.Errorf("during the write, %d more bytes could be queued unchecked", room)
	}
	must(t, f.Close())
}

func TestFailStillStoresWhatWasQueued(t *testing.T) {
	f := create(t, Options{SyncInterval: time.Hour})
	f.addRandom(3)
	f.Fail(errors.New("cause"))
	if _, err := f.Append(row(1)); !errors.Is(err, errs.ErrFailed) || !errors.Is(f.Err(), errs.ErrFailed) {
		t.Fatalf("got %v and %v", err, f.Err())
	}
	must(t, f.Close())
	wantLog(t, f.disk, f.history)
}

func TestSyncedPrefixesAreAValidLog(t *testing.T) {
	inBothModes(t, func(t *testing.T, opts Options) {
		f := create(t, opts)
		f.addRandom(20)
		f.seal()
		f.addRandom(20)
		must(t, f.Sync())
		files, want := f.Files(), f.history
		f.add(randomCommit(f.rng, true)...)
		f.seal()

		copied := simfs.New(1)
		var got history
		for _, file := range files {
			must(t, ReadFile(f.disk, dir, file, got.visit))
			must(t, vfs.WriteFile(copied, pathOf(file.Number), contents(t, f.disk, file.Number)[:file.Size]))
		}
		wantLog(t, copied, want)
		wantLog(t, copied, got)
		must(t, f.Close())
	})
}

func TestReplayStartsAtAPosition(t *testing.T) {
	f := create(t, Options{})
	f.addRandom(3)
	from := f.seal()
	f.addRandom(2)
	must(t, f.Close())
	must(t, f.disk.Remove(pathOf(1)))
	got := slices.Clone(f.history[:3])
	if _, err := Read(f.disk, dir, from, got.visit); err != nil || !got.hasPrefix(f.history) {
		t.Fatalf("got %d commits, %v", len(got), err)
	}
	from.Event++
	if _, err := Read(f.disk, dir, from, nil); !errors.Is(err, errs.ErrCorrupt) {
		t.Fatalf("from the wrong event: %v", err)
	}
}

func TestCloseGivesBackPreallocatedSpace(t *testing.T) {
	f := create(t, Options{})
	f.addRandom(100)
	if len(contents(t, f.disk, 1)) <= f.end() {
		t.Fatal("nothing was preallocated")
	}
	must(t, f.Close())
	if size := len(contents(t, f.disk, 1)); size != f.end() {
		t.Fatalf("the file has %d bytes for %d of frames", size, f.end())
	}
}

func TestBriefSessionsWriteOnlyTheirCommits(t *testing.T) {
	f := create(t, Options{})
	for range 50 {
		f.add(row(10))
		must(t, f.Close())
		if f.BytesWritten() > 100 {
			t.Fatalf("one small commit wrote %d bytes", f.BytesWritten())
		}
		f = reopen(t, f.disk, Options{})
	}
	forbidChanges(t, f.disk)
	must(t, f.Close())
	if len(f.Files()) != 1 {
		t.Fatalf("files: %v", f.Files())
	}
}

func TestCreateKeepsAnExistingLog(t *testing.T) {
	f := create(t, Options{})
	f.addRandom(1)
	must(t, f.Close())
	if err := Create(f.disk, dir, origin); !errors.Is(err, errs.ErrCorrupt) {
		t.Fatal(err)
	}
	wantLog(t, f.disk, f.history)
}

func TestParseFileNameTakesOnlyItsOwnSpelling(t *testing.T) {
	for name, want := range map[string]bool{
		"000007.log": true, "12345678.log": true, "7.log": false, "000007": false, "000007.log~": false, "+00007.log": false,
	} {
		if _, ok := ParseFileName(name); ok != want {
			t.Errorf("%s: %v", name, ok)
		}
	}
}

func TestRemovedHearsOfEachRemoveRecord(t *testing.T) {
	var tables []uint32
	f := create(t, Options{Removed: func(table uint32) { tables = append(tables, table) }})
	f.add(Record{Op: Remove, Table: 3}, row(1), Record{Op: Remove, Table: 5})
	if !slices.Equal(tables, []uint32{3, 5}) {
		t.Fatal(tables)
	}
	must(t, f.Close())
}
