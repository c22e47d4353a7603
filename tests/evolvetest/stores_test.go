package evolvetest

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/evolvetest/fixture"
)

const (
	storesDir = "../../testdata/stores"

	samples, words, cells = 60, 500, 40
)

var addStore = flag.String("add-store", "", "write a store of the current format to testdata/stores/`name`")

// writeFixture leaves two checkpoints, so that there are dead pages and several runs, and a log
// with an insert, an update, a delete and a commit across tables.
func writeFixture(t *testing.T, dir string) {
	with(t, fixture.OpenDB, dir, func(db *fixture.DB) {
		putSample := func(n, edition int) { must(t, errorOf(db.Sample.Upsert(fixture.NewSample(n, edition)))) }
		must(t, db.Update(func(tx *fixture.DBTx) error {
			for n := 1; n < samples; n++ {
				must(t, errorOf(tx.Sample.Insert(fixture.NewSample(n, 1))))
			}
			for n := range words - 1 {
				must(t, errorOf(tx.Word.Insert(fixture.NewWord(n))))
			}
			for n := range cells - 1 {
				must(t, errorOf(tx.Cell.Insert(fixture.NewCell(n))))
			}
			return nil
		}))
		must(t, db.Checkpoint(t.Context()))
		must(t, db.Cell.Delete(fixture.CellKey{Sheet: "pq", Row: 2}))
		must(t, db.Word.Delete(fixture.NewWord(7).Text))
		must(t, db.Checkpoint(t.Context()))

		putSample(3, 2)
		putSample(samples, 1)
		putSample(samples+1, 1)
		must(t, db.Update(func(tx *fixture.DBTx) error {
			must(t, tx.Sample.Delete(samples+1))
			must(t, tx.Sample.Delete(7))
			must(t, errorOf(tx.Word.Insert(fixture.NewWord(words-1))))
			return errorOf(tx.Cell.Insert(fixture.NewCell(cells - 1)))
		}))
	})
}

// allBut7 returns the rows that writeFixture leaves of those numbered from first up to end.
func allBut7[R any](first, end int, row func(int) R) (rows []R) {
	for n := first; n < end; n++ {
		if n != 7 {
			rows = append(rows, row(n))
		}
	}
	return rows
}

// spelled moves the fields that have several forms for one value into text.
func spelled(s fixture.Sample) (fixture.Sample, string) {
	text := s.At.Format(time.RFC3339Nano) + " " + s.Big.String()
	s.At, s.Big = time.Time{}, fixture.Sample{}.Big
	return s, text
}

func checkFixture(t *testing.T, db *fixture.DB) {
	want := allBut7(1, samples+1, func(n int) fixture.Sample { return fixture.NewSample(n, 1) })
	want[2] = fixture.NewSample(3, 2)
	got := db.Sample.All().Collect()
	equal(t, len(got), len(want))
	for i, sample := range want {
		gotRest, gotText := spelled(got[i])
		wantRest, wantText := spelled(sample)
		equal(t, gotRest, wantRest)
		equal(t, gotText, wantText)

		finds := func(q wt.Query[fixture.Sample]) {
			t.Helper()
			equal(t, q.Where(func(s fixture.Sample) bool { return s.ID == sample.ID }).Count(), 1)
		}
		finds(db.Sample.ByName().Eq(strings.Replace(sample.Name, "ä", "Ä", 1)))
		finds(db.Sample.ByRaw().Eq(sample.Raw))
		finds(db.Sample.ByUUID().Eq(sample.UUID))
		finds(db.Sample.ByAt().Eq(sample.At))
		finds(db.Sample.ByAddr().Eq(sample.Addr))
		finds(db.Sample.ByBool().Eq(sample.Bool))
		finds(db.Sample.ByInt64().Eq(sample.Int64))
		finds(db.Sample.ByFloat64().Eq(sample.Float64))
		for _, tag := range sample.Tags {
			finds(db.Sample.ByTags().Eq(tag))
		}
		if sample.Rank != nil {
			finds(db.Sample.ByRank().Eq(*sample.Rank))
			finds(db.Sample.ByCode().Eq(sample.Code))
		}
	}

	wantWords := allBut7(0, words, fixture.NewWord)
	equal(t, db.Word.All().Collect(), wantWords)
	equal(t, db.Word.ByRank().Collect(), wantWords)
	wantCells := allBut7(0, cells, fixture.NewCell)
	slices.SortStableFunc(wantCells, func(a, b fixture.Cell) int { return strings.Compare(a.Sheet, b.Sheet) })
	equal(t, db.Cell.All().Collect(), wantCells)
}

// checkStore reads a store as it is, writes to it, and reads it again from a new checkpoint.
func checkStore(t *testing.T, dir string) {
	with(t, fixture.OpenDB, dir, func(db *fixture.DB) {
		checkFixture(t, db)
		id, err := db.Sample.Insert(fixture.Sample{Name: "new", UUID: [16]byte{255}})
		must(t, err)
		equal(t, id, samples+2)
		must(t, db.Sample.Delete(id))
		must(t, db.Checkpoint(t.Context()))
		must(t, db.Compact(t.Context()))
	})
	with(t, fixture.OpenDB, dir, func(db *fixture.DB) { checkFixture(t, db) }, wt.ReadOnly())
}

func TestStoresOfEveryFormatOpen(t *testing.T) {
	if *addStore != "" {
		dir := filepath.Join(storesDir, *addStore)
		must(t, os.Mkdir(dir, 0o755)) // fails for one that exists, which is never to be replaced
		writeFixture(t, dir)
	}
	stores, err := filepath.Glob(filepath.Join(storesDir, "format*"))
	if err != nil || len(stores) == 0 {
		t.Fatalf("there is no store in %s: %v", storesDir, err)
	}
	for _, store := range stores {
		t.Run(filepath.Base(store), func(t *testing.T) {
			dir := t.TempDir()
			must(t, os.CopyFS(dir, os.DirFS(store)))
			checkStore(t, dir)
		})
	}
}

func TestFixtureCanBeWrittenAgain(t *testing.T) {
	dir := t.TempDir()
	writeFixture(t, dir)
	checkStore(t, dir)
}
