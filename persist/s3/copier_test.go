package s3_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"github.com/worktable/worktable/persist/s3"
	"github.com/worktable/worktable/persist/s3/internal/layout"
	"github.com/worktable/worktable/persist/s3/internal/s3test"
	wt "github.com/worktable/worktable/runtime"
)

func TestCopyFollowsWritesCheckpointsAndCompaction(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	db := s.open(t.TempDir())
	c := s.copying(db, s.config)
	s.holds(nil)
	for _, step := range []func(){
		func() { s.add(db, 300) },
		func() { s.must(db.Checkpoint(s.ctx)) },
		func() { _, err := db.Note.ByID().Le(200).Delete(); s.must(err) },
		func() { s.must(db.Checkpoint(s.ctx)); s.must(db.Compact(s.ctx)); s.add(db, 1) },
	} {
		step()
		s.must(c.Wait(s.ctx))
		s.holds(rows(db))
		if got := c.Status(); got.Lag != 0 || got.CopiedEvent != got.LastEvent || got.Err != nil || got.Stopped || got.CopiedAt.IsZero() {
			t.Fatalf("after Wait the status is %+v", got)
		}
	}
	s.add(db, 1)
	if got := c.Status(); got.Lag == 0 || got.LastEvent != got.CopiedEvent+1 {
		t.Fatalf("with a commit to copy the status is %+v", got)
	}
	s.must(c.Close(s.ctx))
	s.must(c.Close(s.ctx))
	s.must(c.Wait(s.ctx))
	s.holds(rows(db))
	s.isClean()
	s.add(db, 1)
	s.fails(c.Wait(s.ctx), wt.ErrClosed, "commits 304 to 304 were not copied")
}

func TestLoneCommitOfAQuietStoreIsCopiedUnasked(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	db, err := OpenDB(t.TempDir(), wt.WithSyncInterval(time.Hour))
	s.must(err)
	defer func() { s.must(db.Close()) }()
	s.config.MaxLag = 20 * time.Millisecond
	c := s.copying(db, s.config)
	s.add(db, 1)
	s.eventually("the commit is copied", func() bool { return c.Status().CopiedEvent == 1 })
	s.holds(rows(db))
}

func TestOnlyNewBytesAreSentAndPartsStayFew(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	db := s.seeded(t.TempDir())
	s.add(db, 2000)
	c := s.copying(db, s.config)
	var sent, requests atomic.Int64
	s.proxy.Set(func(r *http.Request) s3test.Fault {
		requests.Add(1)
		if isPart(r) {
			sent.Add(r.ContentLength)
		}
		return s3test.None
	})
	s.must(c.Wait(s.ctx))
	if requests.Load() != 0 {
		t.Fatalf("%d requests with nothing to copy", requests.Load())
	}
	before, parts := db.Stats().LogBytes, len(s.manifest().PartNames())
	const rounds = 100
	for range rounds {
		s.add(db, 1)
		s.must(c.Wait(s.ctx))
	}
	grown, added := db.Stats().LogBytes-before, len(s.manifest().PartNames())-parts
	if sent.Load() < grown || sent.Load() > 2*grown || added > 20 || requests.Load() != 2*rounds {
		t.Fatalf("%d rounds grew the log by %d bytes, and sent %d in %d requests, leaving %d parts", rounds, grown, sent.Load(), requests.Load(), added)
	}
	s.holds(rows(db))
}

func TestBigFileGoesInPlainPutsAndAFailedRoundIsResumed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	db := s.open(t.TempDir(), wt.WithCheckpointBytes(1<<30))
	for range 3 {
		_, err := db.Note.Insert(Note{Body: strings.Repeat(rand.Text(), 250_000)})
		s.must(err)
	}
	var sent, refusals atomic.Int64
	s.proxy.Set(func(r *http.Request) s3test.Fault {
		if r.Method == http.MethodPost || r.ContentLength > layout.MaxPart {
			t.Errorf("%s %s with %d bytes", r.Method, r.URL, r.ContentLength)
		}
		if isManifestPut(r) && r.Header.Get("If-Match")+r.Header.Get("If-None-Match") == "" {
			t.Error("a manifest was put without a condition")
		}
		if isManifestPut(r) && sent.Load() > 0 && refusals.Add(1) <= int64(minio.MaxRetry)+1 {
			return s3test.Unavailable
		}
		if isPart(r) {
			sent.Add(r.ContentLength)
		}
		return s3test.None
	})
	s.copying(db, s.config)
	if size := db.Stats().LogBytes; size <= 16<<20 || sent.Load() != size {
		t.Fatalf("sent %d bytes of a log of %d", sent.Load(), size)
	}
	s.holds(rows(db))
}

func TestEveryWaitCoversItsOwnWriteBesideCheckpoints(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	db := s.open(t.TempDir(), wt.WithCheckpointBytes(1024))
	s.config.MaxLag, s.config.Retain = 10*time.Millisecond, time.Millisecond
	c := s.start(db, s.config)
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			for range 25 {
				id, err := db.Note.Insert(Note{Body: rand.Text()})
				last := c.Status().LastEvent
				if err = errors.Join(err, c.Wait(s.ctx)); err != nil || c.Status().CopiedEvent < last {
					t.Errorf("row %d: %v, %+v", id, err, c.Status())
				}
			}
		})
	}
	writers.Wait()
	s.must(c.Close(s.ctx))
	s.holds(rows(db))
	s.isClean()
}

func TestDatabaseClosesUnderARunningCopier(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	dir := t.TempDir()
	db := s.seeded(dir)
	c := s.copying(db, s.config)
	s.must(db.Close())
	s.must(c.Wait(s.ctx))
	s.must(c.Close(s.ctx))
	if m := s.manifest(); m.Lease != 0 {
		t.Fatalf("the lease is still %v", m.Lease)
	}
	_, err := s3.Start(db, s.config)
	s.fails(err, wt.ErrClosed, "")

	// Now with an upload stuck, its files pinned, and commits behind it.
	db = s.open(dir)
	s.add(db, 1)
	reached, open := s.gate(isPart)
	c = s.start(db, s.config)
	reached()
	copied := rows(db)
	s.add(db, 2)
	s.must(db.Close())
	open()
	s.fails(c.Close(s.ctx), wt.ErrClosed, "commits 27 to 28 were not copied")
	if got := c.Status(); !got.Stopped || got.Lag == 0 {
		t.Fatalf("the status is %+v", got)
	}
	s.holds(copied)

	db = s.open(dir)
	s.copying(db, s.config)
	s.holds(rows(db))
}

func TestStartRefusesWhatCannotBeCopied(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	_, err := s3.Start(NewDB(), s.config)
	s.fails(err, errors.ErrUnsupported, "in memory")
	dir := t.TempDir()
	s.must(s.seeded(dir).Close())
	_, err = s3.Start(s.open(dir, wt.ReadOnly()), s.config)
	s.fails(err, wt.ErrReadOnly, "")
}

func TestCleanUpPagesAndTakesOnlyItsOwnGarbage(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	c := s.copying(s.seeded(t.TempDir()), s.config)
	stray := layout.NewPart(1, []byte("stray")).Name()
	foreign := []string{
		"notes.txt", layout.PartsFolder + "README", stray + ".bak", "nested/" + stray, layout.PartsFolder + "nested/" + stray,
		layout.NewPart(1000, []byte("for a manifest to come")).Name(),
	}
	names := slices.Clone(foreign)
	for i := range 1001 {
		names = append(names, layout.NewPart(1, fmt.Append(nil, i)).Name())
	}
	var puts errgroup.Group
	puts.SetLimit(4)
	for _, name := range names {
		puts.Go(func() error { return s.bucket.Put(s.ctx, name, []byte("x")) })
	}
	s.must(puts.Wait())

	var failed atomic.Bool
	s.proxy.Set(func(r *http.Request) s3test.Fault {
		if r.URL.Query().Has("continuation-token") && !failed.Swap(true) {
			return s3test.Unavailable
		}
		return s3test.None
	})
	s.must(c.Close(s.ctx))
	if !failed.Load() {
		t.Fatal("the listing had one page")
	}
	s.isClean(foreign...)
}

func TestOldObjectsStayForRetainAndThenGo(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	dir := t.TempDir()
	db := s.seeded(dir)
	s.config.Retain = time.Hour
	c := s.copying(db, s.config)
	before := s.objects()
	s.must(db.Checkpoint(s.ctx))
	s.must(c.Wait(s.ctx))
	s.proxy.Set(s3test.Always(s3test.Unavailable))
	kill(c)
	if now := s.objects(); slices.ContainsFunc(before, func(name string) bool { return !slices.Contains(now, name) }) || slices.Equal(now, s.needed()) {
		t.Fatalf("the objects went from %q to %q", before, now)
	}

	s.proxy.Set(func(r *http.Request) s3test.Fault {
		if r.Method == http.MethodDelete {
			return s3test.Unavailable
		}
		return s3test.None
	})
	s.config.Retain = 10 * time.Millisecond
	c = s.copying(db, s.config)
	s.eventually("the failed clean-up shows", func() bool { return c.Status().CleanupErr != nil })
	s.add(db, 1)
	s.must(db.Checkpoint(s.ctx))
	s.must(c.Wait(s.ctx))
	s.proxy.Set(nil)
	s.eventually("the garbage is gone", func() bool { return slices.Equal(s.objects(), s.needed()) && c.Status().CleanupErr == nil })
	s.holds(rows(db))
}

func TestEmptiedPrefixIsFilledAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	db := s.seeded(t.TempDir())
	c := s.copying(db, s.config)
	for _, name := range s.objects() {
		s.must(s.bucket.Delete(s.ctx, name))
	}
	s.add(db, 1)
	s.must(c.Wait(s.ctx))
	s.holds(rows(db))
}

func TestPartDeletedBySomebodyElseIsUploadedAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	db := s.seeded(t.TempDir())
	expire := func() { s.must(s.bucket.Delete(s.ctx, s.manifest().Files[0].Parts[0].Name())) }
	s.must(s.copying(db, s.config).Close(s.ctx))
	expire()
	s.must(s.copying(db, s.config).Close(s.ctx))
	s.holds(rows(db))

	s.config.MaxLag, s.config.Retain = 10*time.Millisecond, 10*time.Millisecond
	s.copying(db, s.config)
	expire()
	s.eventually("the copy is whole", func() bool { return len(s.manifest().Missing(s.objects())) == 0 })
	s.holds(rows(db))
}

func TestCloseRepairsMissingPartsOrFails(t *testing.T) {
	t.Parallel()
	for _, when := range []string{"all is well", "parts are refused", "manifests are refused", "the database is closed"} {
		t.Run(when, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			dir := t.TempDir()
			db := s.seeded(dir)
			want := rows(db)
			var log strings.Builder
			s.config.Logger = slog.New(slog.NewTextHandler(&log, nil))
			c := s.copying(db, s.config)
			part := s.manifest().Files[0].Parts[0].Name()
			s.must(s.bucket.Delete(s.ctx, part))
			var listed atomic.Bool
			s.proxy.Set(func(r *http.Request) s3test.Fault {
				if r.URL.Query().Has("list-type") {
					listed.Store(true)
				}
				if listed.Load() && (when == "parts are refused" && isPart(r) || when == "manifests are refused" && isManifestPut(r)) {
					return s3test.Unavailable
				}
				return s3test.None
			})
			if when == "the database is closed" {
				s.must(db.Close())
				db = s.open(dir)
			}
			err := c.Close(s.ctx)
			if !strings.Contains(log.String(), part) {
				t.Errorf("the log does not name the missing part:\n%s", &log)
			}
			if when != "all is well" {
				s.fails(err, nil, "cannot be restored")
				if got := c.Status(); got.Lag == 0 || got.Err == nil {
					t.Fatalf("the status is %+v", got)
				}
				err = s.copying(db, s.direct).Close(s.ctx)
			}
			s.must(err)
			s.holds(want)
			s.isClean()
			if s.manifest().Lease != 0 {
				t.Fatal("the lease was not given up")
			}
		})
	}
}
