package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"time"
)

const (
	longestPoll = 30 * time.Second
	largestPage = 1 << 20
)

// pageName allows what is safe as the name of a file on any system.
var pageName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,63}$`)

func handler(db *DB) http.Handler {
	mux := http.NewServeMux()
	handle := func(method string, serve func(w http.ResponseWriter, r *http.Request, name string) error) {
		mux.HandleFunc(method+" /pages/{name}", func(w http.ResponseWriter, r *http.Request) {
			if name := r.PathValue("name"); !pageName.MatchString(name) {
				http.Error(w, "a name is up to 64 small letters, digits and hyphens", http.StatusBadRequest)
			} else if err := serve(w, r, name); err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
			}
		})
	}
	handle("PUT", func(w http.ResponseWriter, r *http.Request, name string) error {
		text, err := io.ReadAll(http.MaxBytesReader(w, r.Body, largestPage))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return nil
		}
		_, err = db.Page.Upsert(Page{Name: name, Text: string(text)})
		return err
	})
	handle("DELETE", func(_ http.ResponseWriter, _ *http.Request, name string) error {
		_, err := db.Page.ByName().Eq(name).Delete()
		return err
	})
	handle("GET", func(w http.ResponseWriter, r *http.Request, name string) error {
		known, err := strconv.ParseUint(cmp.Or(r.FormValue("rev"), "0"), 10, 64)
		if err != nil {
			http.Error(w, "rev is the revision of the page that you have", http.StatusBadRequest)
			return nil
		}
		return longPoll(w, r, db, name, known)
	})
	return mux
}

// longPoll answers once the page's revision is not the known one. An absent page has revision 0.
func longPoll(w http.ResponseWriter, r *http.Request, db *DB, name string, known uint64) error {
	ctx, cancel := context.WithTimeout(r.Context(), longestPoll)
	defer cancel()
	var page Page
	err := db.Await(ctx, func(v *DBView) (bool, error) {
		page, _ = v.Page.Get(name)
		return page.Rev != known, nil
	})
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		w.WriteHeader(http.StatusNoContent)
	case err != nil:
		return err
	case page.Rev == 0:
		http.NotFound(w, r)
	default:
		w.Header().Set("Content-Type", "application/json")
		return json.NewEncoder(w).Encode(page)
	}
	return nil
}
