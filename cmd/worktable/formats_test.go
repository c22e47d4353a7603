package main

import (
	"database/sql"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"math"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/worktable/worktable/internal/browse"
	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/inspect"
	"github.com/worktable/worktable/tests/imported"
	"github.com/worktable/worktable/tests/operated"
)

// club runs work as the program of a store, which it makes if dir is "", and verifies what it leaves.
func club(t *testing.T, dir string, work func(db *imported.DB)) string {
	t.Helper()
	if dir == "" {
		dir = t.TempDir()
	}
	db, err := imported.OpenDB(dir)
	must(t, err)
	work(db)
	must(t, errors.Join(db.Verify(t.Context()), db.Close()))
	return dir
}

func emptyClub(t *testing.T) string { return club(t, "", func(*imported.DB) {}) }

func file(t *testing.T, name, text string) string {
	name = filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(name, []byte(text), 0o600))
	return name
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func only[T any](_ T, err error) error { return err }

func people() []imported.Person {
	return []imported.Person{
		{
			ID: 1, FirstName: "Ada, \"the\"\r\nCountess", Active: true, Balance: 1.234, Visits: -7, Born: time.Date(1815, 12, 10, 1, 2, 3, 0, time.UTC),
			Nickname: new(""), Phone: sql.NullString{String: "+44 20", Valid: true}, Tags: []string{"a", "b"}, Photo: []byte{0xfb, 0},
			Home: &imported.Address{City: "London", Zip: "007"},
		},
		{ID: 2, FirstName: " Zoë ", Balance: 2.5e21, Phone: sql.NullString{Valid: true}},
		{ID: 3},
	}
}

func TestWhatEncodingJSONWritesIsImported(t *testing.T) {
	array, errArray := json.Marshal(people())
	indented, errIndented := json.MarshalIndent(people(), "", "\t")
	must(t, errors.Join(errArray, errIndented))
	var lines, objects strings.Builder
	for _, p := range people() {
		encoder := json.NewEncoder(&objects)
		encoder.SetIndent("", "  ")
		must(t, errors.Join(encoder.Encode(p), json.NewEncoder(&lines).Encode(p)))
	}
	for _, input := range []string{string(array), string(indented), lines.String(), objects.String()} {
		dir := emptyClub(t)
		worktable(t, exitOK, input, "import", dir, "Person", "-")
		club(t, dir, func(db *imported.DB) { same(t, db.Person.All().Collect(), people()) })
	}
	dir := emptyClub(t)
	says(t, worktable(t, exitFailed, string(array[:len(array)-1]), "import", dir, "Person", "-").err, "ends inside an array")
	says(t, worktable(t, exitFailed, `[{},{"Visits":"x"}]`, "import", dir, "Person", "-").err, "line 1, row 2: field Visits")
	says(t, worktable(t, exitFailed, "{\n}\n{\n\"Visits\":2.5e-1}", "import", dir, "Person", "-").err, "line 3: field Visits")
	says(t, worktable(t, exitFailed, "ID,Active\n1,true", "import", dir, "Person", "-").err, "-format csv")
}

func event() imported.Event {
	return imported.Event{
		ID: 1, Public: 900, Origin: &imported.Origin{Host: "a"}, Raw: json.RawMessage(`"done"`), Trace: uuid.UUID{1},
		Parent: uuid.NullUUID{UUID: uuid.UUID{2}, Valid: true}, Level: slog.LevelWarn + 1, Amount: "1.50", Timeout: time.Second,
		At: imported.Stamp{Time: time.Unix(7, 0).UTC()}, Count: 3, Label: `"x"`, Data: map[string]any{"$int": 3.0},
	}
}

func TestTypesThatEncodingJSONWritesInAnotherWayAreImported(t *testing.T) {
	want := []imported.Event{event(), {ID: 2, Raw: json.RawMessage(`{"a":1}`), Amount: "0"}}
	want[0].Cache = "passed over"
	input, err := json.Marshal(want)
	must(t, err)
	want[0].Cache = ""
	dir := emptyClub(t)
	worktable(t, exitOK, string(input), "import", "-from", "go", dir, "Event", "-")
	club(t, dir, func(db *imported.DB) { same(t, db.Event.All().Collect(), want) })
}

func TestJSONWithTwoReadingsIsNeverGuessed(t *testing.T) {
	for _, c := range []struct {
		line, from string
		want       imported.Event
		complaint  string
	}{
		{line: `{"id":900}`, want: imported.Event{ID: 1, Public: 900}},
		{line: `{"id":900}`, from: "export", want: imported.Event{ID: 900}},
		{line: `{"Id":900}`, complaint: "with -from export it is the field ID, and with -from go it is the field Public"},
		{line: `{"Raw":"done"}`, complaint: "-from go"},
		{line: `{"Raw":"done"}`, from: "go", want: imported.Event{ID: 1, Raw: json.RawMessage(`"done"`)}},
		{line: `{"Raw":"done","id":2}`, want: imported.Event{ID: 1, Public: 2, Raw: json.RawMessage(`"done"`)}},
		{line: `{"Raw":"e30=","Public":2}`, want: imported.Event{ID: 1, Public: 2, Raw: json.RawMessage(`{}`)}},
		{line: `{"Raw":{"a": 1}}`, want: imported.Event{ID: 1, Raw: json.RawMessage(`{"a":1}`)}},
		{line: `{"Price":12}`, complaint: "-from export"},
		{line: `{"Price":12}`, from: "go", complaint: "the marshaler of Cents"},
		{line: `{"Price":1200}`, from: "export", want: imported.Event{ID: 1, Price: 1200}},
		{line: `{"Label":"\"x\""}`, complaint: "-from go"},
		{line: `{"Count":2.5e+06,"Timeout":"1m"}`, want: imported.Event{ID: 1, Count: 2500000, Timeout: time.Minute}},
	} {
		dir := emptyClub(t)
		args := []string{"import", dir, "Event", "-"}
		if c.from != "" {
			args = append(args, "-from", c.from)
		}
		if c.complaint != "" {
			says(t, worktable(t, exitFailed, c.line, args...).err, "line 1: ", c.complaint)
			continue
		}
		worktable(t, exitOK, c.line, args...)
		club(t, dir, func(db *imported.DB) { same(t, db.Event.All().Collect(), []imported.Event{c.want}) })
	}
}

func TestABlobOfSQLiteIsNeverTakenForBase64(t *testing.T) {
	for _, c := range []struct{ input, flags, want string }{ // want is the photo in an export, or else a part of the error
		{`[{"id":1,"Photo":"abcd"}]`, "", "-from go"},
		{"[{\"id\":1,\"Photo\":null},\n{\"id\":2,\"Photo\":\"NULL\"}]", "-from export", "nullif(quote("},
		{"[{\"id\":1,\"Photo\":\"\xfb\"}]", "", "nullif(quote("},
		{`[{"id":1,"Photo":"abc"}]`, "", "nullif(quote("},
		{`[{"id":1,"Photo":"abcd"}]`, "-from go", `"abcd"`},
		{`[{"id":1,"Photo":"abcd","Active":false}]`, "", `"abcd"`},
		{`[{"id":1,"Photo":"abcd"},{"id":2,"Photo":"abcd"}]`, "", `"abcd"`},
		{`{"id":1,"Photo":"abcd"}`, "", `"abcd"`},
		{"ID,Photo\n1,abcd", "-format csv", "-from export"},
		{"ID,Photo\n1,\"\"", "-format csv", "nullif(quote("},
		{"ID,Photo\n1,\xfb", "-format csv", "nullif(quote("},
		{"ID,Photo\n1,abcd", "-format csv -from export", `"abcd"`},
		{"ID,Photo\n1,X'69B71D'", "-format csv", `"abcd"`},
	} {
		dir := emptyClub(t)
		args := append([]string{"import", dir, "Person", "-"}, strings.Fields(c.flags)...)
		if c.want[0] != '"' {
			says(t, worktable(t, exitFailed, c.input, args...).err, c.want)
			continue
		}
		worktable(t, exitOK, c.input, args...)
		says(t, worktable(t, exitOK, "", "export", dir, "Person").out, `"Photo":`+c.want)
	}
}

func TestJSONInATextOfSQLiteFillsARawMessage(t *testing.T) {
	const row = `{"Raw":"{\"a\":1}"}`
	dir := emptyClub(t)
	says(t, worktable(t, exitFailed, "["+row+"]", "import", dir, "Event", "-").err, "two readings")
	worktable(t, exitOK, "["+row+",\n"+row+"]", "import", dir, "Event", "-")
	worktable(t, exitOK, "["+row+"]", "import", "-from", "export", dir, "Event", "-")
	worktable(t, exitOK, "["+row+"]", "import", "-from", "go", dir, "Event", "-")
	club(t, dir, func(db *imported.DB) {
		var got []string
		for e := range db.Event.All().Rows() {
			got = append(got, string(e.Raw))
		}
		same(t, got, []string{`{"a":1}`, `{"a":1}`, `{"a":1}`, `"{\"a\":1}"`})
	})
}

// copyTables exports tables to files of a format, and imports them in one call.
func copyTables(t *testing.T, format, from, to string, tables ...string) {
	t.Helper()
	args := []string{"import", to}
	for _, table := range tables {
		name := filepath.Join(t.TempDir(), table+"."+format)
		worktable(t, exitOK, "", "export", "-o", name, from, table)
		args = append(args, table, name)
	}
	worktable(t, exitOK, "", args...)
}

func TestEveryFormatGivesTheSameRowsBack(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	must(t, err)
	persons := people()
	persons[0].TeamID, persons[2].Born, persons[2].Balance = 5, time.Unix(1e9, 1).In(berlin), math.Inf(-1)
	for _, text := range []string{"=1+1", "'=1", "'", "NULL", "a\rb", "\xff", "\x00", `{"base64":"AA=="}`, `{"&":null}`, `{"Valid":1}`, "a;b\tc"} {
		persons = append(persons, imported.Person{FirstName: text, Nickname: &text, Phone: sql.NullString{String: text, Valid: text != "'"}})
	}
	events := []imported.Event{event(), {Price: 1200, Twice: new(new(1)), Data: "12"}, {Twice: new(*int), Raw: json.RawMessage("\xd7m\xf8")}}
	for _, data := range []any{-3, "", "=x", 1.234, true, []byte{1}, []any{nil, time.Unix(5, 0).In(berlin)}} {
		events = append(events, imported.Event{Data: data, Raw: json.RawMessage("1.234")})
	}
	from := club(t, "", func(db *imported.DB) {
		must(t, db.Update(func(tx *imported.DBTx) error {
			return errors.Join(only(tx.Person.InsertMany(persons)), only(tx.Team.Insert(imported.Team{ID: 5, Name: "Reds", Captain: 1})),
				only(tx.Event.InsertMany(events)), only(tx.Span.Insert(imported.Span{Head: imported.Head{Trace: "t", Service: "web"}, Zone: berlin})))
		}))
	})
	sampled := t.TempDir()
	using(t, sampled, func(db *operated.DB) {
		must(t, errors.Join(only(db.Sample.InsertMany(samples())), only(db.Derived.InsertMany([]operated.Derived{{}, {Name: "Name", Note: "Note"}}))))
		must(t, only(db.Coded.Insert(operated.Coded{ID: 1, Value: "x"})))
	})
	sameExports := func(from, to string, tables ...string) {
		t.Helper()
		for _, table := range tables {
			same(t, worktable(t, exitOK, "", "export", to, table).out, worktable(t, exitOK, "", "export", from, table).out)
		}
	}
	for _, format := range []string{"json", "csv", "tsv"} {
		to := emptyClub(t)
		copyTables(t, format, from, to, "Person", "Team", "Event", "Span")
		club(t, to, func(db *imported.DB) {
			if twice, _ := db.Event.Get(3); twice.Twice == nil || *twice.Twice != nil {
				t.Errorf("%s: a pointer to a nil pointer comes back as %v", format, twice.Twice)
			}
			same(t, db.Span.ByHeadService().Eq("web").Count()+db.Team.ByLower().Eq("reds").Count(), 2)
		})
		sameExports(from, to, "Person", "Team", "Event", "Span")

		to = t.TempDir()
		using(t, to, func(*operated.DB) {})
		copyTables(t, format, sampled, to, "Sample", "Derived")
		worktable(t, exitOK, worktable(t, exitOK, "", "export", "-format", format, sampled, "Coded").out, "import", "-from", "export", "-format", format, to, "Coded", "-")
		using(t, to, func(*operated.DB) {})
		sameExports(sampled, to, "Sample", "Derived", "Coded")
	}
}

func TestFormulasAreExportedAsText(t *testing.T) {
	dir := t.TempDir()
	using(t, dir, func(db *operated.DB) {
		for _, slug := range []string{"=A1", "+1", "-1", "@x", " =A1", "\t1", "'=A1", "a;=A1", "it's"} {
			must(t, only(db.Post.Insert(operated.Post{Slug: slug, Score: -1})))
		}
	})
	const want = "ID,Slug,Author,Parent,Score,Tags\n1,'=A1,0,,-1,\n2,'+1,0,,-1,\n3,'-1,0,,-1,\n4,'@x,0,,-1,\n5,' =A1,0,,-1,\n" +
		"6,\"'\t1\",0,,-1,\n7,''=A1,0,,-1,\n8,\"a;=A1\",0,,-1,\n9,it's,0,,-1,\n"
	same(t, worktable(t, exitOK, "", "query", "-format", "csv", dir, "Post").out, want)
	same(t, worktable(t, exitOK, "", "export", "-format", "tsv", dir, "Derived").out, "Name\tNote\n")
}

func TestTablesThatReferToEachOtherAreImportedTogetherOrNotAtAll(t *testing.T) {
	dir := emptyClub(t)
	before := contents(t, dir)
	persons := file(t, "people.csv", "id,team id\n1,5\n")
	orphan := file(t, "teams.json", `{"ID":5,"Name":"Reds","Captain":2}`)
	says(t, worktable(t, exitFailed, "", "import", dir, "Person", persons, "Team", orphan).err, "teams.json: line 1: field Captain", "Person has no row 2")
	says(t, worktable(t, exitFailed, "", "import", dir, "Person", persons, "person", persons).err, "named twice")
	says(t, worktable(t, exitUsage, "", "import", dir, "Person", persons, "Team").err, "FILE for table Team is missing")
	says(t, worktable(t, exitFailed, `{"ID":5}`, "import", dir, "Team", "-").err, "field Name", "nonzero")
	says(t, worktable(t, exitFailed, `{"Head":{"Trace":"t"}}`, "import", dir, "Span", "-").err, "field Head(): the primary key needs it")
	if !maps.Equal(contents(t, dir), before) {
		t.Error("the store's files have changed")
	}
	says(t, worktable(t, exitOK, `{"ID":5,"Name":"Reds","Captain":1}`, "import", dir, "Person", persons, "Team", "-").out, "into Person", "into Team")
	club(t, dir, func(db *imported.DB) { same(t, db.Person.Len()+db.Team.Len(), 2) })
}

func TestTheNextOpenRefusesAnImportedRowThatTheProgramWould(t *testing.T) {
	for line, cause := range map[string]error{
		`{"ID":7,"Name":"Blues","Level":"eA=="}`: wt.ErrSchema,
		`{"ID":7,"Name":"root"}`:                 wt.ErrInvalid,
		`{"ID":7,"Name":"REDS"}`:                 wt.ErrDuplicate,
	} {
		dir := club(t, "", func(db *imported.DB) { must(t, only(db.Team.Insert(imported.Team{ID: 1, Name: "Reds"}))) })
		worktable(t, exitOK, line, "import", dir, "Team", "-")
		worktable(t, exitOK, `{"ID":8,"Name":"Greens"}`, "import", dir, "Team", "-")
		worktable(t, exitOK, "", "drop", dir, "Team.Note")
		says(t, worktable(t, exitFailed, "", "query", dir, "Team", "-index", "Lower", "-eq", "greens").err, "the program's next open")
		_, err := imported.OpenDB(dir)
		if !errors.Is(err, cause) || !strings.Contains(err.Error(), "ID 7") || !strings.Contains(err.Error(), "worktable import -upsert") {
			t.Fatalf("after %s the open gives %v", line, err)
		}
		worktable(t, exitOK, `{"ID":7,"Name":"Blues"}`, "import", "-upsert", dir, "Team", "-")
		club(t, dir, func(db *imported.DB) { same(t, db.Team.ByLower().In("reds", "blues", "greens").Count(), 3) })
		says(t, worktable(t, exitOK, "", "query", dir, "Team", "-index", "Lower", "-eq", "greens").out, "Greens")
	}
}

func TestImportFlagsReachTheReaders(t *testing.T) {
	dir := emptyClub(t)
	sheet := file(t, "people.CSV", "Vorname;First name;Balance;Birthday\nx;Zo\xeb;1.234;03/04/2026 10:00\n")
	args := []string{"import", dir, "Person", sheet}
	for _, flag := range [][]string{{"-ignore", "Vorname"}, {"-decimal", "comma"}, {"-dates", "dmy"}, {"-encoding", "windows-1252"}} {
		says(t, worktable(t, exitFailed, "", args...).err, flag[0])
		args = append(args, flag...)
	}
	worktable(t, exitOK, "", append(args, "-zone", "Europe/Berlin")...)
	says(t, worktable(t, exitOK, "", "export", dir, "Person").out, `"Zoë"`, `:1234,`, `"2026-04-03T10:00:00+02:00[Europe/Berlin]"`)
	says(t, worktable(t, exitUsage, "", append(args, "-format", "xlsx")...).err, "json, csv, tsv")
}

func TestASheetOfARunningProgramIsThatOfItsStore(t *testing.T) {
	live := map[string]string{}
	dir := club(t, "", func(db *imported.DB) {
		must(t, errors.Join(only(db.Person.InsertMany(people())), only(db.Event.Insert(imported.Event{Data: "12", Raw: json.RawMessage("{}")}))))
		server := httptest.NewServer(inspect.Handler(db))
		defer server.Close()
		for _, table := range []string{"Person", "Event"} {
			live[table] = worktable(t, exitOK, "", "query", "-format", "csv", server.URL, table).out
		}
	})
	says(t, live["Event"], `,"""12""",`)
	for table, sheet := range live {
		to := emptyClub(t)
		worktable(t, exitOK, sheet, "import", "-format", "csv", to, table, "-")
		same(t, worktable(t, exitOK, "", "export", to, table).out, worktable(t, exitOK, "", "export", dir, table).out)
	}
}

// redescribe opens a store as a program would whose description of a table differs by an edit.
func redescribe(t *testing.T, dir, name string, edit func(*schema.Table) *schema.Table) {
	t.Helper()
	var stored *keyplan.Plan
	must(t, withStore(t.Context(), dir, persist.Options{ReadOnly: true}, func(store *persist.Store) (err error) {
		stored, err = browse.FindPlan(store.Tables(), name)
		return err
	}))
	plan, err := keyplan.Compile(edit(stored.Table.Declared().Copy()))
	must(t, err)
	store, err := persist.Open(t.Context(), dir, []persist.Table{{Plan: plan, KeepsRows: true}}, persist.Options{})
	must(t, err)
	must(t, store.Close())
}

func TestAddingJSONTagsRewritesNoRow(t *testing.T) {
	dir := club(t, "", func(db *imported.DB) {
		must(t, errors.Join(only(db.Person.InsertMany(people())), only(db.Event.Insert(event())), db.Checkpoint(t.Context())))
	})
	for _, name := range []string{"Person", "Event"} {
		redescribe(t, dir, name, func(table *schema.Table) *schema.Table {
			return table.CopyWith(func(typ *schema.Type) {
				typ.Go = nil
				for i := range typ.Fields {
					typ.Fields[i].Tag = ""
				}
			})
		})
	}
	says(t, worktable(t, exitFailed, `{"birthday":"2026-01-02"}`, "import", dir, "Person", "-").err, `no field "birthday"`)
	segments := func() map[string]string {
		files := contents(t, dir)
		maps.DeleteFunc(files, func(name, _ string) bool { return filepath.Ext(name) != ".wtseg" })
		return files
	}
	before := segments()
	readOnly, err := imported.OpenDB(dir, wt.ReadOnly())
	must(t, err)
	must(t, readOnly.Close())
	club(t, dir, func(*imported.DB) {})
	if len(before) != 2 || !maps.Equal(segments(), before) {
		t.Error("the rows have been written again")
	}
	worktable(t, exitOK, `{"birthday":"2026-01-02"}`, "import", dir, "Person", "-")
}

func TestAnImportMakesNoCheckRunOnAnOlderRow(t *testing.T) {
	dir := emptyClub(t)
	redescribe(t, dir, "Team", func(table *schema.Table) *schema.Table {
		table.Checks = nil
		return table
	})
	worktable(t, exitOK, `{"ID":1,"Name":"root"}`, "import", dir, "Team", "-")
	redescribe(t, dir, "Team", func(table *schema.Table) *schema.Table {
		table.Program = "a release without the check"
		return table
	})
	worktable(t, exitOK, `{"ID":2,"Name":"Reds"}`, "import", dir, "Team", "-")
	club(t, dir, func(db *imported.DB) { same(t, db.Team.Len(), 2) })
}
