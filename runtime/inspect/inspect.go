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
