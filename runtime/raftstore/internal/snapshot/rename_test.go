package snapshot

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/wal/errs"
)

var toArchive = []persist.Rename{{From: "Page", To: "Archive"}}

// asFormatOne is right for a snapshot without renames or times.
func asFormatOne(data []byte) []byte {
	data = bytes.Clone(data)
	data[len(magic)] = 1
	return data
}

func restoreMoved(t *testing.T, data []byte, renames []persist.Rename, allowDrop ...string) (*Moved, error) {
	db := NewMoved()
	target := targetOf(t, db)
	target.Renames, target.AllowDrop = renames, allowDrop
	return db, target.restore(data)
}

func wantRows(t *testing.T, db *Moved, err error, archived, pages int) {
	t.Helper()
	if err != nil || db.Archive.Len() != archived || db.NewPage.Len() != pages {
		t.Fatalf("got %d and %d rows, %v; want %d and %d", db.Archive.Len(), db.NewPage.Len(), err, archived, pages)
	}
}

func TestRenameBesideNewTableOfTheOldName(t *testing.T) {
	old := save(t, pages(t, "a", "b"), 0)
	for _, data := range [][]byte{old, asFormatOne(old)} {
		db, err := restoreMoved(t, data, toArchive, "Archive.Body", "Page.Title", "Page.Body")
		wantRows(t, db, err, 2, 0)
	}
}

func TestRenameOntoTableThatTheSnapshotHas(t *testing.T) {
	source := pages(t, "a", "b")
	ontoNote := append([]persist.Rename{{From: "Note", To: "Archive"}}, toArchive...)
	drops := []string{"Archive.Body", "Page.Title", "Page.Body"}
	empty := save(t, source, 0)
	for _, data := range [][]byte{empty, asFormatOne(empty)} {
		db, err := restoreMoved(t, data, ontoNote, drops...)
		wantRows(t, db, err, 2, 0)
	}
	_, err := source.Note.Insert(Note{})
	must(t, err)
	if _, err := restoreMoved(t, save(t, source, 0), ontoNote, drops...); !errors.Is(err, errs.ErrSchema) || !strings.Contains(err.Error(), `AllowDrop("Archive")`) {
		t.Fatalf("got %v", err)
	}
	db, err := restoreMoved(t, save(t, source, 0), ontoNote, append(drops, "Archive")...)
	wantRows(t, db, err, 2, 0)
}

func TestRenameIsNotMadeTwice(t *testing.T) {
	source := NewMoved()
	_, err := source.NewPage.Insert(NewPage{URL: "new"})
	must(t, err)
	view := engine.Of(source).View()
	defer view.CloseView()
	var noted bytes.Buffer
	must(t, Write(&noted, engine.Of(source), view, 0, toArchive...))
	for _, data := range [][]byte{noted.Bytes(), asFormatOne(save(t, source, 0))} {
		db, err := restoreMoved(t, data, toArchive, "Archive.URL")
		wantRows(t, db, err, 0, 1)
	}
}

// Note was renamed to Archive, and a new table took its name. That one is now renamed or dropped in its turn.
func TestRenameDoesNotCatchNewerTableThatIsNoLongerDeclared(t *testing.T) {
	first := persist.Rename{From: "Note", To: "Archive"}
	source := NewMoved()
	_, err := source.NewPage.Insert(NewPage{URL: "newer"})
	must(t, err)
	description := engine.Of(source).Tables()[1].Plan().Table // which every database of the program shares
	description.Name = "Note"
	view := engine.Of(source).View()
	defer view.CloseView()
	var noted bytes.Buffer
	err = Write(&noted, engine.Of(source), view, 0, first)
	unnoted := asFormatOne(save(t, source, 0))
	description.Name = "Page"
	must(t, err)

	for _, data := range [][]byte{noted.Bytes(), unnoted} {
		db, err := restoreMoved(t, data, []persist.Rename{first, {From: "Note", To: "Page"}}, "Archive.URL")
		wantRows(t, db, err, 0, 1)
		db, err = restoreMoved(t, data, []persist.Rename{first}, "Archive.URL", "Note")
		wantRows(t, db, err, 0, 0)
	}
	if _, err := restoreMoved(t, noted.Bytes(), []persist.Rename{first}, "Archive.URL"); !errors.Is(err, errs.ErrSchema) {
		t.Fatalf("with nothing said of the newer table, got %v", err)
	}
}
