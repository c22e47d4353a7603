package s3_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	mathrand "math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/worktable/worktable/persist/s3"
	"github.com/worktable/worktable/persist/s3/internal/s3test"
)

// Each run lets a restarted copier's first requests through, and cuts off the rest. It goes on until
// a run is not cut, so every step is hit: takeover, parts, manifest, lease and clean-up.
func TestUploadCutAtAnyRequestLeavesACompleteCopy(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]s3test.Fault{"request": s3test.CutRequest, "answer": s3test.LoseAnswer} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sawOld, sawNew := false, false
			for cut, reached := int64(0), true; reached; cut++ {
				s := newSite(t)
				db := s.seeded(t.TempDir())
				s.must(s.copying(db, s.direct).Close(s.ctx))
				old := rows(db)
				s.must(db.Checkpoint(s.ctx))
				s.add(db, 3)

				ctx, crash := context.WithCancel(s.ctx)
				var requests atomic.Int64
				s.proxy.Set(func(*http.Request) s3test.Fault {
					switch n := requests.Add(1) - 1; {
					case n < cut:
						return s3test.None
					case n == cut:
						return fault
					}
					crash()
					return s3test.Unavailable
				})
				err := s.start(db, s.config).Close(ctx)
				crash()
				reached = requests.Load() > cut
				switch got := rows(s.restored()); {
				case slices.Equal(got, rows(db)):
					sawNew = true
				case slices.Equal(got, old) && err != nil:
					sawOld = true
				default:
					t.Fatalf("cut at request %d: Close gave %v, and the copy has %d rows", cut, err, len(got))
				}

				s.must(s.copying(db, s.direct).Close(s.ctx))
				s.isClean()
				if s.manifest().Event != 28 {
					t.Fatalf("cut at request %d: the next copier did not catch up", cut)
				}
			}
			if !sawOld || !sawNew {
				t.Fatalf("saw the old copy: %v; the new one: %v", sawOld, sawNew)
			}
		})
	}
}

func TestFirstUploadThatIsCutLeavesNoCopy(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.proxy.Set(func(r *http.Request) s3test.Fault {
		if isManifestPut(r) {
			return s3test.CutRequest
		}
		return s3test.None
	})
	s.fails(s.start(s.seeded(t.TempDir()), s.config).Close(s.ctx), nil, "the store was not copied")
	s.fails(s3.Restore(s.ctx, s.direct, t.TempDir()), fs.ErrNotExist, "holds no copy")
	s.must(s.copying(s.seeded(t.TempDir()), s.direct).Close(s.ctx))
	s.isClean()
}

func TestLostAnswerToAManifestIsNoConflict(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var lose atomic.Bool
	s.proxy.Set(func(r *http.Request) s3test.Fault {
		if isManifestPut(r) && lose.Swap(false) {
			return s3test.LoseAnswer
		}
		return s3test.None
	})
	db := s.seeded(t.TempDir())
	for range 2 { // the first manifest, and then a takeover's
		lose.Store(true)
		c := s.copying(db, s.config)
		lose.Store(true)
		s.add(db, 1)
		s.must(c.Wait(s.ctx))
		s.holds(rows(db))
		lose.Store(true)
		s.must(c.Close(s.ctx))
		s.isClean()
	}
}

func TestManifestThatArrivesLateIsNoConflict(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	db := s.seeded(t.TempDir())
	c := s.copying(db, s.config)

	// One manifest is held back, and delivered just ahead of a later one that has more in it.
	var late atomic.Pointer[http.Request]
	var delivered atomic.Int64
	s.proxy.Set(func(r *http.Request) s3test.Fault {
		switch held := late.Load(); {
		case !isManifestPut(r) || delivered.Load() != 0:
			return s3test.None
		case held == nil:
			late.Store(r.Clone(s.ctx))
		case r.ContentLength > held.ContentLength+50:
			delivered.Store(int64(s.proxy.Send(held).Code))
			return s3test.None
		}
		return s3test.Unavailable
	})
	s.add(db, 1)
	go func() { _ = c.Wait(s.ctx) }() // only to start a round
	s.eventually("a manifest is held", func() bool { return late.Load() != nil })
	s.add(db, 1)
	s.must(c.Wait(s.ctx))
	if delivered.Load() != http.StatusOK {
		t.Fatalf("the late manifest got status %d", delivered.Load())
	}
	s.must(c.Close(s.ctx))
	s.holds(rows(db))
	s.isClean()
}

func TestOutageNeitherStopsWritesNorKeepsFiles(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]s3test.Fault{"503": s3test.Unavailable, "cut": s3test.CutRequest, "stall": s3test.Stall} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			dir := t.TempDir()
			db := s.seeded(dir)
			s.config.MaxLag, s.config.Timeout = 20*time.Millisecond, 200*time.Millisecond
			c := s.copying(db, s.config)
			old := rows(db)

			var hit atomic.Bool
			s.proxy.Set(func(*http.Request) s3test.Fault { hit.Store(true); return fault })
			s.add(db, 1)
			began := time.Now()
			s.eventually("an upload has pinned the log", hit.Load)
			for range 5 {
				_, err := db.Note.All().Modify(func(n *Note) error { n.Body = rand.Text(); return nil })
				s.must(errors.Join(err, db.Checkpoint(s.ctx)))
			}
			s.eventually("the failure shows", func() bool { return c.Status().Err != nil })
			s.must(db.Compact(s.ctx))
			for _, kind := range []string{"*.log", "*.wtseg", "*.wtdir"} {
				if files, err := filepath.Glob(filepath.Join(dir, kind)); err != nil || len(files) != 1 {
					t.Fatalf("during the outage the store keeps %q (%v)", files, err)
				}
			}
			if age, got := time.Since(began), c.Status(); got.Lag < age || got.Stopped || got.LastEvent != got.CopiedEvent+6 {
				t.Fatalf("%v into the outage the status is %+v", age, got)
			}
			ctx, cancel := context.WithTimeout(s.ctx, time.Millisecond)
			defer cancel()
			s.fails(c.Wait(ctx), context.DeadlineExceeded, "the last upload failed")
			s.holds(old)

			s.proxy.Set(nil)
			s.eventually("the copy catches up", func() bool { got := c.Status(); return got.Lag == 0 && got.Err == nil })
			s.holds(rows(db))
		})
	}
}

func TestCloseDoesNotSitOutAnOutage(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	db := s.seeded(t.TempDir())
	c := s.copying(db, s.config)
	s.add(db, 1)
	s.proxy.Set(s3test.Always(s3test.Unavailable))
	s.fails(c.Close(context.Background()), nil, "SlowDown")

	s.proxy.Set(s3test.Always(s3test.Stall))
	ctx, cancel := context.WithTimeout(s.ctx, 20*time.Millisecond)
	defer cancel()
	s.fails(s.start(db, s.config).Close(ctx), context.DeadlineExceeded, "not copied")
}

func TestCopyAndRestoreGetThroughAFlakyNetwork(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var mu sync.Mutex
	random := mathrand.New(mathrand.NewPCG(7, 3))
	faults := []s3test.Fault{s3test.Unavailable, s3test.CutRequest, s3test.CutAnswer, s3test.LoseAnswer}
	failures := map[string]int{} // at most three for an object in a row, so that a restore cannot run out of attempts
	s.proxy.Set(func(r *http.Request) s3test.Fault {
		mu.Lock()
		defer mu.Unlock()
		if n := random.IntN(3 * len(faults)); n < len(faults) && failures[r.URL.Path] < 3 {
			failures[r.URL.Path]++
			return faults[n]
		}
		delete(failures, r.URL.Path)
		return s3test.None
	})
	db := s.seeded(t.TempDir())
	s.config.MaxLag, s.config.Retain = 20*time.Millisecond, 10*time.Millisecond
	c := s.start(db, s.config)
	for round := range 12 {
		s.add(db, 10)
		if round%3 == 0 {
			s.must(db.Checkpoint(s.ctx))
		}
		s.must(c.Wait(s.ctx))
		dir := filepath.Join(t.TempDir(), fmt.Sprint(round))
		s.must(s3.Restore(s.ctx, s.config, dir))
		if restored := s.open(dir); !slices.Equal(rows(restored), rows(db)) {
			t.Fatalf("round %d: restored %d rows of %d", round, restored.Note.Len(), db.Note.Len())
		}
	}
}

func (s *site) leftNothing(dir string) {
	s.Helper()
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		s.Fatalf("a failed restore left its directory (%v)", err)
	}
}
