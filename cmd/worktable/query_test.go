package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/worktable/worktable/internal/browse"
	"github.com/worktable/worktable/runtime/inspect"
	"github.com/worktable/worktable/tests/operated"
)

// checkQueries runs queries on blog, in a directory or behind a URL.
func checkQueries(t *testing.T, place string) {
	t.Helper()
	for line, want := range map[string]string{
		"":                                  "1 2 3",
		"-desc -limit 2":                    "3 2",
		"-limit 0":                          "",
		"-eq 2":                             "2",
		"-from 2 -to 3":                     "2 3",
		"-index Email -eq ADA@example.com":  "1",
		"-index email -prefix a -desc":      "2 1",
		"-index ByCountryAge -eq GB":        "1 2",
		"-index CountryAge -eq GB -from 37": "2",
		"-index CountryAge -eq GB -eq 36":   "1",
		"-index CountryAge -eq FR":          "",
	} {
		args := append([]string{"query", place, "User"}, strings.Fields(line)...)
		var ids []string
		for text := range strings.Lines(worktable(t, exitOK, "", args...).out) {
			var row struct{ ID uint64 }
			must(t, json.Unmarshal([]byte(text), &row))
			ids = append(ids, fmt.Sprint(row.ID))
		}
		count := worktable(t, exitOK, "", append(args, "-count")...).out
		if got := strings.Join(ids, " "); got != want || count != fmt.Sprintln(len(ids)) {
			t.Errorf("%s: got %q and a count of %q, want %q", line, got, count, want)
		}
	}
	says(t, worktable(t, exitOK, "", "query", place, "User", "-eq", "3").out, `"Secret":"<cobol>"}}`+"\n")
	says(t, worktable(t, exitOK, "", "query", place, "Post", "-index", "Slug", "-eq", "first").out, `"Author":1`)
	for line, complaint := range map[string]string{
		"Users":                    `"Users" not found`,
		"User -index Mail":         `"CountryAge"`,
		"User -eq one":             "whole number",
		"User -eq 1 -eq 2":         "has only 1",
		"User -prefix 1":           "index ID",
		"Post -index Slug -from a": "has no order",
	} {
		says(t, worktable(t, exitFailed, "", append([]string{"query", place}, strings.Fields(line)...)...).err, complaint)
	}
	worktable(t, exitUsage, "", "query", place, "User", "-limit", "-1")
}

func TestQueryOfADirectory(t *testing.T) {
	dir := blog(t)
	using(t, dir, func(db *operated.DB) {
		_, err := db.Derived.Insert(operated.Derived{Name: "ada"})
		must(t, err)
		says(t, worktable(t, exitOK, "", "query", dir, "Derived").out, `"Name":"ada"`)
	})
	before := contents(t, dir)
	checkQueries(t, dir)
	says(t, worktable(t, exitOK, "", "query", dir, "Derived", "-index", "Upper", "-eq", "ADA").out, `{"Name":"ada","Note":""}`)
	if !maps.Equal(contents(t, dir), before) {
		t.Error("the store's files have changed")
	}
}

func TestQueryAndInfoOfARunningProgram(t *testing.T) {
	using(t, blog(t), func(db *operated.DB) {
		tables := http.StripPrefix("/debug/tables", inspect.Handler(db))
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, password, _ := r.BasicAuth(); password != "sesame" && r.Header.Get("X-Token") != "sesame" {
				fmt.Fprint(w, "{}")
				return
			}
			tables.ServeHTTP(w, r)
		}))
		defer server.Close()
		open := server.URL + "/debug/tables"
		signed := strings.Replace(open, "//", "//admin:sesame@", 1)
		checkQueries(t, signed)
		says(t, worktable(t, exitFailed, "", "query", open, "User").err, "not as an inspect handler")
		says(t, worktable(t, exitOK, "", "info", "-json", "-header", "X-Token: sesame", open+"/#table=User").out, `"rows": 3`)
		says(t, worktable(t, exitFailed, "", "query", signed, "User", "-index", "Password", "-prefix", "h").err, "hidden")

		info := worktable(t, exitOK, "", "info", signed).out
		says(t, info, "table User: version 1, stored, 3 rows", "table Session: version 1, only in memory", "Country+Age")
		if shown := info + worktable(t, exitOK, "", "query", signed, "User").out; strings.Contains(shown, "sesame") || strings.Contains(shown, "hunter2") {
			t.Errorf("a password shows in:\n%s", shown)
		}

		_, err := db.Post.InsertMany(make([]operated.Post, 2*browse.MaxPage))
		must(t, err)
		for limit, want := range map[string]int{"1001": 1001, "5000": 2001} {
			if got := strings.Count(worktable(t, exitOK, "", "query", signed, "Post", "-limit", limit).out, "\n"); got != want {
				t.Errorf("with a limit of %s there are %d rows", limit, got)
			}
		}
	})
}
