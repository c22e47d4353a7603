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

	"github.com/worktable/worktable/persist"
	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/operated"
	"github.com/worktable/worktable/tests/seqs"
	"github.com/worktable/worktable/wal/errs"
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
			result, err := Job{Dir: dir, Inputs: []Input{{Table: "Post", Text: input}}, Upsert: true, commitBytes: commitBytes}.Run(t.Context())
			must(t, err)
			got, next := posts(t, dir)
			if result[0] != test.result || !reflect.DeepEqual(got, test.want) || next != got[len(got)-1].ID+1 {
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
	check := func(ctx context.Context, job Job, text io.Reader, cause error) {
		t.Helper()
		job.Dir, job.Inputs = dir, []Input{{Table: "Post", Text: text}}
		if _, err := job.Run(ctx); !errors.Is(err, cause) {
			t.Errorf("got %v, want %v", err, cause)
		}
		if got, _ := posts(t, dir); !reflect.DeepEqual(got, want) {
			t.Fatalf("the table has %d rows", len(got))
		}
	}
	check(t.Context(), Job{}, io.MultiReader(strings.NewReader(lines.String()+`{"Sl`), iotest.ErrReader(io.ErrClosedPipe)), io.ErrClosedPipe)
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
		check(ctx, Job{Progress: progress, commitBytes: cut.commitBytes}, strings.NewReader(lines.String()), context.Canceled)
		cancel()
	}
}

func TestLargeImportsKeepRevisionsRisingAndHistoryWhole(t *testing.T) {
	dir := t.TempDir()
	run := func(input string, check func(db *operated.DB)) {
		_, err := Job{Dir: dir, Inputs: []Input{{Table: "User", Text: strings.NewReader(input)}}, Upsert: true, commitBytes: 1}.Run(t.Context())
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
		got = append(got, db.User.Revision())
		if !reflect.DeepEqual(got, want) {
			t.Errorf("the revisions are %v, want %v", got, want)
		}
	}
	db, err := operated.OpenDB(dir)
	must(t, err)
	must(t, db.Close())
	watch := func(db *operated.DB, from uint64) (changes []string, err error) {
		for c, err := range db.User.All().WatchFrom(t.Context(), from) {
			if err != nil || c.Kind == wt.Synced {
				return changes, err
			}
			changes = append(changes, fmt.Sprintf("%d %s>%s", c.Revision, c.Old.Email, c.New.Email))
		}
		return changes, nil
	}
	run(`{"Email":"a","Rev":7}`, func(db *operated.DB) {
		has(db, 7, 7)
		if _, err := watch(db, 0); !errors.Is(err, wt.ErrCompacted) {
			t.Errorf("a watch from before rows that kept their revisions gives %v", err)
		}
	})
	run(`{"Email":"b","Rev":3}`, func(db *operated.DB) {
		has(db, 7, 8, 8)
		must(t, db.User.Update(operated.User{ID: 1, Email: "changed"}))
	})
	run(`{"Email":"c"}`+"\n"+`{"ID":2,"Email":"changed"}`+"\n"+`{"ID":1,"Email":"b"}`, func(db *operated.DB) {
		has(db, 10, 10, 10, 10)
		must(t, db.User.Delete(3))
		must(t, db.Checkpoint(t.Context()))
		want := []string{"8 >b", "9 a>changed", "10 >c", "10 b>changed", "10 changed>b", "11 c>"}
		if got, err := watch(db, 7); err != nil || !slices.Equal(got, want) {
			t.Errorf("the history is %q, %v; want %q", got, err, want)
		}
		if got := seqs.MustCollect(db.User.History(2)); len(got) != 2 || got[1].Old.Rev != 8 || got[1].New.Rev != 10 {
			t.Errorf("the history of a row is %+v", got)
		}
	})
}

func TestRowsWithHistoryTradeKeysInOneRevision(t *testing.T) {
	dir := t.TempDir()
	db, err := operated.OpenDB(dir)
	must(t, err)
	_, err = db.User.InsertMany([]operated.User{{Email: "a"}, {Email: "b"}})
	must(t, errors.Join(err, db.Close()))
	input := strings.NewReader(`{"ID":1,"Email":"b"}` + "\n" + `{"ID":2,"Email":"a"}`)
	_, err = Job{Dir: dir, Inputs: []Input{{Table: "User", Text: input}}, Upsert: true}.Run(t.Context())
	must(t, err)
	db, err = operated.OpenDB(dir)
	must(t, err)
	if got := seqs.MustCollect(db.User.History(2)); len(got) != 2 || got[1].New.Email != "a" || db.User.Revision() != 2 {
		t.Errorf("at revision %d the history is %+v", db.User.Revision(), got)
	}
	must(t, errors.Join(db.Verify(t.Context()), db.Close()))
}

func TestImportLeavesTheReferencesToItsTableInForce(t *testing.T) {
	for _, commitBytes := range []int64{defaultCommitBytes, 1} {
		dir := newStore(t)
		run := func(table, line string) error {
			_, err := Job{Dir: dir, Inputs: []Input{{Table: table, Text: strings.NewReader(line)}}, commitBytes: commitBytes}.Run(t.Context())
			return err
		}
		must(t, errors.Join(run("User", `{"ID":7}`), run("Post", `{"Slug":"x","Author":7}`)))
		if err := run("Post", `{"Slug":"y","Author":8}`); !errors.Is(err, errs.ErrReference) {
			t.Errorf("with commits of %d bytes, an orphan gives %v", commitBytes, err)
		}
	}
}

func TestImportOfTwoTablesThatIsCutShortLeavesNoRowInEither(t *testing.T) {
	dir := newStore(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	inputs := []Input{
		{Table: "User", Format: CSV, Text: strings.NewReader("id\n7")},
		{Table: "Post", Text: strings.NewReader(strings.Repeat(`{"Author":7}`, 2*rowsPerReport))},
	}
	progress := func(p persist.Progress) {
		if p.Task == "write" && p.Table == "Post" {
			cancel()
		}
	}
	if _, err := (Job{Dir: dir, Inputs: inputs, Progress: progress}).Run(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	db, err := operated.OpenDB(dir)
	must(t, err)
	if db.User.Len() != 0 || db.Post.Len() != 3 {
		t.Errorf("there are %d users and %d posts", db.User.Len(), db.Post.Len())
	}
	must(t, errors.Join(db.Verify(t.Context()), db.Close()))
}
