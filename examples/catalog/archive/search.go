package archive

import (
	"fmt"
	"iter"
	"reflect"
	"slices"

	wt "github.com/worktable/worktable/runtime"
)

// A Filter keeps the packages that meet all of its conditions. The zero Filter keeps every one.
type Filter struct {
	Words, AnyWord, NoWord []string // in the form that Words gives
	Sections               []string // any of them
	Tags                   []string // all of them
	Maintainers            []string // any of these names, in any letter case
	DependsOn              []string // all of them
	MinSize, MaxSize       *int64
}

// Matches returns the packages that pass the filter. The order of its conditions does not matter for speed.
func (f Filter) Matches(v *DBView) wt.Query[Package] {
	q := v.Package.All()
	for _, word := range f.Words {
		q = q.And(v.Package.ByWords().Eq(word))
	}
	for _, tag := range f.Tags {
		q = q.And(v.Package.ByTags().Eq(tag))
	}
	for _, name := range f.DependsOn {
		q = q.And(v.Dependency.ByPackage().Targets(v.Dependency.ByOn().Eq(name)))
	}
	if len(f.AnyWord) > 0 {
		q = q.And(v.Package.ByWords().In(f.AnyWord...))
	}
	if len(f.NoWord) > 0 {
		q = q.Except(v.Package.ByWords().In(f.NoWord...))
	}
	if len(f.Sections) > 0 {
		q = q.And(v.Package.BySection().In(f.Sections...))
	}
	if len(f.Maintainers) > 0 {
		q = q.And(v.Package.ByMaintainer().Of(v.Maintainer.ByName().In(f.Maintainers...)))
	}
	if f.MinSize != nil {
		q = q.And(v.Package.BySize().Ge(*f.MinSize))
	}
	if f.MaxSize != nil {
		q = q.And(v.Package.BySize().Le(*f.MaxSize))
	}
	return q
}

// Paging asks for one page of rows.
type Paging struct {
	Token string // the Next of the page before, or ""
	Rows  int
	Desc  bool
}

// A Page is some of a query's rows.
type Page[R any] struct {
	Total int
	Rows  []R
	Next  string // "" on the last page
}

func pageOf[R any](q wt.Query[R], p Paging) (Page[R], error) {
	if p.Desc {
		q = q.Desc()
	}
	rows, next, err := q.Page(p.Token, p.Rows)
	if rows == nil {
		rows = []R{} // which JSON shows as a list
	}
	return Page[R]{q.Count(), rows, next}, err
}

// Search returns a page of the packages that pass a filter.
func Search(v *DBView, f Filter, sort string, p Paging) (Page[Package], error) {
	switch matches := f.Matches(v); sort {
	case "", "name":
		return pageOf(matches, p)
	case "size":
		return pageOf(v.Package.BySize().And(matches), p)
	case "email":
		return pageOf(v.Package.ByMaintainer().And(matches), p)
	case "maintainer":
		return pageOf(wt.SortBy(matches, func(p Package) string {
			maintainer, _ := v.Maintainer.Get(p.Maintainer)
			return maintainer.Name
		}), p)
	}
	return Page[Package]{}, fmt.Errorf("sort is %q, and must be name, size, email or maintainer", sort)
}

// Dependents returns a page of the dependencies on a name, by the packages that have them.
func Dependents(v *DBView, name string, p Paging) (Page[Dependency], error) {
	return pageOf(v.Dependency.ByOn().Eq(name), p)
}

// Details is a package with the rows that belong to it.
type Details struct {
	Package      Package
	Maintainer   Maintainer
	Dependencies []Dependency
}

// Show returns the package that has a name, if there is one.
func Show(v *DBView, name string) (Details, bool) {
	p, ok := v.Package.Get(name)
	maintainer, _ := v.Maintainer.Get(p.Maintainer)
	return Details{p, maintainer, v.Dependency.ByPackage().Eq(name).Collect()}, ok
}

// A Count says how many packages have a value.
type Count struct {
	Value    string
	Packages int
}

// Facet returns the n most frequent values of a field among the packages that pass a filter.
func Facet(v *DBView, f Filter, field string, n int) ([]Count, error) {
	switch matches := f.Matches(v); field {
	case "section":
		return mostFrequent(v.Package.BySection().Counts(matches), n), nil
	case "tag":
		return mostFrequent(v.Package.ByTags().Counts(matches), n), nil
	case "email":
		return mostFrequent(v.Package.ByMaintainer().Counts(matches), n), nil
	case "depends":
		if reflect.ValueOf(f).IsZero() { // as in SQL, a join that keeps every row is better left out
			return mostFrequent(v.Dependency.ByOn().Counts(), n), nil
		}
		return mostFrequent(v.Dependency.ByOn().Counts(v.Dependency.ByPackage().Of(matches)), n), nil
	}
	return nil, fmt.Errorf("the facet is %q, and must be section, tag, email or depends", field)
}

// mostFrequent leaves values with equal counts in the order in which they come.
func mostFrequent(counts iter.Seq2[string, int], n int) []Count {
	most := []Count{}
	for value, packages := range counts {
		at := len(most)
		for at > 0 && most[at-1].Packages < packages {
			at--
		}
		if at < n {
			most = slices.Insert(most[:min(len(most), n-1)], at, Count{value, packages})
		}
	}
	return most
}
