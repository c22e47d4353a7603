package inspect_test

import (
	"bufio"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worktable/worktable/internal/browse"
	"github.com/worktable/worktable/runtime/inspect"
	"github.com/worktable/worktable/tests/operated"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// get checks a request's status, and that its answer has some texts and no secret.
func get(t *testing.T, h http.Handler, target string, status int, parts ...string) string {
	t.Helper()
	answer := httptest.NewRecorder()
	h.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, target, nil))
	body := answer.Body.String()
	if answer.Code != status || strings.Contains(body, "classified") {
		t.Errorf("%s: status %d, want %d: %.500s", target, answer.Code, status, body)
	}
	for _, part := range parts {
		if !strings.Contains(body, part) {
			t.Errorf("%s: %q is missing from %.500s", target, part, body)
		}
	}
	return body
}

func page(t *testing.T, h http.Handler, target string) (p browse.Page) {
	t.Helper()
	must(t, json.Unmarshal([]byte(get(t, h, target, http.StatusOK)), &p))
	return p
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

func TestPageIsServedUnderAnyPrefixAndOnlyRead(t *testing.T) {
	h := inspect.Handler(operated.NewDB())
	for _, mounted := range []http.Handler{h, http.StripPrefix("/a/page", h), http.StripPrefix("/a/page/", h)} {
		get(t, mounted, "/a/page/", http.StatusOK, "<title>WorkTable")
		get(t, mounted, "/a/page/page/main.js", http.StatusOK, "import")
		get(t, mounted, "/a/page/api/info", http.StatusOK, `"name":"User"`)
		get(t, mounted, "/a/page/api/other", http.StatusNotFound)
		get(t, mounted, "/a/page/page/..", http.StatusNotFound)
	}
	get(t, http.StripPrefix("/a", h), "/a", http.StatusTemporaryRedirect)
	answer := httptest.NewRecorder()
	h.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/api/rows?table=User", nil))
	if answer.Code != http.StatusMethodNotAllowed {
		t.Errorf("a POST gets status %d", answer.Code)
	}
}

func TestBadRequestsAreExplained(t *testing.T) {
	h := inspect.Handler(operated.NewDB())
	get(t, h, "/api/rows?table=Nothing", http.StatusNotFound, "User")
	get(t, h, "/api/rows?table=User&index=Nothing", http.StatusNotFound, "CountryAge")
	for target, complaint := range map[string]string{
		"rows?table=User&limit=0": "limit", "rows?table=User&desc=maybe": "desc", "rows?table=User&page=abc": "token",
		"rows?table=Session&page=abc": "token", "rows?table=User&eq=%zz": "escape", "count?table=User&eq=-1": "range",
		"watch?table=User&eq=x": "whole number", "history?table=Post&eq=1": "no history", "rows?table=Post&at=1m": "no history",
		"rows?table=User&at=2026-02-30": "no such date", "watch?table=User&at=1m": "past", "watch?table=Post&after=1": "revision", "history?table=User": "primary key",
	} {
		get(t, h, "/api/"+target, http.StatusBadRequest, complaint)
	}
}

func TestHiddenFieldsAreNeitherShownNorQueried(t *testing.T) {
	db := operated.NewDB()
	id, err := db.User.Insert(operated.User{Email: "ada", Password: "classified", Login: operated.Login{Secret: "classified"}})
	must(t, err)
	must(t, db.User.Modify(id, func(u *operated.User) error { u.Age, u.Password = 37, "classified too"; return nil }))
	_, err = db.Session.InsertMany([]operated.Session{{Token: "classified 1", Name: "a"}, {Token: "classified 2", Name: "b"}})
	must(t, err)
	h := inspect.Handler(db, inspect.Hide("User.Login.Secret", "Coded"))

	get(t, h, "/api/rows?table=User&index=LoginFrom", http.StatusOK, `"key":["1"]`, `"Login":{"From":""}`)
	get(t, h, "/api/history?table=User&eq=1", http.StatusOK, `"kind":"inserted"`, `"kind":"updated"`, `"Age":37`)
	get(t, h, "/api/rows?table=Coded", http.StatusNotFound)
	for _, call := range []string{"rows", "count", "watch", "history", "changes", "follow"} {
		for _, query := range []string{
			"User&index=Password", "User&index=ByPassword", "User&index=password&eq=x", "User&index=LoginSecret&prefix=c",
			"Session&from=c", "Session&index=Token&eq=x", "Session&index=Initial&eq=c",
		} {
			get(t, h, "/api/"+call+"?table="+query, http.StatusForbidden)
		}
	}
	for _, query := range []string{"/api/rows?table=Session&limit=1", "/api/rows?table=Session&limit=1&index=Name"} {
		first := page(t, h, query)
		if token, _ := base64.RawURLEncoding.DecodeString(first.Next); strings.Contains(string(token), "classified") {
			t.Errorf("the token holds %q", token)
		}
		get(t, h, query+"&page="+first.Next, http.StatusOK, `{"rows":[{"row":{"Name":"b"}}],"next":""}`)
	}

	defer func() {
		if cause := fmt.Sprint(recover()); !strings.Contains(cause, "User.Pasword") {
			t.Errorf("a misspelt name gives %s", cause)
		}
	}()
	inspect.Handler(db, inspect.Hide("User.Pasword"))
}

func TestHiddenRevisionIsLeftOutOfChanges(t *testing.T) {
	db := operated.NewDB()
	_, err := db.User.Insert(operated.User{})
	must(t, err)
	get(t, inspect.Handler(db), "/api/history?table=User&eq=1", http.StatusOK, fmt.Sprint(`"revision":`, db.User.Revision()))
	body := get(t, inspect.Handler(db, inspect.Hide("User.Rev")), "/api/history?table=User&eq=1", http.StatusOK, `"inserted"`)
	if strings.Contains(strings.ToLower(body), `"rev`) {
		t.Errorf("the history is %s", body)
	}
}

func TestAnswersAreBoundedInRowsAndBytes(t *testing.T) {
	db := operated.NewDB()
	h := inspect.Handler(db)
	_, err := db.Post.InsertMany(make([]operated.Post, browse.MaxPage+1))
	must(t, err)
	if p := page(t, h, "/api/rows?table=Post&limit=999999"); len(p.Rows) != browse.MaxPage || p.Next == "" {
		t.Errorf("got %d rows and the token %q", len(p.Rows), p.Next)
	}
	large := strings.Repeat("x", 3<<20)
	_, err = db.Derived.InsertMany([]operated.Derived{{Name: "a", Note: large}, {Name: "b", Note: large}})
	must(t, err)
	first := page(t, h, "/api/rows?table=Derived")
	if second := page(t, h, "/api/rows?table=Derived&page="+first.Next); len(first.Rows) != 1 || second.Rows[0].Key[0] != "b" {
		t.Errorf("the pages have %d and %d large rows", len(first.Rows), len(second.Rows))
	}

	id, err := db.User.Insert(operated.User{})
	must(t, err)
	for range 150 {
		must(t, db.User.Modify(id, func(u *operated.User) error { u.Age++; return nil }))
	}
	if body := get(t, h, "/api/history?table=User&eq=1", http.StatusOK, `"more":true`, `"Age":150`); strings.Count(body, "updated") != 100 {
		t.Errorf("the history has %d changes", strings.Count(body, "updated"))
	}

	gone, leave := context.WithCancel(t.Context())
	leave()
	answer := httptest.NewRecorder()
	h.ServeHTTP(answer, httptest.NewRequestWithContext(gone, http.MethodGet, "/api/count?table=Post", nil))
	if answer.Code == http.StatusOK {
		t.Errorf("counting went on without its client: %s", answer.Body)
	}
}

func TestWatchFollowsAQueryAndEndsWithItsClient(t *testing.T) {
	db := operated.NewDB()
	server := httptest.NewServer(inspect.Handler(db))
	defer server.Close()
	answer, err := http.Get(server.URL + "/api/watch?table=User&index=CountryAge&eq=GB")
	must(t, err)
	lines := bufio.NewScanner(answer.Body)
	next := func(want string) {
		t.Helper()
		lines.Scan()
		if !strings.Contains(lines.Text(), want) || strings.Contains(lines.Text(), "classified") {
			t.Errorf("got %s, want %s", lines.Text(), want)
		}
	}
	next(`"synced"`)
	_, err = db.User.InsertMany([]operated.User{{Email: "a", Country: "US"}, {Email: "b", Country: "GB", Password: "classified"}})
	must(t, err)
	next(`{"kind":"inserted","key":["2"],"new":{"ID":2,`)
	must(t, db.User.Delete(2))
	next(`{"kind":"deleted","key":["2"],"old":`)
	must(t, answer.Body.Close())
	eventually(t, "the watcher is gone", func() bool { return db.Stats().Tables[0].Watchers == 0 })
}

// A deadlineWriter notes whether a deadline is set.
type deadlineWriter struct {
	*httptest.ResponseRecorder
	armed *atomic.Bool
}

func (w deadlineWriter) SetWriteDeadline(deadline time.Time) error {
	w.armed.Store(!deadline.IsZero())
	return nil
}

// HTTP/2 resets a stream at its deadline even if nothing is being written.
func TestQuietWatchHasNoWriteDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := deadlineWriter{httptest.NewRecorder(), new(atomic.Bool)}
		request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/api/watch?table=Post", nil)
		go inspect.Handler(operated.NewDB()).ServeHTTP(w, request)
		synctest.Wait()
		if !w.Flushed || w.armed.Load() {
			t.Errorf("after %q, a deadline is set: %v", w.Body, w.armed.Load())
		}
	})
}

// A stalledWriter is a client that reads nothing until it is told to go on.
type stalledWriter struct {
	*httptest.ResponseRecorder
	reached context.CancelFunc
	goOn    chan struct{}
}

func (w stalledWriter) Write(b []byte) (int, error) {
	w.reached()
	<-w.goOn
	return w.ResponseRecorder.Write(b)
}

func TestStalledClientHoldsNeitherWritersNorRows(t *testing.T) {
	for target, ending := range map[string]string{"/api/rows?table=Post": `"next":""}`, "/api/watch?table=Post": `{"end":"changes"}`} {
		db := operated.NewDB()
		_, err := db.Post.Insert(operated.Post{})
		must(t, err)
		stalled, reached := context.WithCancel(t.Context())
		w, done := stalledWriter{httptest.NewRecorder(), reached, make(chan struct{})}, make(chan struct{})
		go func() {
			defer close(done)
			inspect.Handler(db).ServeHTTP(w, httptest.NewRequest(http.MethodGet, target, nil))
		}()
		<-stalled.Done()
		for n := range 10_001 {
			must(t, db.Post.Update(operated.Post{ID: 1, Score: float64(n + 1)}))
		}
		if stats := db.Stats(); stats.OpenViews != 0 || stats.RetainedVersions != 0 {
			t.Errorf("%s keeps %d views and %d old rows", target, stats.OpenViews, stats.RetainedVersions)
		}
		close(w.goOn)
		<-done
		if !strings.HasSuffix(w.Body.String(), ending+"\n") {
			t.Errorf("%s does not end in %s", target, ending)
		}
	}
}
