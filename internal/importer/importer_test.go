package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/worktable/worktable/internal/tabletest/operated"
	"github.com/worktable/worktable/persist"
	wt "github.com/worktable/worktable/runtime"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newStore has the posts 1 to 3, and once had a 4.
func newStore(t *testing.T) string {
	dir := t.TempDir()
	db, err := operated.OpenDB(dir)
	must(t, err)
	_, err = db.Post.InsertMany([]operated.Post{{Slug: "a"}, {Slug: "b"}, {Slug: "c"}, {}})
	must(t, errors.Join(err, db.Post.Delete(4), db.Close()))
	return dir
}

// posts also returns the key that the next row gets.
func posts(t *testing.T, dir string) (rows []operated.Post, next int32) {
	db, err := operated.OpenDB(dir)
	must(t, err)
	rows = db.Post.All().Collect()
	next, err = db.Post.Insert(operated.Post{})
	must(t, errors.Join(err, db.Post.Delete(next), db.Verify(t.Context()), db.Close()))
	return rows, next
}

func TestCommitAndRewriteGiveTheSameTable(t *testing.T) {
	a, b, c := operated.Post{ID: 1, Slug: "a"}, operated.Post{ID: 2, Slug: "b"}, operated.Post{ID: 3, Slug: "c"}
	for name, test := range map[string]struct {
		input  string
		result Result
		want   []operated.Post
	}{
		"a deleted key is not given again": {`{}`, Result{1, 0}, []operated.Post{a, b, c, {ID: 5}}},
		"automatic keys follow explicit ones": {
			`{"Slug":"x"} {"ID":9}`, Result{2, 0}, []operated.Post{a, b, c, {ID: 9}, {ID: 10, Slug: "x"}},
		},
		"references go forwards and in circles": {
			`{"ID":6,"Parent":7} {"ID":7,"Parent":6}`, Result{2, 0},
			[]operated.Post{a, b, c, {ID: 6, Parent: new(int32(7))}, {ID: 7, Parent: new(int32(6))}},
		},
		"the last line wins": {
			`{"ID":2,"Slug":"a"} {"ID":5} {"ID":2,"Tags":["t"]}`, Result{1, 1}, []operated.Post{a, {ID: 2, Tags: []string{"t"}}, c, {ID: 5}},
		},
		"rows trade keys": {
			`{"ID":1,"Slug":"b"} {"ID":2,"Slug":"a"} {"ID":5}`, Result{1, 2}, []operated.Post{{ID: 1, Slug: "b"}, {ID: 2, Slug: "a"}, c, {ID: 5}},
		},
	} {
		for _, commitBytes := range []int64{defaultCommitBytes, 1} {
			dir := newStore(t)
			input := strings.NewReader(strings.ReplaceAll(test.input, " ", "\n"))
			result, err := Job{Dir: dir, Table: "Post", Input: input, Upsert: true, commitBytes: commitBytes}.Run(t.Context())
			must(t, err)
			got, next := posts(t, dir)
			if result != test.result || !reflect.DeepEqual(got, test.want) || next != got[len(got)-1].ID+1 {
				t.Errorf("%s, with commits of %d bytes: got %+v, %+v and the next key %d", name, commitBytes, result, got, next)
			}
		}
	}
}

func TestImportThatIsCutShortLeavesNoRow(t *testing.T) {
	var lines strings.Builder
	for n := range 3 * rowsPerReport {
		fmt.Fprintf(&lines, `{"Slug":"slug %d"}`+"\n", n)
	}
	dir := newStore(t)
	want, _ := posts(t, dir)
	check := func(ctx context.Context, job Job, cause error) {
		t.Helper()
		job.Dir, job.Table = dir, "Post"
		if _, err := job.Run(ctx); !errors.Is(err, cause) {
			t.Errorf("got %v, want %v", err, cause)
		}
		if got, _ := posts(t, dir); !reflect.DeepEqual(got, want) {
			t.Fatalf("the table has %d rows", len(got))
		}
	}
	check(t.Context(), Job{Input: io.MultiReader(strings.NewReader(lines.String()+`{"Sl`), iotest.ErrReader(io.ErrClosedPipe))}, io.ErrClosedPipe)
	for _, cut := range []struct {
		task        string
		commitBytes int64
	}{{"read", 0}, {"check", 0}, {"write", 0}, {"write", 1}, {"index", 1}} {
		ctx, cancel := context.WithCancel(t.Context())
		progress := func(p persist.Progress) {
			if p.Task == cut.task {
				cancel()
			}
		}
		check(ctx, Job{Input: strings.NewReader(lines.String()), Progress: progress, commitBytes: cut.commitBytes}, context.Canceled)
		cancel()
	}
}

func TestLargeImportsKeepRevisionsRisingAndHistoryWhole(t *testing.T) {
	dir := t.TempDir()
	run := func(input string, check func(db *operated.DB)) {
		_, err := Job{Dir: dir, Table: "User", Input: strings.NewReader(input), commitBytes: 1}.Run(t.Context())
		must(t, err)
		db, err := operated.OpenDB(dir)
		must(t, err)
		check(db)
		must(t, errors.Join(db.Verify(t.Context()), db.Close()))
	}
	// The rows and the table must have these revisions, in that order.
	has := func(db *operated.DB, want ...uint64) {
		t.Helper()
		var got []uint64
		for user := range db.User.All().Rows() {
			got = append(got, user.Rev)
		}
		if got = append(got, db.User.Revision()); !reflect.DeepEqual(got, want) {
			t.Errorf("the revisions are %v, want %v", got, want)
		}
	}
	db, err := operated.OpenDB(dir)
	must(t, err)
	must(t, db.Close())
	run(`{"Email":"a","Rev":7}`, func(db *operated.DB) { has(db, 7, 7) })
	run(`{"Email":"b","Rev":3}`, func(db *operated.DB) {
		has(db, 7, 8, 8)
		for _, err := range db.User.All().WatchFrom(t.Context(), 7) {
			if !errors.Is(err, wt.ErrCompacted) {
				t.Errorf("a watch from before the import gives %v", err)
			}
			break
		}
		must(t, db.User.Update(operated.User{ID: 1, Email: "changed"}))
	})
	run(`{"Email":"c"}`, func(db *operated.DB) {
		has(db, 9, 8, 10, 10)
		if changed, added := slices.Collect(db.User.History(1)), slices.Collect(db.User.History(3)); len(changed) != 1 || len(added) != 1 {
			t.Errorf("the histories are %+v and %+v", changed, added)
		}
	})
}
