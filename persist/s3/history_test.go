package s3_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/worktable/worktable/persist/s3"
	"github.com/worktable/worktable/persist/s3/internal/s3test"
	wt "github.com/worktable/worktable/runtime"
)

func (s *site) restoredAt(t time.Time) []Note {
	s.Helper()
	dir := filepath.Join(s.TempDir(), "restored")
	s.must(s3.RestoreAt(s.ctx, s.direct, dir, t))
	return rows(s.open(dir, wt.MustExist()))
}

func (s *site) points() []s3.Point {
	s.Helper()
	points, err := s3.Points(s.ctx, s.direct)
	s.must(err)
	return points
}

func TestMistakenDeleteIsUndoneFromTheBucket(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.config.History = 0 // the default
	db, start := s.seeded(t.TempDir()), time.Now()
	c := s.copying(db, s.config)
	want, before := rows(db), time.Now()
	_, err := db.Note.All().Delete()
	s.must(errors.Join(err, db.Compact(s.ctx), c.Close(s.ctx)))
	s.holds(nil)
	if got := s.restoredAt(before); !slices.Equal(got, want) || len(s.restoredAt(time.Now())) != 0 {
		t.Fatalf("restored %d rows of %d", len(got), len(want))
	}
	dir := filepath.Join(t.TempDir(), "restored")
	s.fails(s3.RestoreAt(s.ctx, s.direct, dir, start), wt.ErrCompacted, "its oldest state")
	s.leftNothing(dir)

	// The restored store takes the prefix, and the state that it replaces can still be had.
	s.must(s3.RestoreAt(s.ctx, s.direct, dir, before))
	db, after := s.open(dir), time.Now()
	s.isTurnedAway(db, "restored at commit 25")
	s.config.Replace = true
	s.must(s.copying(db, s.config).Close(s.ctx))
	s.holds(rows(db))
	if got := s.restoredAt(after); len(got) != 0 {
		t.Fatalf("the replaced state has %d rows", len(got))
	}

	s.config.History = time.Nanosecond
	s.must(s.copying(db, s.config).Close(s.ctx))
	s.isClean()
}

func TestEveryListedPointIsAStateThatTheStoreHad(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.config.History, s.config.Retain = time.Hour, time.Millisecond
	db, random := s.open(t.TempDir()), rand.New(rand.NewPCG(5, 1))
	states := map[uint64][]Note{0: nil}
	faults := []s3test.Fault{s3test.Unavailable, s3test.CutRequest, s3test.LoseAnswer}
	for run := range 25 {
		s.add(db, 1)
		states[uint64(len(states))] = rows(db)
		if run%3 == 2 {
			s.must(db.Note.Delete(rows(db)[0].ID))
			states[uint64(len(states))] = rows(db)
			s.must(db.Compact(s.ctx))
		}
		// Each run meets an outage at some request, and is killed a little later.
		ctx, crash := context.WithCancel(s.ctx)
		cut, fault := random.Int64N(40), faults[run%len(faults)]
		var requests atomic.Int64
		s.proxy.Set(func(*http.Request) s3test.Fault {
			n := requests.Add(1)
			if n > cut+1 {
				crash()
			}
			if n >= cut {
				return fault
			}
			return s3test.None
		})
		_ = s.start(db, s.config).Close(ctx) // most runs are meant to fail
		crash()
	}
	s.proxy.Set(nil)
	s.must(s.copying(db, s.config).Close(s.ctx))
	points := s.points()
	if len(points) < 5 {
		t.Fatalf("there are only the points %v", points)
	}
	for _, p := range points {
		if got := s.restoredAt(p.Time); !slices.Equal(got, states[p.Event]) {
			t.Errorf("%v has %d rows, want %d", p, len(got), len(states[p.Event]))
		}
	}
}

func TestPointThatHasLostAPartLeavesTheList(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.config.History = time.Hour
	db := s.seeded(t.TempDir())
	c := s.copying(db, s.config)
	files := s.manifest().Files
	s.must(errors.Join(db.Checkpoint(s.ctx), c.Close(s.ctx)))
	s.must(s.bucket.Delete(s.ctx, files[len(files)-1].Parts[0].Name()))
	s.must(s.copying(db, s.config).Close(s.ctx))
	if points := s.points(); len(points) != 1 {
		t.Fatalf("the points are %v", points)
	}
	s.holds(rows(db))
	s.isClean()
}

func TestShortRunsThatAreAllKilledLeaveABoundedCopy(t *testing.T) {
	t.Parallel()
	for _, killedAt := range []string{"after the upload", "before the manifest"} {
		t.Run(killedAt, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			db := s.open(t.TempDir())
			for run := range 15 {
				_, err := db.Note.Upsert(Note{ID: 1, Body: fmt.Sprint(run)})
				s.must(errors.Join(err, db.Compact(s.ctx)))
				var uploaded atomic.Bool
				reached, open := s.gate(func(r *http.Request) bool {
					uploaded.CompareAndSwap(false, isPart(r) && r.Method == http.MethodPut)
					return killedAt == "before the manifest" && uploaded.Load() && isManifestPut(r)
				})
				c := s.start(db, s.config)
				if killedAt == "before the manifest" {
					reached()
				} else {
					s.must(c.Wait(s.ctx))
				}
				kill(c)
				open()
			}
			if objects := s.objects(); len(objects) > 16 {
				t.Fatalf("one row takes %d objects", len(objects))
			}
		})
	}
}
