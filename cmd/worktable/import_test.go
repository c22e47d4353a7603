package main

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/operated"
)

// using runs work on a store as its program, and verifies what it leaves.
func using(t *testing.T, dir string, work func(db *operated.DB)) {
	t.Helper()
	db, err := operated.OpenDB(dir)
	must(t, err)
	work(db)
	must(t, errors.Join(db.Verify(t.Context()), db.Close()))
}

// blog has the users 1 to 3 and the post 1.
func blog(t *testing.T) string {
	dir := t.TempDir()
	using(t, dir, func(db *operated.DB) {
		_, err := db.User.InsertMany([]operated.User{
			{Email: "ada@example.com", Country: "GB", Age: 36, Password: "hunter2"},
			{Email: "alan@example.com", Country: "GB", Age: 41},
			{Email: "grace@example.com", Country: "US", Age: 85, Login: operated.Login{Secret: "<cobol>"}},
		})
		must(t, err)
		_, err = db.Post.Insert(operated.Post{Slug: "first", Author: 1})
		must(t, err)
	})
	return dir
}

func samples() []operated.Sample {
	return []operated.Sample{{}, {
		ID: [16]byte{0xf8, 15: 1}, Audit: operated.Audit{By: "ada", At: time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC)},
		Flag: true, Least: math.MinInt64, Most: math.MaxUint64, Ratio: 0.1, Text: "\"<\\\n\u2028\U0001F600\uFFFD",
		Bytes: []byte{0, 255}, Digest: [3]byte{1, 2, 3}, Grid: [2][2]int8{{-128, 127}},
		Times: []time.Time{
			time.Unix(1, 0).In(time.FixedZone("", 5400)), time.Unix(1, 0).In(time.FixedZone("", 7)), time.Unix(1<<40, 1).UTC(),
		},
		IP: net.IP{192, 0, 2, 1}, Prefix: netip.MustParsePrefix("10.1.0.0/16"), Peer: netip.MustParseAddrPort("[fe80::1%eth0]:80"),
		Link: &url.URL{Scheme: "https", Host: "example.com", Path: "/a b"}, Big: new(big.Int).Lsh(big.NewInt(-3), 100),
		Rat: big.NewRat(1, 3), Float: big.NewFloat(-1.5), Grade: &operated.Grade{Letter: "A"},
		Names:   map[string][]string{"nil": nil, "empty": {}, "base64": {"x"}, "": {""}},
		Numbers: map[int16]*operated.Login{-1: nil, 256: {}, 2: {From: netip.MustParseAddr("::1")}},
		Pairs:   map[[2]bool]float64{{true, false}: math.Inf(-1), {}: 5e-324},
		Tree:    &operated.Tree{Children: []operated.Tree{{Label: "leaf", Children: []operated.Tree{}}}},
		Extra:   map[string]any{"list": []any{1.5, nil, "<"}},
	}, {
		ID: [16]byte{0xff}, Text: "\xff", Bytes: []byte{}, Times: []time.Time{}, IP: net.ParseIP("192.0.2.1"),
		Link: &url.URL{Path: "docs"}, Names: map[string][]string{"\xfe": nil}, Extra: map[string]any{},
	}}
}

func TestExportThenImportGivesTheSameRows(t *testing.T) {
	from := t.TempDir()
	var want []operated.Sample
	using(t, from, func(db *operated.DB) {
		_, err := db.Sample.InsertMany(samples())
		must(t, err)
		want = db.Sample.All().Collect()
	})
	exact := worktable(t, exitOK, "", "export", from, "Sample").out
	readable := worktable(t, exitOK, "", "export", "-readable", from, "Sample").out
	says(t, exact, `"ID":"+AAAAAAAAAAAAAAAAAAAAQ=="`, `"Prefix":"CgEAABA="`)
	says(t, readable, `"ID":"f8000000-0000-0000-0000-000000000001"`, `"Prefix":"10.1.0.0/16"`, `"IP":"192.0.2.1"`,
		`"Link":"https://example.com/a%20b"`, `"Link":"docs"`, `"Peer":"[fe80::1%eth0]:80"`)
	says(t, worktable(t, exitOK, "", "query", from, "Sample").out, readable)

	var utf16 strings.Builder
	for _, unit := range "\uFEFF" + strings.ReplaceAll(readable, "\U0001F600", `\ud83d\ude00`) {
		utf16.Write([]byte{byte(unit), byte(unit >> 8)})
	}
	typed := "\uFEFF\r\n" + strings.TrimSpace(strings.ReplaceAll(readable, "\n", " \r\n\t\r\n"))
	for _, input := range []string{exact, readable, typed, utf16.String()} {
		to, file := t.TempDir(), filepath.Join(t.TempDir(), "rows.jsonl")
		using(t, to, func(*operated.DB) {})
		must(t, os.WriteFile(file, []byte(input), 0o600))
		says(t, worktable(t, exitOK, "", "import", to, "Sample", file).out, "imported 3 rows")
		if got := worktable(t, exitOK, "", "export", to, "Sample").out; got != exact {
			t.Errorf("imported:\n%swant:\n%s", got, exact)
		}
		using(t, to, func(db *operated.DB) {
			if got := db.Sample.All().Collect(); !reflect.DeepEqual(got, want) {
				t.Errorf("the program reads %+v, want %+v", got, want)
			}
		})
	}
}

func TestRefusedImportNamesLineAndFieldAndChangesNothing(t *testing.T) {
	dir := blog(t)
	before := contents(t, dir)
	for _, c := range []struct{ table, line, complaint string }{
		{"Post", `{"ID":1}`, "field ID: table Post"},
		{"Post", `{"ID":7}`, "line 1 has it too; -upsert"},
		{"Post", `{"Slug":"first"}`, "a stored row has it too"},
		{"Post", `{"Slug":"good"}`, "line 1 has it too"},
		{"Post", `{"Author":9}`, "table User has no row 9"},
		{"Post", `{"Parent":99}`, "field Parent: "},
		{"Post", `{"Score":"NaN"}`, "field Score: "},
		{"Post", `{"ID":2147483648}`, "field ID: 2147483648 is not in the range of int32"},
		{"Post", `{"ID":1.5}`, "not a whole number"},
		{"Post", `{"ID":"2.000"}`, "not a whole number"},
		{"Post", `{"Tags":["a",5]}`, "field Tags[1]: 5 is not a string"},
		{"Post", `{"Slug":"\ud800"}`, "half of a character"},
		{"Post", "{\"Slug\":\"\xff\"}", "not UTF-8"},
		{"Post", `{"Slug":"a","slug":"b"}`, "field Slug: it is given twice"},
		{"Post", `{"Title":"x"}`, `no field "Title"; the fields are ID, Slug`},
		{"Post", `{"ID":3`, "not valid JSON"},
		{"Post", `[3]`, "not an object"},
		{"User", `{"Email":"ADA@example.com"}`, "field Email: "},
		{"User", `{"Login":{"From":"localhost"}}`, "field Login.From: "},
		{"Sample", `{"ID":"f8"}`, "field ID: "},
		{"Sample", `{"Prefix":"AAAA"}`, "field Prefix: "},
		{"Sample", `{"Big":"12x"}`, "field Big: "},
		{"Sample", `{"Float":"1.5"}`, "field Float: "},
		{"Sample", `{"Digest":"AA=="}`, "must have 3"},
		{"Sample", `{"Grid":[[1,2]]}`, "must have 2"},
		{"Sample", `{"At":"02/01/2026"}`, "not a time"},
		{"Sample", `{"Numbers":{"1":null,"01":null}}`, "is repeated"},
		{"Sample", `{"Tree":` + strings.Repeat(`{"Children":[`, 100) + strings.Repeat("]}", 100) + "}", "100 deep"},
	} {
		good := map[string]string{"Post": `{"ID":7,"Slug":"good"}`, "User": `{"Email":"good"}`, "Sample": `{"ID":"ffffffffffffffffffffffffffffffff"}`}
		input := fmt.Sprintf("%s\n\n%s\n", good[c.table], c.line)
		says(t, worktable(t, exitFailed, input, "import", dir, c.table, "-").err, "line 3: ", c.complaint)
	}
	says(t, worktable(t, exitFailed, "{}", "import", dir, "Posts", "-").err, `"Posts" not found`)
	says(t, worktable(t, exitOK, "\n", "import", dir, "Post", "-").out, "imported 0 rows")
	if !maps.Equal(contents(t, dir), before) {
		t.Error("the store's files have changed")
	}
}

func TestImportIntoATableWithHistoryIsOneCommit(t *testing.T) {
	dir := blog(t)
	input := `{"id": 1.0, "email": "ada@example.org", "Rev": 99}` + "\n" + `{"Email":"new@example.org"}`
	says(t, worktable(t, exitOK, input, "import", "-upsert", dir, "user", "-").out, "1 added, 1 replaced")
	using(t, dir, func(db *operated.DB) {
		var emails []string
		for change, err := range db.User.All().WatchFrom(t.Context(), 1) {
			must(t, err)
			if change.Kind == wt.Synced {
				break
			}
			emails = append(emails, change.New.Email)
		}
		if added, _ := db.User.Get(4); added.Rev != 2 || strings.Join(emails, " ") != "ada@example.org new@example.org" {
			t.Errorf("the new row is %+v, and the history has %q", added, emails)
		}
	})
}

func TestImportIntoANewTableKeepsRevisions(t *testing.T) {
	dir := t.TempDir()
	using(t, dir, func(*operated.DB) {})
	worktable(t, exitOK, `{"Email":"a","Rev":7}`+"\n"+`{"Email":"b"}`+"\n"+`{"Email":"c","Rev":9}`, "import", dir, "User", "-")
	using(t, dir, func(db *operated.DB) {
		id, err := db.User.Insert(operated.User{Email: "d"})
		must(t, err)
		users := db.User.All().Collect()
		if id != 4 || users[0].Rev != 7 || users[1].Rev == 0 || users[2].Rev != 9 || users[3].Rev <= 9 {
			t.Errorf("the rows are %+v", users)
		}
	})
}
