package snapshot

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/tests/fixture"
	"github.com/worktable/worktable/wal/errs"
)

var largeRows = flag.Int("large", 2, "rows of 16 MiB in TestLargestRows; 70 pass the limit of a commit")

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func save(t testing.TB, db engine.Holder, applied uint64) []byte {
	t.Helper()
	view := engine.Of(db).View()
	defer view.CloseView()
	var out bytes.Buffer
	must(t, Write(&out, engine.Of(db), view, applied))
	return out.Bytes()
}

func targetOf(t testing.TB, db engine.Holder) *Target {
	t.Helper()
	replica, err := engine.Of(db).Reserve()
	must(t, err)
	return &Target{DB: engine.Of(db), Replica: replica}
}

func (t *Target) restore(data []byte) error {
	_, err := t.Restore(bytes.NewReader(data), 0)
	return err
}

func pages(t testing.TB, titles ...string) *Old {
	db := NewOld()
	for _, title := range titles {
		_, err := db.Page.Insert(Page{Title: title})
		must(t, err)
	}
	return db
}

// randomItems has few keys, so that from one state to the next unique ones change hands.
func randomItems(t *testing.T, random *rand.Rand) *fixture.DB {
	db := fixture.NewDB()
	for range random.IntN(60) {
		item := fixture.CongeeItem{
			ID: random.Uint32N(30), Code: uint16(random.IntN(30)), Name: fmt.Sprint(random.IntN(30)), Group: int8(random.IntN(3)),
			Tags: []int16{int16(random.IntN(4))}, Serials: []uint16{uint16(random.IntN(60)), uint16(random.IntN(60))},
		}
		_, congee := db.CongeeItem.Upsert(item)
		_, arctic := db.ArcticItem.Upsert(fixture.ArcticItem(item))
		_, btree := db.BTreeItem.Upsert(fixture.BTreeItem(item))
		if err := errors.Join(congee, arctic, btree); !errors.Is(err, errs.ErrDuplicate) {
			must(t, err)
		}
	}
	_, err := db.ArcticItem.ByID().Gt(25).Delete()
	must(t, err)
	return db
}

func TestRestoreReplacesAnyStateAtOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	var states [][]byte
	for range 60 {
		states = append(states, save(t, randomItems(t, random), 0))
	}
	db := fixture.NewDB()
	target := targetOf(t, db)
	must(t, target.restore(states[0]))

	restored := make(chan error, 1)
	go func() {
		var err error
		for _, state := range states {
			err = errors.Join(err, target.restore(state), db.Verify(t.Context()))
			var again bytes.Buffer
			view := target.DB.View()
			if err = errors.Join(err, Write(&again, target.DB, view, 0)); !bytes.Equal(again.Bytes(), state) {
				err = errors.Join(err, errors.New("the restored state is another"))
			}
			view.CloseView()
		}
		restored <- err
	}()
	for len(restored) == 0 {
		if seen := save(t, db, 0); !slices.ContainsFunc(states, func(state []byte) bool { return bytes.Equal(state, seen) }) {
			t.Error("a reader saw a state between two snapshots")
			break
		}
	}
	must(t, <-restored)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestWritesGoOnBesideSnapshot(t *testing.T) {
	db := NewOld()
	for range 2000 {
		_, err := db.Page.Insert(Page{Body: make([]byte, 1000)})
		must(t, err)
	}
	want, view := save(t, db, 1), engine.Of(db).View()
	defer view.CloseView()
	var got bytes.Buffer
	next := uint32(2000)
	must(t, Write(writerFunc(func(p []byte) (int, error) {
		_, err := db.Note.Insert(Note{})
		must(t, errors.Join(err, db.Page.Delete(next), db.Page.Update(Page{ID: next - 100})))
		next--
		return got.Write(p)
	}), engine.Of(db), view, 1))
	if frames := 2000 - next; frames < 8 || !bytes.Equal(got.Bytes(), want) {
		t.Fatalf("in %d writes, the snapshot did not keep to its view", frames)
	}
}

func TestDamageChangesNothing(t *testing.T) {
	source := pages(t, "a", "b", "c")
	_, err := source.Note.Insert(Note{})
	must(t, err)
	data, before := save(t, source, 0), save(t, pages(t, "x"), 0)
	db := NewOld()
	target := targetOf(t, db)
	must(t, target.restore(before))
	refuses := func(damaged []byte, want error) {
		t.Helper()
		if err := target.restore(damaged); !errors.Is(err, want) {
			t.Fatalf("got %v, want %v", err, want)
		}
	}
	for i := range data {
		refuses(data[:i], errs.ErrCorrupt)
		flipped := slices.Clone(data)
		flipped[i] ^= 0x10
		if i >= len(magic) && i < len(magic)+4 {
			refuses(flipped, errs.ErrSchema)
		} else {
			refuses(flipped, errs.ErrCorrupt)
		}
	}
	refuses(append(data, 0), errs.ErrCorrupt)
	must(t, db.Verify(t.Context()))
	if !bytes.Equal(save(t, db, 0), before) {
		t.Fatal("a refused snapshot changed the database")
	}
}

func TestLateSnapshotDoesNotSetTheStateBack(t *testing.T) {
	db := NewOld()
	target := targetOf(t, db)
	must(t, target.restore(save(t, pages(t, "a", "b"), 9)))
	applied, err := target.Restore(bytes.NewReader(save(t, pages(t, "a"), 8)), 9)
	if err != nil || applied != 9 || db.Page.Len() != 2 {
		t.Fatalf("got %d rows at %d, %v", db.Page.Len(), applied, err)
	}
}

func TestChangedKeys(t *testing.T) {
	distinct, alike := save(t, pages(t, "b", "a"), 0), save(t, pages(t, "a", "a"), 0)
	rekeyed := NewRekeyed()
	byTitle := targetOf(t, rekeyed)
	must(t, byTitle.restore(distinct))
	for text, err := range map[string]error{
		`index Title: duplicate key "a"`:      byTitle.restore(alike),
		"do not fit table Page":               targetOf(t, NewStricter()).restore(alike),
		"version 1 in the snapshot and 2 in ": targetOf(t, NewRaised()).restore(distinct),
		"has no revision in the snapshot":     targetOf(t, NewRevised()).restore(distinct),
	} {
		if !errors.Is(err, errs.ErrSchema) || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want ErrSchema with %s", err, text)
		}
	}
	if got := fmt.Sprint(rekeyed.PageByTitle.All().Collect()); got != "[{2 a []} {1 b []}]" {
		t.Fatalf("got %s", got)
	}
}

func TestTableThatSnapshotLacksIsEmptied(t *testing.T) {
	source, db := pages(t, "a"), NewOld()
	_, err := source.Note.Insert(Note{})
	target := targetOf(t, db)
	must(t, errors.Join(err, target.restore(save(t, source, 0)), target.restore(save(t, NewStricter(), 0))))
	if !bytes.Equal(save(t, db, 0), save(t, NewOld(), 0)) {
		t.Fatal("rows or counters are left")
	}
}

func TestLargestRows(t *testing.T) {
	body := make([]byte, schema.MaxRow-16)
	_, err := rand.NewChaCha8([32]byte{}).Read(body)
	must(t, err)
	source, db := NewOld(), NewOld()
	for range *largeRows {
		_, small := source.Page.Insert(Page{Body: body[:frameTarget-100]})
		_, large := source.Page.Insert(Page{Body: body})
		must(t, errors.Join(small, large))
	}
	view := engine.Of(source).View()
	defer view.CloseView()
	in, out := io.Pipe()
	go func() { out.CloseWithError(Write(out, engine.Of(source), view, 1)) }()
	_, err = targetOf(t, db).Restore(in, 0)
	must(t, err)
	if last, _ := db.Page.All().Desc().First(); db.Page.Len() != 2**largeRows || !bytes.Equal(last.Body, body) {
		t.Fatalf("got %d rows, the last with %d bytes", db.Page.Len(), len(last.Body))
	}
}

// FuzzFrames gives the reader contents that have the right checksums.
func FuzzFrames(f *testing.F) {
	r, err := newFrameReader(bytes.NewReader(save(f, pages(f, "a", "b"), 0)))
	must(f, err)
	defer r.zstd.Close()
	head, err := r.next()
	head = slices.Clone(head)
	rows, rowsErr := r.next()
	must(f, errors.Join(err, rowsErr))
	f.Add(head, rows)
	f.Add(head, rows[1:])
	f.Add([]byte(`{"tables":[{"rows":1}]}`), rows)
	f.Fuzz(func(t *testing.T, head, rows []byte) {
		var data bytes.Buffer
		w, err := newFrameWriter(&data)
		must(t, errors.Join(err, w.write(head), w.write(rows)))
		db := NewOld()
		err = targetOf(t, db).restore(data.Bytes())
		if err != nil && (db.Page.Len() != 0 || !errors.Is(err, errs.ErrCorrupt) && !errors.Is(err, errs.ErrSchema)) {
			t.Fatalf("%v, with %d rows", err, db.Page.Len())
		}
		must(t, db.Verify(t.Context()))
	})
}
