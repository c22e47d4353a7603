// Package inspect lets operators look into a running program's tables, through a web page and a JSON API.
//
// The handler has no authentication of its own, and shows every row to whoever reaches it. Serve it
// behind your own middleware, as in the example, and keep secrets out of it with [Hide] or the tag
// hidden.
//
// It only reads. No request makes a writer wait for the client, and each is bounded in rows and time.
package inspect

import (
	"embed"
	"errors"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/worktable/worktable/internal/browse"
	"github.com/worktable/worktable/internal/engine"
)

// maxRequests bounds the calls of the API that are under way.
const maxRequests = 64

// The policy lets the page load only its own files, whatever text a row holds.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'self'"

//go:embed page
var files embed.FS

// The system's table of types is not used, since on some it has scripts as plain text.
var fileTypes = map[string]string{".html": "text/html", ".css": "text/css", ".js": "text/javascript"}

// A Database is any generated database, as NewDB and OpenDB return it.
type Database interface{ engine.Holder }

// An Option changes what a handler shows.
type Option func(*handler)

type handler struct {
	hiddenNames, hosts []string // from the options

	db        *engine.DB
	tables    []*table
	started   time.Time
	busy      chan struct{} // has an element for each call under way
	followers followers
}

// Handler returns the page and the API for a database. It serves them under any prefix that ends in
// a slash.
//
// The API answers GET requests in JSON:
//
//   - api/info gives the tables with their fields, indexes and sizes, and the store's figures.
//   - api/rows gives {"rows": [{"key": […], "row": {…}}], "next": "…"}. The parameter limit is 100 by
//     default. Pass next as the parameter page until it is empty.
//   - api/count gives {"count": 12}.
//   - api/history gives {"changes": […], "more": false}: the newest 100 changes, oldest first, of the row
//     whose primary key is given with eq.
//   - api/changes gives a line for each kept change of the query's rows, from the time in the parameter
//     since, and then {"end": "done"}.
//   - api/watch gives {"kind": "synced"} once it is in place and every 15 s, and a line for each change.
//     After a minute, 10,000 changes or falling behind, it ends with {"end": …, "revision": …}. Pass that
//     revision as the parameter after to go on.
//
// These parameters make up the query:
//
//	table, index      their names; the index is the primary key by default
//	eq                the value of the index's next field; repeat it for further fields
//	from, to, prefix  bounds on the field after those, with both ends included
//	desc=true         the reverse order
//	at                the time at which to read rows or count them
//	shown=true        strings may be in quotes, and bytes are base64, as in a row
//
// Rows are as worktable query prints them. A change has kind (inserted, updated or deleted), key, old, new,
// revision, time, and the paths that have changed. If a row was only updated into or out of the query,
// crossed is entered or left.
//
// A failure is {"error": "…"}, with status 400 for a bad value, 403 for a hidden field or a foreign host,
// 404 for an unknown name, 410 for history that is gone, and 503 beyond 64 calls at once. A page has at
// most 1,000 rows or 4 MiB, and reading or sending it may take 10 s.
func Handler(db Database, opts ...Option) http.Handler {
	h := &handler{db: engine.Of(db), started: time.Now(), busy: make(chan struct{}, maxRequests)}
	for _, opt := range opts {
		opt(h)
	}
	h.tables, h.followers.byName = shownTables(h.db, h.hiddenNames), map[string]*follower{}
	return h
}

// ServeHTTP goes by the end of the path, so it does not matter how much of a prefix was stripped.
func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set(browse.Header, "1")
	if err := h.checkHost(r); err != nil {
		fail(w, http.StatusForbidden, err)
		return
	}
	folder, name := path.Split(r.URL.Path)
	switch folder = path.Base(folder); {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		fail(w, http.StatusMethodNotAllowed, errors.New("this handler only reads"))
	case name == "":
		servePage(w, r)
	case folder == "page":
		serveFile(w, r, name)
	case folder == "api" && calls[name] != nil:
		h.serveCall(w, r, calls[name])
	default:
		http.NotFound(w, r)
	}
}

// servePage first has the browser add a slash to the prefix, since the page's addresses are relative.
func servePage(w http.ResponseWriter, r *http.Request) {
	asked, _, _ := strings.Cut(r.RequestURI, "?")
	if asked != "" && !strings.HasSuffix(asked, "/") {
		w.Header().Set("Location", "./"+path.Base(asked)+"/")
		w.WriteHeader(http.StatusTemporaryRedirect)
		return
	}
	serveFile(w, r, "index.html")
}

func serveFile(w http.ResponseWriter, r *http.Request, name string) {
	data, err := files.ReadFile("page/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", fileTypes[path.Ext(name)]+"; charset=utf-8")
	_, _ = w.Write(data) // the client may have gone
}
