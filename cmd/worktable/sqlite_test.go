//go:build sqlite

package main

import (
	"database/sql"
	"math"
	"os/exec"
	"testing"
	"time"

	"github.com/worktable/worktable/tests/imported"
)

// This test needs the sqlite3 command, so only .ci/sqlite runs it.
func TestTheOutputOfSQLiteIsImportedAsItIs(t *testing.T) {
	const script = `
		create table people (id integer primary key, first_name text, active boolean, balance real, visits integer,
			birthday datetime, nickname text, phone text, tags json, photo blob, address json);
		insert into people values
			(1, 'Zoë, "Z"' || char(13, 10) || ' ', true, 1.234, -7, datetime('2024-01-02 10:00:00'), '', '+44', json_array('a'), x'00fb',
				json_object('City', 'Oslo')),
			(2, null, false, 1e999, null, date('2024-01-02'), null, null, null, null, null),
			(3, '', null, 1e20, 2500000, '2024-01-02 10:00:00.5+00:00', 'NULL', '', '[]', x'', null);
		select id, first_name, active, balance, visits, birthday, nickname, phone, tags, nullif(quote(photo), 'NULL') as photo, address from people`
	want := []imported.Person{
		{
			ID: 1, FirstName: "Zoë, \"Z\"\r\n ", Active: true, Balance: 1.234, Visits: -7, Born: time.Date(2024, 1, 2, 10, 0, 0, 0, time.UTC),
			Nickname: new(""), Phone: sql.NullString{String: "+44", Valid: true}, Tags: []string{"a"}, Photo: []byte{0, 0xfb}, Home: &imported.Address{City: "Oslo"},
		},
		{ID: 2, Balance: math.Inf(1), Born: time.Date(2024, 1, 2, 0, 0, 0, 0, time.UTC)},
		{
			ID: 3, Balance: 1e20, Visits: 2500000, Born: time.Date(2024, 1, 2, 10, 0, 0, 5e8, time.UTC),
			Nickname: new("NULL"), Phone: sql.NullString{Valid: true}, Tags: []string{}, Photo: []byte{},
		},
	}
	for _, format := range []string{"json", "csv"} {
		output, err := exec.CommandContext(t.Context(), "sqlite3", "-"+format, "-header", ":memory:", script).Output()
		must(t, err)
		dir := emptyClub(t)
		worktable(t, exitOK, string(output), "import", "-format", format, dir, "Person", "-")
		club(t, dir, func(db *imported.DB) {
			got := db.Person.All().Collect()
			got[2].Born = got[2].Born.UTC() // it has an offset of zero
			same(t, got, want)
		})
		output, err = exec.CommandContext(t.Context(), "sqlite3", "-"+format, "-header", ":memory:", "select 9 as id, x'61626364' as photo").Output()
		must(t, err)
		says(t, worktable(t, exitFailed, string(output), "import", "-format", format, dir, "Person", "-").err, "two readings", "quote(")
	}
}
