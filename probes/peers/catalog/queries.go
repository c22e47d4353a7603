package main

import (
	"github.com/worktable/worktable/examples/catalog/archive"
)

// A query is one request to the service, and the same in SQL. Each side returns an answer of the same type.
type query struct {
	name   string
	ours   func(*archive.DBView, sample) (any, error)
	theirs func(*sqlite, sample) any
}

func (q query) ask(db *archive.DB, x sample) (any, error) {
	view := db.View()
	defer view.Close()
	return q.ours(view, x)
}

// Pages have 50 rows, and facets 20 values. The SQL asks for one more row, to know whether a page follows.
const pageRows, facetRows = 50, 20

// A page is an archive.Page without the token, which SQL does not have.
type page[R any] struct {
	Total int
	Rows  []R
	More  bool
}

func ourPage[R any](p archive.Page[R], err error) (any, error) {
	return page[R]{p.Total, p.Rows, p.Next != ""}, err
}

func theirPage[R any](total int, rows []R) any {
	return page[R]{total, rows[:min(len(rows), pageRows)], len(rows) > pageRows}
}

func search(v *archive.DBView, f archive.Filter, sort string, desc bool) (any, error) {
	return ourPage(archive.Search(v, f, sort, archive.Paging{Rows: pageRows, Desc: desc}))
}

func one(value string) []string { return []string{value} }

const mostDependedOn = "The most depended-on packages"

var queries = []query{
	{"Both of two words: a page and the count",
		func(v *archive.DBView, x sample) (any, error) {
			return search(v, archive.Filter{Words: x.words}, "name", false)
		},
		func(s *sqlite, x sample) any {
			return theirPage(s.count("SELECT count(*) FROM words(?)", x.both),
				s.packages("SELECT "+columns+" FROM words(?) w JOIN package p ON p.id = w.rowid ORDER BY w.rowid LIMIT 51", x.both))
		}},
	{"Either of two words: the count",
		func(v *archive.DBView, x sample) (any, error) {
			return archive.Filter{AnyWord: x.words}.Matches(v).Count(), nil
		},
		func(s *sqlite, x sample) any { return s.count("SELECT count(*) FROM words(?)", x.either) }},
	{"One word but not another, largest first",
		func(v *archive.DBView, x sample) (any, error) {
			return search(v, archive.Filter{Words: x.words[:1], NoWord: x.words[1:]}, "size", true)
		},
		func(s *sqlite, x sample) any {
			return theirPage(s.count("SELECT count(*) FROM words(?)", x.butNot),
				s.packages("SELECT "+columns+" FROM words(?) w JOIN package p ON p.id = w.rowid ORDER BY p.size DESC, p.id DESC LIMIT 51", x.butNot))
		}},
	{"A section, by the maintainer's address",
		func(v *archive.DBView, x sample) (any, error) {
			return search(v, archive.Filter{Sections: one(x.Section)}, "email", false)
		},
		func(s *sqlite, x sample) any {
			return theirPage(s.count("SELECT count(*) FROM package WHERE section = ?", x.Section),
				s.packages("SELECT "+columns+" FROM package p WHERE section = ? ORDER BY maintainer, id LIMIT 51", x.Section))
		}},
	{"A section, by the maintainer's name (a join, no index)",
		func(v *archive.DBView, x sample) (any, error) {
			return search(v, archive.Filter{Sections: one(x.Section)}, "maintainer", false)
		},
		func(s *sqlite, x sample) any {
			return theirPage(s.count("SELECT count(*) FROM package WHERE section = ?", x.Section),
				s.packages("SELECT "+columns+` FROM (
					SELECT id, m.name FROM package JOIN maintainer m ON m.email = maintainer WHERE section = ? ORDER BY m.name, id LIMIT 51
				) top JOIN package p USING (id) ORDER BY top.name, id`, x.Section))
		}},
	{"A section, a tag and a least size, largest first",
		func(v *archive.DBView, x sample) (any, error) {
			return search(v, archive.Filter{Sections: one(x.Section), Tags: one(x.tag), MinSize: &x.Size}, "size", true)
		},
		func(s *sqlite, x sample) any {
			const from = " FROM package p JOIN tag t ON t.package = p.id WHERE section = ? AND tag = ? AND size >= ?"
			return theirPage(s.count("SELECT count(*)"+from, x.Section, x.tag, x.Size),
				s.packages("SELECT "+columns+from+" ORDER BY size DESC, id DESC LIMIT 51", x.Section, x.tag, x.Size))
		}},
	{"All packages by size: a page from the middle",
		func(v *archive.DBView, x sample) (any, error) {
			return ourPage(archive.Search(v, archive.Filter{}, "size", archive.Paging{Token: x.token, Rows: pageRows}))
		},
		func(s *sqlite, x sample) any {
			return theirPage(s.count("SELECT count(*) FROM package"),
				s.packages("SELECT "+columns+" FROM package p WHERE (size, id) > (?, ?) ORDER BY size, id LIMIT 51", x.Size, x.id))
		}},
	{"The packages of a maintainer's name",
		func(v *archive.DBView, x sample) (any, error) {
			return search(v, archive.Filter{Maintainers: one(x.maintainer)}, "name", false)
		},
		func(s *sqlite, x sample) any {
			const from = " FROM package JOIN maintainer m ON m.email = maintainer WHERE m.name = ? COLLATE NOCASE"
			return theirPage(s.count("SELECT count(*)"+from, x.maintainer),
				s.packages("SELECT "+columns+" FROM package p WHERE id IN (SELECT id"+from+" ORDER BY id LIMIT 51) ORDER BY id", x.maintainer))
		}},
	{"The packages of a section that depend on a name",
		func(v *archive.DBView, x sample) (any, error) {
			return search(v, archive.Filter{Sections: one(x.Section), DependsOn: one(x.dependency.On)}, "name", false)
		},
		func(s *sqlite, x sample) any {
			const from = " FROM dependency d JOIN package p ON p.id = d.package WHERE target = ? AND section = ?"
			return theirPage(s.count("SELECT count(*)"+from, x.dependency.On, x.Section),
				s.packages("SELECT "+columns+from+" ORDER BY d.package LIMIT 51", x.dependency.On, x.Section))
		}},
	{"Reverse dependencies: a page and the count",
		func(v *archive.DBView, x sample) (any, error) {
			return ourPage(archive.Dependents(v, x.dependency.On, archive.Paging{Rows: pageRows}))
		},
		func(s *sqlite, x sample) any {
			return theirPage(s.count("SELECT count(*) FROM dependency WHERE target = ?", x.dependency.On), s.dependencies(
				"SELECT name, target, kind FROM dependency d JOIN package p ON p.id = d.package WHERE target = ? ORDER BY d.package LIMIT 51", x.dependency.On))
		}},
	{"One package, its maintainer and its dependencies",
		func(v *archive.DBView, x sample) (any, error) {
			details, _ := archive.Show(v, x.Name)
			return []archive.Details{details}, nil
		},
		func(s *sqlite, x sample) any {
			details := selectAll(s, func(d *archive.Details) []any {
				p, m := &d.Package, &d.Maintainer
				return []any{&p.Name, &p.Version, &p.Section, &p.Size, &p.Maintainer, (*tagList)(&p.Tags), &p.Summary, &m.Email, &m.Name}
			}, "SELECT "+columns+", m.* FROM package p JOIN maintainer m ON m.email = maintainer WHERE p.name = ?", x.Name)
			for i := range details {
				details[i].Dependencies = s.dependencies(
					"SELECT name, target, kind FROM package p JOIN dependency d ON d.package = p.id WHERE name = ? ORDER BY target", x.Name)
			}
			return details
		}},
	{"Facet: the sections of a word",
		func(v *archive.DBView, x sample) (any, error) {
			return archive.Facet(v, archive.Filter{Words: x.words[:1]}, "section", facetRows)
		},
		func(s *sqlite, x sample) any {
			return s.counts("SELECT section, count(*) FROM words(?) w JOIN package p ON p.id = w.rowid GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 20", x.first)
		}},
	{"Facet: the tags of a section",
		func(v *archive.DBView, x sample) (any, error) {
			return archive.Facet(v, archive.Filter{Sections: one(x.Section)}, "tag", facetRows)
		},
		func(s *sqlite, x sample) any {
			return s.counts("SELECT tag, count(*) FROM package p CROSS JOIN tag t ON t.package = p.id WHERE section = ? GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 20", x.Section)
		}},
	{"Facet: what a section depends on most",
		func(v *archive.DBView, x sample) (any, error) {
			return archive.Facet(v, archive.Filter{Sections: one(x.Section)}, "depends", facetRows)
		},
		func(s *sqlite, x sample) any {
			return s.counts(`SELECT target, count(*) FROM package p CROSS JOIN dependency d ON d.package = p.id WHERE section = ?
				GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 20`, x.Section)
		}},
	{mostDependedOn,
		func(v *archive.DBView, _ sample) (any, error) {
			return archive.Facet(v, archive.Filter{}, "depends", facetRows)
		},
		func(s *sqlite, _ sample) any {
			return s.counts("SELECT target, count(*) FROM dependency GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 20")
		}},
}
