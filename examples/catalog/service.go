package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/worktable/worktable/examples/catalog/archive"
)

type service struct {
	db      *archive.DB
	file    string
	loading sync.Mutex // so that an older file is never loaded over a newer one
}

var errNoPackage = errors.New("there is no such package")

func (s *service) handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /packages", s.query(func(v *archive.DBView, r request) (any, error) {
		return archive.Search(v, r.filter, r.sort, r.paging)
	}))
	mux.Handle("GET /packages/{name}", s.query(func(v *archive.DBView, r request) (any, error) {
		if details, ok := archive.Show(v, r.name); ok {
			return details, nil
		}
		return nil, fmt.Errorf("%q: %w", r.name, errNoPackage)
	}))
	mux.Handle("GET /packages/{name}/dependents", s.query(func(v *archive.DBView, r request) (any, error) {
		return archive.Dependents(v, r.name, r.paging)
	}))
	mux.Handle("GET /facets/{name}", s.query(func(v *archive.DBView, r request) (any, error) {
		return archive.Facet(v, r.filter, r.name, r.paging.Rows)
	}))
	mux.HandleFunc("POST /reload", func(w http.ResponseWriter, _ *http.Request) {
		loaded, err := s.load()
		reply(w, loaded, err, http.StatusInternalServerError)
	})
	return http.NewCrossOriginProtection().Handler(mux)
}

// load reads the file again. Requests go on meanwhile, and if it fails, the tables stay as they were.
func (s *service) load() (archive.Loaded, error) {
	s.loading.Lock()
	defer s.loading.Unlock()
	index, err := archive.ReadFile(s.file)
	if err != nil {
		return archive.Loaded{}, err
	}
	return archive.Load(s.db, index)
}

// query answers from a view, so that a page and its total are of the same index even during a reload.
func (s *service) query(answer func(*archive.DBView, request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var result any
		parsed, err := parseRequest(r)
		if err == nil {
			view := s.db.View()
			defer view.Close()
			result, err = answer(view, parsed)
		}
		reply(w, result, err, http.StatusBadRequest)
	}
}

func reply(w http.ResponseWriter, result any, err error, failure int) {
	switch {
	case errors.Is(err, errNoPackage):
		http.Error(w, err.Error(), http.StatusNotFound)
	case err != nil:
		http.Error(w, err.Error(), failure)
	default:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(result) // it fails only if the client has gone
	}
}
