package main

import (
	"database/sql"
	"errors"
	"fmt"
	"strings"

	_ "github.com/mattn/go-sqlite3"

	"github.com/worktable/worktable/examples/catalog/archive"
)

// SQLite gets what suits it best. Packages are numbered in the order of their names, so joins use row IDs, and
// FTS5 gives its matches in the order of a page. Each query has an index that covers its filter and its order.
const (
	schema = `
		CREATE TABLE maintainer (email TEXT PRIMARY KEY, name TEXT) WITHOUT ROWID;
		CREATE TABLE package (id INTEGER PRIMARY KEY, name TEXT UNIQUE, version TEXT, section TEXT, size INTEGER,
			maintainer TEXT, tags TEXT, summary TEXT);
		CREATE TABLE tag (tag TEXT, package INTEGER, PRIMARY KEY (tag, package)) WITHOUT ROWID;
		CREATE TABLE dependency (package INTEGER, target TEXT, kind TEXT, PRIMARY KEY (package, target)) WITHOUT ROWID;
		CREATE VIRTUAL TABLE words USING fts5(name, summary, content=package, content_rowid=id, detail=none, columnsize=0,
			tokenize='unicode61 remove_diacritics 0')`
	indexes = `
		CREATE INDEX maintainer_name ON maintainer (name COLLATE NOCASE);
		CREATE INDEX package_size ON package (size);
		CREATE INDEX package_maintainer ON package (maintainer);
		CREATE INDEX package_section_size ON package (section, size);
		CREATE INDEX package_section_maintainer ON package (section, maintainer);
		CREATE INDEX tag_package ON tag (package, tag);
		CREATE INDEX dependency_target ON dependency (target, package, kind);
		INSERT INTO words (words) VALUES ('rebuild');
		INSERT INTO words (words) VALUES ('optimize');
		ANALYZE`
	columns = "p.name, p.version, p.section, p.size, p.maintainer, p.tags, p.summary"
)

// sqlite is a database in memory, which prepares each statement once. It keeps its first error.
type sqlite struct {
	db         *sql.DB
	statements map[string]*sql.Stmt
	err        error
}

func loadSQLite(index archive.Index) (*sqlite, error) {
	db, err := sql.Open("sqlite3", ":memory:?_mutex=no")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	if _, err := db.Exec("PRAGMA temp_store = MEMORY;" + schema + "; BEGIN"); err != nil {
		return nil, errors.Join(fmt.Errorf("%w; FTS5 needs -tags sqlite_fts5", err), db.Close())
	}
	s, ids := &sqlite{db: db, statements: map[string]*sql.Stmt{}}, map[string]int{}
	insert := func(into string, values ...any) {
		if statement := s.prepared("INSERT OR IGNORE INTO " + into); s.err == nil {
			_, s.err = statement.Exec(values...)
		}
	}
	for _, m := range index.Maintainers {
		insert("maintainer VALUES (?,?)", m.Email, m.Name)
	}
	for id, p := range index.Packages {
		ids[p.Name] = id
		insert("package VALUES (?,?,?,?,?,?,?,?)", id, p.Name, p.Version, p.Section, p.Size, p.Maintainer, strings.Join(p.Tags, ","), p.Summary)
		for _, tag := range p.Tags {
			insert("tag VALUES (?,?)", tag, id)
		}
	}
	for _, d := range index.Dependencies {
		insert("dependency VALUES (?,?,?)", ids[d.Package], d.On, d.Kind)
	}
	if _, err = db.Exec(indexes + "; COMMIT"); err != nil || s.err != nil {
		return nil, errors.Join(s.err, err, db.Close())
	}
	return s, nil
}

// prepared returns nil after an error.
func (s *sqlite) prepared(text string) *sql.Stmt {
	if s.statements[text] == nil && s.err == nil {
		s.statements[text], s.err = s.db.Prepare(text)
	}
	return s.statements[text]
}

// selectAll scans each row into the places that fields gives.
func selectAll[R any](s *sqlite, fields func(*R) []any, text string, args ...any) (all []R) {
	statement := s.prepared(text)
	if s.err != nil {
		return nil
	}
	rows, err := statement.Query(args...)
	if s.err = err; err != nil {
		return nil
	}
	var row R
	for into := fields(&row); s.err == nil && rows.Next(); all = append(all, row) {
		s.err = rows.Scan(into...)
	}
	s.err = errors.Join(s.err, rows.Err(), rows.Close())
	return all
}

func (s *sqlite) count(text string, args ...any) (n int) {
	if statement := s.prepared(text); s.err == nil {
		s.err = statement.QueryRow(args...).Scan(&n)
	}
	return n
}

func (s *sqlite) packages(text string, args ...any) []archive.Package {
	return selectAll(s, func(p *archive.Package) []any {
		return []any{&p.Name, &p.Version, &p.Section, &p.Size, &p.Maintainer, (*tagList)(&p.Tags), &p.Summary}
	}, text, args...)
}

func (s *sqlite) dependencies(text string, args ...any) []archive.Dependency {
	return selectAll(s, func(d *archive.Dependency) []any { return []any{&d.Package, &d.On, &d.Kind} }, text, args...)
}

func (s *sqlite) counts(text string, args ...any) []archive.Count {
	return selectAll(s, func(c *archive.Count) []any { return []any{&c.Value, &c.Packages} }, text, args...)
}

// A tagList is a column of tags with commas between them, which saves a join for each row of a page.
type tagList []string

func (t *tagList) Scan(value any) error {
	if *t = nil; value != "" {
		*t = strings.Split(value.(string), ",")
	}
	return nil
}
