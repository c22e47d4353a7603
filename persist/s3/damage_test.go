package s3_test

import (
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/worktable/worktable/persist/s3"
	"github.com/worktable/worktable/persist/s3/internal/s3test"
	wt "github.com/worktable/worktable/runtime"
)

// flip changes one bit of the last file that matches.
func (s *site) flip(pattern string, offset int64) {
	s.Helper()
	names, err := filepath.Glob(pattern)
	s.must(err)
	f, err := os.OpenFile(names[len(names)-1], os.O_RDWR, 0)
	s.must(err)
	b := make([]byte, 1)
	_, err = f.ReadAt(b, offset)
	s.must(err)
	_, err = f.WriteAt([]byte{b[0] ^ 1}, offset)
	s.must(errors.Join(err, f.Close()))
}

func TestDamageUnderMergedPartsSparesTheCopy(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	dir := t.TempDir()
	db := s.open(dir)
	s.add(db, 1)
	c := s.copying(db, s.config)
	s.flip(filepath.Join(dir, "*.log"), 80)
	s.add(db, 50) // enough for the first part to be merged
	s.fails(c.Wait(s.ctx), wt.ErrCorrupt, ".log")
	s.holds(rows(db))
	s.add(db, 1)
	s.fails(c.Close(s.ctx), wt.ErrCorrupt, "the store is damaged")
	s.fails(c.Status().Err, wt.ErrCorrupt, "the store is damaged")
	s.holds(rows(db))
	s.fails(s.start(db, s.config).Close(s.ctx), wt.ErrCorrupt, ".log")
	s.holds(rows(db))
}

func TestDamagedBytesAreNeverUploaded(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{".log", ".wtseg", ".wtdir", ".wtidx"} {
		s := newSite(t)
		dir := t.TempDir()
		db := s.open(dir)
		c := s.copying(db, s.config)
		s.add(db, 20)
		s.must(db.Checkpoint(s.ctx))
		s.add(db, 1)
		s.must(db.Sync())
		s.flip(filepath.Join(dir, "*"+kind), 44)
		s.proxy.Set(func(r *http.Request) s3test.Fault {
			if isPart(r) {
				t.Errorf("%s: %s was sent", kind, r.URL.Path)
			}
			return s3test.None
		})
		s.fails(c.Wait(s.ctx), wt.ErrCorrupt, kind)
		s.fails(c.Close(s.ctx), wt.ErrCorrupt, "commits 1 to 21 were not copied")
		s.holds(nil)
	}
}

func TestDamageDuringAnUploadDoesNotReachTheManifest(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	dir := t.TempDir()
	reached, open := s.gate(isPart)
	c := s.start(s.seeded(dir), s.config)
	reached()
	s.flip(filepath.Join(dir, "*.wtseg"), 46)
	open()
	s.fails(c.Close(s.ctx), wt.ErrCorrupt, ".wtseg")
	s.fails(s3.Restore(s.ctx, s.direct, t.TempDir()), fs.ErrNotExist, "holds no copy")
}
