package browsertest

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod/lib/input"

	"github.com/worktable/worktable/runtime/inspect"
	"github.com/worktable/worktable/tests/operated"
)

const markup = `<img src=x onerror=alert(1)><b>bold</b>`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newBlog has 120 users. Those with an even ID are in GB, and the last one's texts are markup.
func newBlog(t *testing.T) *operated.DB {
	db, err := operated.OpenDB(t.TempDir())
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	users := make([]operated.User, 120)
	for i := range users {
		id := i + 1
		users[i] = operated.User{
			Email: fmt.Sprintf("user%d@example.com", id), Country: []string{"GB", "US"}[id%2], Age: int16(id), Password: "classified",
		}
	}
	users[119].Email = markup
	_, errUsers := db.User.InsertMany(users)
	_, errSample := db.Sample.Insert(operated.Sample{Most: math.MaxUint64, Names: map[string][]string{markup: {"__proto__"}}})
	must(t, errors.Join(errUsers, errSample))
	return db
}

// The whole walk uses the keyboard alone.
func TestPage(t *testing.T) {
	db := newBlog(t)
	mux := http.NewServeMux()
	tables := http.StripPrefix("/some/prefix", inspect.Handler(db))
	mux.Handle("/some/prefix", tables)
	mux.Handle("/some/prefix/", tables)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	b := open(t, server.URL+"/some/prefix")

	b.useScheme("light")
	b.shows("#tables tr", "Useron disk120")
	b.shows("#tables tr", "Sessionin memory0")
	b.screenshot("overview")
	b.MustSetViewport(360, 700, 1, false)
	b.until(`() => tables.tBodies[0].rows[0].clientHeight < 80`) // its list of indexes is not squeezed
	b.MustSetViewport(1200, 720, 1, false)

	b.activate("User")
	pageThrough(b)
	narrow(b)
	showRow(b, db)
	follow(b, db)

	b.activate("Sample")
	b.shows("#rows td", "18446744073709551615")
	b.activate("Open row")
	b.shows("#detail-row", `"Most": 18446744073709551615`)
	b.until(`() => !document.querySelector("img, b")`)
	b.press(input.Escape)
	b.MustNavigateBack()
	b.shows("#table-name", "User")

	b.until(`() => [...document.querySelectorAll("#plots polyline")].filter((line) => line.points.length > 2).length === 3`)
	b.shows("#plots figure", "Log size")
	const isDark = `(dark) => getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128 === dark`
	b.until(isDark, false)
	b.useScheme("dark")
	b.until(isDark, true)
	b.MustSetViewport(400, 720, 1, false)
	b.until(`() => document.documentElement.scrollWidth <= 400`)

	must(t, server.Config.Close())
	b.shows("#connection", "No answer")
}

func pageThrough(b tab) {
	b.shows("#status", "Page 1, 50 rows")
	b.activate("Next")
	b.shows("#status", "Page 2, 50 rows")
	b.press(input.Enter)
	b.shows("#status", "Page 3, 20 rows")
	b.shows("#rows td", markup)
	b.until(`() => !document.querySelector("img, b")`)
	if html := b.MustHTML(); strings.Contains(html, "classified") || strings.Contains(html, `value="Password"`) {
		b.t.Error("the page shows a hidden field, or offers its index")
	}
	b.activate("Previous")
	b.shows("#rows tbody tr:first-child", "user51@")
}

func narrow(b tab) {
	b.tabTo("Index ")
	b.press(input.ArrowDown, input.ArrowDown)
	b.tabTo("Country is")
	b.MustInsertText("GB")
	b.tabTo("Age to")
	b.MustInsertText("1x")
	b.press(input.Enter)
	b.shows("#error", "write a whole number")
	b.press(input.Backspace, input.Digit0)
	b.tabTo("Reverse")
	b.press(input.Space)
	b.activate("Run")
	b.shows("#status", "Page 1, 5 rows")
	b.activate("Count")
	b.shows("#status", "5 rows in all")
	b.MustReload() // the address holds the query
	b.shows("#status", "Page 1, 5 rows")
	b.shows("#rows tbody tr:first-child", "user10@")
	b.screenshot("query")
}

func showRow(b tab, db *operated.DB) {
	must(b.t, db.User.Modify(8, func(u *operated.User) error { u.Email = "ada@example.com"; return nil }))
	b.activate("Open row 8")
	b.shows("#detail-row", `"Age": 8`)
	b.shows("#history td", `Email: "user8@example.com" → "ada@example.com"`)
	b.screenshot("row")
	b.press(input.Escape)
	b.until(`() => document.activeElement.ariaLabel === "Open row 8"`)
}

func follow(b tab, db *operated.DB) {
	b.activate("Follow changes")
	b.shows("#status", "Following")
	must(b.t, errors.Join(db.User.Delete(3), db.User.Delete(4), db.User.Update(operated.User{ID: 6, Email: "new" + markup, Country: "GB"})))
	b.shows("#changes tbody tr:first-child", "new"+markup)
	b.shows("#changes tbody tr:last-child", "deleted")
	b.press(input.Enter)
	for deadline := time.Now().Add(time.Minute); db.Stats().Tables[0].Watchers > 0; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatal("the watch goes on after the page has stopped following")
		}
	}
}
