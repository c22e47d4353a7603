package s3_test

import (
	"bytes"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/worktable/worktable/internal/importer"
	"github.com/worktable/worktable/persist/s3"
	"github.com/worktable/worktable/persist/s3/internal/layout"
	"github.com/worktable/worktable/persist/s3/internal/s3test"
	wt "github.com/worktable/worktable/runtime"
)

// isTurnedAway requires that a database's copier stops with a conflict, having only read.
func (s *site) isTurnedAway(db *DB, why string) {
	s.Helper()
	proxy := s3test.NewProxy(s, s.direct.Endpoint)
	proxy.Set(func(r *http.Request) s3test.Fault {
		if r.Method != http.MethodGet {
			s.Errorf("the second writer sent %s %s", r.Method, r.URL.Path)
		}
		return s3test.None
	})
	config := s.direct
	config.Endpoint, config.Retain = proxy.URL, time.Millisecond
	c := s.start(db, config)
	s.fails(c.Wait(s.ctx), s3.ErrConflict, why)
	s.fails(c.Close(s.ctx), s3.ErrConflict, why)
	s.add(db, 1)
}

// sendsNoPart makes it an error to upload a part through the proxy, but for so many new bytes in all.
func (s *site) sendsNoPart(newBytes int64) {
	var sent atomic.Int64
	s.proxy.Set(func(r *http.Request) s3test.Fault {
		size, err := strconv.ParseInt(r.Header.Get("X-Amz-Decoded-Content-Length"), 10, 64)
		if err != nil {
			size = r.ContentLength
		}
		if r.Method == http.MethodPut && isPart(r) && sent.Add(size) > newBytes {
			s.Errorf("%s was uploaded again", r.URL.Path)
		}
		return s3test.None
	})
}

func TestRestartAndRestoreTakeOverWithoutUploadingAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	dir := t.TempDir()
	db := s.seeded(dir)
	c := s.copying(db, s.config)
	s.proxy.Set(s3test.Always(s3test.Unavailable))
	kill(c) // its lease stands
	s.must(db.Close())

	db = s.open(dir)
	s.sendsNoPart(0)
	s.must(s.copying(db, s.config).Close(s.ctx))
	for range 2 {
		db = s.restored()
		s.sendsNoPart(33 + 40) // a restore seals the log, and starts a file of its own
		c = s.copying(db, s.config)
		s.proxy.Set(nil)
		s.add(db, 2)
		s.must(db.Checkpoint(s.ctx))
		s.must(c.Close(s.ctx))
		s.holds(rows(db))
		s.isClean()
	}
}

func TestStoreThatRanWithoutItsCopierCatchesUp(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	db := s.seeded(t.TempDir())
	s.must(s.copying(db, s.config).Close(s.ctx))
	for range 3 {
		s.add(db, 5)
		s.must(errors.Join(db.Checkpoint(s.ctx), db.Compact(s.ctx)))
	}
	s.must(s.copying(db, s.config).Close(s.ctx))
	s.holds(rows(db))
	s.isClean()
}

func TestUnrelatedOrEmptyStoreLeavesACopyAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	db := s.seeded(t.TempDir())
	s.must(s.copying(db, s.config).Close(s.ctx))
	s.isTurnedAway(s.seeded(t.TempDir()), "another store")
	s.isTurnedAway(s.open(t.TempDir()), "another store")
}

func TestRestoredStoreThatDivergedIsTurnedAway(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	first := s.seeded(t.TempDir())
	c := s.copying(first, s.config)
	second := s.restored()
	s.add(second, 10)
	s.add(first, 1)
	s.must(c.Close(s.ctx))
	s.isTurnedAway(second, "commits up to 26, and this store was restored at commit 25")
	s.holds(rows(first))
}

func TestStoreFromBeforeALargeImportIsTurnedAway(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	dir := t.TempDir()
	first := s.seeded(dir)
	s.must(errors.Join(s.copying(first, s.config).Close(s.ctx), first.Close()))
	second := s.restored()

	line := `{"Body":"` + strings.Repeat("x", 1<<20) + "\"}\n"
	_, err := importer.Job{Dir: dir, Inputs: []importer.Input{{Table: "Note", Text: strings.NewReader(strings.Repeat(line, 9))}}}.Run(s.ctx)
	s.must(err)
	first = s.open(dir)
	s.must(s.copying(first, s.config).Close(s.ctx))
	s.isTurnedAway(second, "commits up to 26, and this store was restored at commit 25")
	s.holds(rows(first))
}

func TestRestoredStoreDoesNotOustAQuietWriter(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	first := s.seeded(t.TempDir())
	s.config.Lease = 4 * time.Second
	c := s.copying(first, s.config)
	second := s.restored()
	s.add(second, 1)
	s.isTurnedAway(second, "still at work")
	s.add(first, 1)
	s.must(c.Wait(s.ctx))
	s.holds(rows(first))
}

func TestRestoredStoreTakesOverFromASilentWriter(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	first := s.seeded(t.TempDir())
	s.config.Lease, s.config.Retain = 300*time.Millisecond, time.Millisecond
	old := s.copying(first, s.config)
	s.proxy.Set(s3test.Always(s3test.Unavailable))
	s.eventually("the first writer is cut off", func() bool { return old.Status().Err != nil })

	second := s.restored()
	s.add(second, 3)
	began := time.Now()
	s.copying(second, s.direct)
	if waited := time.Since(began); waited < s.config.Lease {
		t.Fatalf("took over after %v", waited)
	}

	objects := s.objects()
	s.add(first, 5)
	s.must(first.Checkpoint(s.ctx))
	s.proxy.Set(nil)
	s.fails(old.Wait(s.ctx), s3.ErrConflict, "taken it over")
	s.fails(old.Close(s.ctx), s3.ErrConflict, "")
	s.isTurnedAway(first, "another store")
	if got := s.objects(); !slices.Equal(got, objects) {
		t.Fatalf("the former writer changed the objects from %q to %q", objects, got)
	}
	s.holds(rows(second))
}

// The loser has seen the prefix free, or its own to take, and is about to write when the winner does.
func TestConditionalPutDecidesARace(t *testing.T) {
	t.Parallel()
	for _, race := range []string{"for an empty prefix", "for a takeover"} {
		t.Run(race, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			winner, loser := s.seeded(t.TempDir()), s.seeded(t.TempDir())
			if race == "for a takeover" {
				s.must(s.copying(winner, s.direct).Close(s.ctx))
				winner, loser = s.restored(), s.restored()
				s.add(winner, 1)
				s.add(loser, 2)
			}
			reached, open := s.gate(isManifestPut)
			late := s.start(loser, s.config)
			reached()
			c := s.copying(winner, s.direct)
			manifest := s.get(layout.ManifestName)
			open()
			s.fails(late.Close(s.ctx), s3.ErrConflict, "")
			if !bytes.Equal(s.get(layout.ManifestName), manifest) {
				t.Fatal("the loser replaced the manifest")
			}
			s.must(c.Close(s.ctx))
			s.holds(rows(winner))
			s.isClean()
		})
	}
}

func TestStaleDirectoryDoesNotReplaceANewerCopy(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	dir := t.TempDir()
	s.must(s.seeded(dir).Close())
	stale := s.duplicate(dir)
	db := s.open(dir)
	s.add(db, 2)
	s.must(s.copying(db, s.config).Close(s.ctx))

	behind := s.open(s.duplicate(stale))
	s.isTurnedAway(behind, "commits up to 27, and this store only up to 25")
	s.add(behind, 10)
	s.isTurnedAway(behind, "duplicated or rolled back")

	s.must(db.Checkpoint(s.ctx))
	s.must(s.copying(db, s.config).Close(s.ctx))
	s.isTurnedAway(behind, "newer checkpoint")
	s.must(behind.Checkpoint(s.ctx))
	s.isTurnedAway(behind, "duplicated or rolled back")
	s.holds(rows(db))
}

func TestReplaceOustsAWriterWhoseCleanUpThenDoesNoHarm(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	first, second := s.seeded(t.TempDir()), s.seeded(t.TempDir())
	old := s.copying(first, s.config)
	s.must(first.Checkpoint(s.ctx))
	reached, open := s.gate(func(r *http.Request) bool { return r.URL.Query().Has("list-type") })
	closed := make(chan error)
	go func() { closed <- old.Close(s.ctx) }()
	reached()

	// Emptying the prefix starts the serials again, below those of the clean-up that is held.
	for _, name := range s.objects() {
		s.must(s.bucket.Delete(s.ctx, name))
	}
	ousted := s.copying(second, s.direct)
	open()
	s.must(<-closed)
	s.holds(rows(second))

	replacing := s.direct
	replacing.Replace = true
	c := s.copying(first, replacing)
	s.add(second, 1)
	s.fails(ousted.Wait(s.ctx), s3.ErrConflict, "taken it over")
	s.must(c.Close(s.ctx))
	s.holds(rows(first))
	s.isClean()
}

func TestObjectThatIsNoManifestIsOnlyReplacedOnRequest(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const text = `{"someone": "else's"}`
	s.must(s.bucket.Put(s.ctx, layout.ManifestName, []byte(text)))
	db := s.seeded(t.TempDir())
	s.fails(s.start(db, s.config).Wait(s.ctx), wt.ErrCorrupt, "is not the manifest of a copy")
	if got := s.get(layout.ManifestName); string(got) != text {
		t.Fatalf("the object became %s", got)
	}
	s.config.Replace = true
	s.copying(db, s.config)
	s.holds(rows(db))
}

func TestSecondStartLeavesTheRunningCopierAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	db := s.seeded(t.TempDir())
	c := s.copying(db, s.config)
	alias := s.direct
	alias.Prefix, alias.Replace = "/"+alias.Prefix+"/", true
	for _, config := range []s3.Config{s.config, alias} {
		_, err := s3.Start(db, config)
		s.fails(err, s3.ErrConflict, "already has a copier")
	}
	elsewhere := s.direct
	elsewhere.Prefix += "-other"
	s.copying(db, elsewhere)
	s.add(db, 1)
	s.must(c.Close(s.ctx))
	s.holds(rows(db))
	s.copying(db, s.config)
}

func TestDuplicatedDirectoryDoesNotOustTheWriter(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	dir := t.TempDir()
	first := s.seeded(dir)
	s.config.Lease = 2 * time.Second
	c := s.copying(first, s.config)
	s.isTurnedAway(s.open(s.duplicate(dir)), "still at work")
	s.add(first, 1)
	s.must(c.Wait(s.ctx))
	s.holds(rows(first))
}

// A clone of the whole disk has the same files, but a stamp that the writer has left behind.
func TestDirectoryWithAnOldStampDoesNotOustTheWriter(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	dir := t.TempDir()
	db := s.seeded(dir)
	c := s.copying(db, s.config)
	stamps, err := filepath.Glob(filepath.Join(dir, "*.lease"))
	s.must(err)
	old, err := os.ReadFile(stamps[0])
	s.add(db, 1)
	s.must(errors.Join(err, c.Wait(s.ctx)))
	kill(c)
	s.must(os.WriteFile(stamps[0], old, 0o600))
	c = s.start(db, s.config)
	s.eventually("it waits", func() bool { return c.Status().Err != nil })
	s.fails(c.Status().Err, nil, "to see that its former writer has stopped")
}

func TestStandbyDoesNotOustAWriterDuringASlowUpload(t *testing.T) {
	t.Parallel()
	for _, upload := range []string{"the first", "a later one"} {
		t.Run(upload, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			first, standby := s.seeded(t.TempDir()), s.seeded(t.TempDir())
			if upload == "a later one" {
				s.must(s.copying(first, s.direct).Close(s.ctx))
				standby = s.restored()
				s.add(first, 1)
			}
			s.config.Lease = 2 * time.Second
			reached, open := s.gate(isPart)
			c := s.start(first, s.config)
			reached()
			s.isTurnedAway(standby, "still at work")
			open()
			s.must(c.Close(s.ctx))
			s.holds(rows(first))
			s.isClean()
		})
	}
}
