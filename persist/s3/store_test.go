package s3_test

import (
	"errors"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/s3"
	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/impl"
	"github.com/worktable/worktable/tests/operated"
	"github.com/worktable/worktable/tests/seqs"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

func TestCopyCarriesHistory(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	db, err := operated.OpenDB(t.TempDir())
	s.must(err)
	c, err := s3.Start(db, s.config)
	s.must(err)
	for age := range int16(3) {
		_, err := db.User.Upsert(operated.User{ID: 1, Age: age})
		s.must(errors.Join(err, db.Checkpoint(s.ctx), c.Wait(s.ctx)))
	}
	s.must(errors.Join(c.Close(s.ctx), db.Close()))

	dir := filepath.Join(t.TempDir(), "restored")
	s.must(s3.Restore(s.ctx, s.direct, dir))
	db, err = operated.OpenDB(dir)
	s.must(err)
	if changes := seqs.MustCollect(db.User.History(1)); len(changes) != 3 {
		t.Errorf("the restored history is %+v", changes)
	}
	s.must(db.Close())
}

func TestRestoresGiveNoRevisionAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	write := func(db *operated.DB) operated.User {
		_, err := db.User.Upsert(operated.User{ID: 1})
		s.must(err)
		user, _ := db.User.Get(1)
		return user
	}
	db, err := operated.OpenDB(t.TempDir())
	s.must(err)
	write(db)
	c, err := s3.Start(db, s.config)
	s.must(err)
	s.must(c.Close(s.ctx))
	lost := write(db)
	for range 2 {
		dir := filepath.Join(t.TempDir(), "restored")
		s.must(errors.Join(db.Close(), s3.Restore(s.ctx, s.direct, dir)))
		db, err = operated.OpenDB(dir)
		s.must(err)
		written := write(db)
		_, err = db.User.UpdateIf(lost)
		s.fails(err, wt.ErrConflict, "")
		for _, err := range db.User.All().WatchFrom(s.ctx, lost.Rev) {
			s.fails(err, wt.ErrCompacted, "was lost")
		}
		lost = written
	}
	s.must(db.Close())
}

func TestCopierOutlastsAFullDisk(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	disk := simfs.New(1)
	db := s.open("/store", impl.StoreOption(func(o *persist.Options) { o.FS = disk }))
	c := s.copying(db, s.config)
	disk.SetHook(func(call simfs.Call) error {
		if call.Op == simfs.Write {
			return syscall.ENOSPC
		}
		return nil
	})
	s.add(db, 1)
	waited := make(chan error, 1)
	go func() { waited <- c.Wait(s.ctx) }()
	s.eventually("the copier meets the fault", func() bool { return errors.Is(c.Status().Err, wt.ErrFailed) })
	disk.SetHook(nil)
	s.must(<-waited)
	s.holds(rows(db))
}
