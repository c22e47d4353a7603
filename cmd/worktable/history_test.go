package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/worktable/worktable/internal/browse"
	"github.com/worktable/worktable/runtime/inspect"
	"github.com/worktable/worktable/tests/operated"
)

func checkPast(t *testing.T, place string) {
	t.Helper()
	history := func(args ...string) (kinds string, changes []browse.Change) {
		for line := range strings.Lines(worktable(t, exitOK, "", append([]string{"history", place, "User"}, args...)...).out) {
			var c browse.Change
			must(t, json.Unmarshal([]byte(line), &c))
			kinds, changes = kinds+c.Kind[:1]+c.Key[0], append(changes, c)
		}
		return kinds, changes
	}
	all, changes := history()
	if all != "i1i2u1d2" || changes[2].Changed[0].Path != "Age" {
		t.Fatalf("the history is %s: %+v", all, changes)
	}
	inserted, updated := changes[0].Time.Format(time.RFC3339Nano), changes[2].Time.Format(time.RFC3339Nano)
	for flags, want := range map[string]string{"-eq 2": "i2d2", "-since " + updated: "u1d2", "-eq 1 -since " + updated: "u1", "-since 2001-01-01": all} {
		if got, _ := history(strings.Fields(flags)...); got != want {
			t.Errorf("%s: got %s, want %s", flags, got, want)
		}
	}
	says(t, worktable(t, exitOK, "", "query", "-at", updated, place, "User", "-index", "CountryAge", "-count").out, "2\n")
	says(t, worktable(t, exitOK, "", "export", "-at", inserted, place, "User").out, `"Age":36`, `"bob"`)
	says(t, worktable(t, exitOK, "", "query", "-at", "2001-01-01", "-count", place, "User").out, "0\n")
	says(t, worktable(t, exitFailed, "", "history", place, "Post").err, "no history")
	says(t, worktable(t, exitUsage, "", "history", "-since", "2026-02-30", place, "User").err, "no such date")
}

func TestHistoryAndQueriesOfThePast(t *testing.T) {
	dir := t.TempDir()
	using(t, dir, func(db *operated.DB) {
		must(t, only(db.User.InsertMany([]operated.User{{Email: "ada", Age: 36}, {Email: "bob"}})))
		must(t, db.User.Update(operated.User{ID: 1, Email: "ada", Age: 37}))
		must(t, db.Compact(t.Context()))
		must(t, db.User.Delete(2))
		server := httptest.NewServer(inspect.Handler(db))
		defer server.Close()
		checkPast(t, server.URL)
		checkPast(t, dir)
	})
	checkPast(t, dir)
}

func TestHostHeaderIsSent(t *testing.T) {
	server := httptest.NewServer(inspect.Handler(operated.NewDB(), inspect.AllowHosts("ops.example")))
	defer server.Close()
	worktable(t, exitOK, "", "query", "-header", "Host: ops.example", server.URL, "User")
	says(t, worktable(t, exitFailed, "", "query", "-header", "host: other.example", server.URL, "User").err, "AllowHosts")
}

func TestHistoryThatBreaksOffIsAnError(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set(browse.Header, "1") }))
	defer server.Close()
	says(t, worktable(t, exitFailed, "", "history", server.URL, "User").err, "breaks off")
}
