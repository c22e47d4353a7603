package anystruct

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"
	_ "time/tzdata" // for machines without zones

	"github.com/worktable/worktable/internal/rowjson"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/runtime/impl"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func wantEqual(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf(" got %#v\nwant %#v", got, want)
	}
}

// wantError accepts any error if kind is nil.
func wantError(t *testing.T, err, kind error, phrase string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want %v with %q", err, kind, phrase)
	}
}

// acrossReopens writes, and then checks the rows as written, as read from the log, and as read from a checkpoint.
func acrossReopens(t *testing.T, write, check func(db *DB)) {
	t.Helper()
	dir := t.TempDir()
	for round := range 3 {
		db, err := OpenDB(dir)
		must(t, err)
		if round == 0 {
			write(db)
		}
		check(db)
		if round == 1 {
			must(t, db.Checkpoint(t.Context()))
		}
		must(t, errors.Join(db.Verify(t.Context()), db.Close()))
	}
}

func zone(t *testing.T, name string) *time.Location {
	t.Helper()
	location, err := time.LoadLocation(name)
	must(t, err)
	return location
}

func planOf(t *testing.T, def *impl.Def) *keyplan.Plan {
	t.Helper()
	table, err := keyplan.Parse([]byte(def.Schema))
	must(t, err)
	plan, err := keyplan.Compile(table)
	must(t, err)
	return plan
}

func encode(t *testing.T, doc Doc) string {
	t.Helper()
	var e impl.Encoder
	dbDocDef.Encode(&e, &doc)
	must(t, e.Err())
	return string(e.Bytes())
}

// exported returns a row's line of an export, after checking that importing it gives the same bytes.
func exported(t *testing.T, doc Doc) string {
	t.Helper()
	plan, row := planOf(t, &dbDocDef), encode(t, doc)
	must(t, plan.Validate(row))
	printer := plan.Printer()
	printer.Readable = rowjson.Readable
	line := printer.Line(row)
	reader := rowjson.NewReader(plan, rowjson.Options{})
	if back, err := reader.Row(line); err != nil || back != row {
		t.Errorf("%s is imported as %q, %v; want %q", line, back, err, row)
	}
	return string(line)
}

func imported(t *testing.T, line string) (doc Doc, err error) {
	t.Helper()
	reader := rowjson.NewReader(planOf(t, &dbDocDef), rowjson.Options{})
	row, err := reader.Row([]byte(line))
	if err == nil {
		dbDocDef.Decode(strings.Clone(row), &doc)
	}
	return doc, err
}

func newDoc(id int64) Doc { return Doc{ID: &id, Owner: "ann"} }
