package s3_test

import (
	"fmt"
	"io/fs"
	"os"
	"testing"
)

func releasedNotes() (notes []Note) {
	for n := range uint64(40) {
		notes = append(notes, Note{ID: n + 1, Tag: fmt.Sprint("tag", n%3), Body: fmt.Sprint("note ", n)})
	}
	return notes
}

// Each folder of testdata has the objects that a release uploaded for a store with a checkpoint and
// a log. They are never made again.
func TestReleasedCopiesRestoreAndGoOn(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"format1", "format2"} {
		t.Run(format, func(t *testing.T) { restoreAndGoOn(newSite(t), os.DirFS("testdata/"+format)) })
	}
}

func restoreAndGoOn(s *site, objects fs.FS) {
	s.must(fs.WalkDir(objects, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(objects, name)
		s.must(err)
		return s.bucket.Put(s.ctx, name, data)
	}))
	s.holds(releasedNotes())

	db := s.restored()
	s.add(db, 3)
	s.must(s.copying(db, s.config).Close(s.ctx))
	s.holds(rows(db))
	s.isClean()
}
