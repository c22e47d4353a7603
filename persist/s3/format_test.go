package s3_test

import (
	"fmt"
	"io/fs"
	"os"
	"testing"
)

func formatOneNotes() (notes []Note) {
	for n := range uint64(40) {
		notes = append(notes, Note{ID: n + 1, Tag: fmt.Sprint("tag", n%3), Body: fmt.Sprint("note ", n)})
	}
	return notes
}

// testdata/format1 has the objects that the first release uploaded for a store with a checkpoint and
// a log. It is never made again.
func TestCopyOfFormatOneRestoresAndGoesOn(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	objects := os.DirFS("testdata/format1")
	s.must(fs.WalkDir(objects, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(objects, name)
		s.must(err)
		return s.bucket.Put(s.ctx, name, data)
	}))
	s.holds(formatOneNotes())

	db := s.restored()
	s.add(db, 3)
	s.must(s.copying(db, s.config).Close(s.ctx))
	s.holds(rows(db))
	s.isClean()
}
