package queries

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	wt "github.com/worktable/worktable/runtime"
)

// A state is the model of both tables.
type state struct {
	people   map[uint32]Person
	packages map[uint32]Package
}

// tables is the real thing, in a database, a view, a transaction or a fork.
type tables struct {
	people   PersonReader
	packages PackageReader
}

func stateOf(from tables) state {
	s := state{map[uint32]Person{}, map[uint32]Package{}}
	for p := range from.people.All().Rows() {
		s.people[p.ID] = p
	}
	for p := range from.packages.All().Rows() {
		s.packages[p.ID] = p
	}
	return s
}

// A query can be built on tables, or answered by looking at every row of a state.
type query[R row] struct {
	text      string
	on        func(tables) wt.Query[R]
	rows      func(state) []R
	window    bool // it has an Offset or Limit itself
	sorted    bool // it has a SortBy itself
	twoTables bool // it reads both
}

func (q query[R]) set(s state) map[uint32]bool {
	in := map[uint32]bool{}
	for _, row := range q.rows(s) {
		in[row.key()] = true
	}
	return in
}

// walk returns the rows that have a key, in the order of the least one and then of the primary key.
func walk[R row](all map[uint32]R, keys func(R) [][2]int) (rows []R) {
	order := func(a, b [2]int) int { return slices.Compare(a[:], b[:]) }
	least := map[uint32][2]int{}
	for id, row := range all {
		if own := keys(row); len(own) > 0 {
			rows, least[id] = append(rows, row), slices.MinFunc(own, order)
		}
	}
	slices.SortFunc(rows, func(a, b R) int { return cmp.Or(order(least[a.key()], least[b.key()]), cmp.Compare(a.key(), b.key())) })
	return rows
}

func keyIf[K int8 | uint32](ok bool, first K, second int8) [][2]int {
	if !ok {
		return nil
	}
	return [][2]int{{int(first), int(second)}}
}

const (
	people   = 60
	packages = 500
)

type random struct{ *rand.Rand }

// small is skewed, so that some values have a few rows and some have hundreds.
func (r random) small() int8    { return int8(r.IntN(1 << r.IntN(6))) }
func (r random) person() uint32 { return 1 + r.Uint32N(1+r.Uint32N(people)) }

func (r random) some() []int8 {
	return []int8{r.small(), r.small(), r.small()}[:r.IntN(4)]
}

func (r random) newPackage(id uint32) Package {
	p := Package{ID: id, Owner: r.person(), Section: r.small(), Size: r.small(), Tags: r.some()}
	for range r.IntN(3) {
		p.Reviewers = append(p.Reviewers, r.person())
	}
	if id <= people && r.IntN(2) == 0 {
		p.Sponsor = id
	}
	return p
}

func (r random) newPerson(id uint32) Person {
	return Person{ID: id, Team: r.small(), Boss: r.Uint32N(people + 1)}
}

func packagesBy(text string, on func(PackageReader) wt.Query[Package], keys func(Package) [][2]int) query[Package] {
	return query[Package]{
		text: text, on: func(t tables) wt.Query[Package] { return on(t.packages) },
		rows: func(s state) []Package { return walk(s.packages, keys) },
	}
}

func (r random) plainPackages() query[Package] {
	type Q = wt.Query[Package]
	a, b, list, other, id := r.small(), r.small(), r.some(), r.some(), r.Uint32N(packages)
	tags := func(p Package, first int8, keep func(int8) bool) (keys [][2]int) {
		for _, tag := range p.Tags {
			keys = append(keys, keyIf(keep(tag), first, tag)...)
		}
		return keys
	}
	name := func(kind string) string { return fmt.Sprint(kind, " ", a, b, list, other, id) }
	switch r.IntN(9) {
	case 0:
		return packagesBy("all", PackageReader.All, func(p Package) [][2]int { return keyIf(true, p.ID, 0) })
	case 1:
		return packagesBy(name("ids"), func(t PackageReader) Q { return t.ByID().Between(id, id+8*uint32(a)) },
			func(p Package) [][2]int { return keyIf(id <= p.ID && p.ID <= id+8*uint32(a), p.ID, 0) })
	case 2:
		return packagesBy(name("size"), func(t PackageReader) Q { return t.BySize().Ge(a) },
			func(p Package) [][2]int { return keyIf(p.Size >= a, p.Size, 0) })
	case 3:
		return packagesBy(name("section"), func(t PackageReader) Q { return t.BySectionSize().Eq(a) },
			func(p Package) [][2]int { return keyIf(p.Section == a, p.Section, -p.Size) })
	case 4:
		return packagesBy(name("sections"), func(t PackageReader) Q { return t.BySectionSize().In(list...).Le(b) },
			func(p Package) [][2]int {
				return keyIf(slices.Contains(list, p.Section) && p.Size <= b, p.Section, -p.Size)
			})
	case 5:
		return packagesBy(name("tag"), func(t PackageReader) Q { return t.ByTags().Eq(a) },
			func(p Package) [][2]int { return tags(p, 0, func(tag int8) bool { return tag == a }) })
	case 6:
		return packagesBy(name("tags"), func(t PackageReader) Q { return t.ByTags().In(list...) },
			func(p Package) [][2]int { return tags(p, 0, func(tag int8) bool { return slices.Contains(list, tag) }) })
	case 7:
		return packagesBy(name("tag range"), func(t PackageReader) Q { return t.ByTags().Le(a) },
			func(p Package) [][2]int { return tags(p, 0, func(tag int8) bool { return tag <= a }) })
	}
	return packagesBy(name("sections and tags"), func(t PackageReader) Q { return t.BySectionTags().In(list...).In(other...) },
		func(p Package) [][2]int {
			return tags(p, p.Section, func(tag int8) bool { return slices.Contains(list, p.Section) && slices.Contains(other, tag) })
		})
}

// A reference is one of those from Package to Person.
type reference struct {
	name string
	step func(PackageReader) interface {
		Of(wt.Query[Person]) wt.Query[Package]
		Targets(wt.Query[Package]) wt.Query[Person]
	}
	targets func(Package) []uint32
	second  func(Package) int8 // field of the index
}

func (r random) reference() reference {
	type step = interface {
		Of(wt.Query[Person]) wt.Query[Package]
		Targets(wt.Query[Package]) wt.Query[Person]
	}
	none, least := func(Package) int8 { return 0 }, r.person()
	return []reference{
		{"owner", func(t PackageReader) step { return t.ByOwnerSize() },
			func(p Package) []uint32 { return []uint32{p.Owner} }, func(p Package) int8 { return p.Size }},
		{fmt.Sprint("reviewer from ", least), func(t PackageReader) step { return t.ByReviewers().Ge(least) },
			func(p Package) []uint32 {
				return slices.DeleteFunc(slices.Clone(p.Reviewers), func(id uint32) bool { return id < least })
			}, none},
		{"sponsor", func(t PackageReader) step { return t.BySponsor() }, func(p Package) []uint32 { return []uint32{p.Sponsor} }, none},
	}[r.IntN(3)]
}

func (r random) packages(depth int) query[Package] {
	q := r.plainPackages()
	if depth > 0 && r.IntN(4) == 0 {
		ref, parents := r.reference(), r.people(depth-1)
		q = query[Package]{
			text: fmt.Sprintf("%s.Of(%s)", ref.name, parents.text), twoTables: true,
			on: func(t tables) wt.Query[Package] { return ref.step(t.packages).Of(parents.on(t)) },
			rows: func(s state) []Package {
				in := parents.set(s)
				return walk(s.packages, func(p Package) [][2]int {
					targets := ref.targets(p)
					if !slices.ContainsFunc(targets, func(id uint32) bool { return in[id] }) {
						return nil
					}
					return keyIf(true, slices.Min(targets), ref.second(p))
				})
			},
		}
	}
	return shaped(r, combined(r, q, depth, r.packages), func(p Package) int8 { return p.Size / 2 })
}

func (r random) people(depth int) query[Person] {
	team := r.small()
	q := query[Person]{
		text: fmt.Sprint("team ", team), on: func(t tables) wt.Query[Person] { return t.people.ByTeam().Le(team) },
		rows: func(s state) []Person {
			return walk(s.people, func(p Person) [][2]int { return keyIf(p.Team <= team, p.Team, 0) })
		},
	}
	switch n := r.IntN(5); {
	case depth > 0 && n == 0:
		bosses := r.people(depth - 1)
		q = query[Person]{
			text: "boss.Of(" + bosses.text + ")", twoTables: bosses.twoTables,
			on: func(t tables) wt.Query[Person] { return t.people.ByBoss().Of(bosses.on(t)) },
			rows: func(s state) []Person {
				in := bosses.set(s)
				return walk(s.people, func(p Person) [][2]int { return keyIf(in[p.Boss], p.Boss, 0) })
			},
		}
	case depth > 0 && n == 1:
		reports := r.people(depth - 1)
		q = query[Person]{
			text: "boss.Targets(" + reports.text + ")", twoTables: reports.twoTables,
			on: func(t tables) wt.Query[Person] { return t.people.ByBoss().Targets(reports.on(t)) },
			rows: func(s state) []Person {
				in := map[uint32]bool{}
				for _, report := range reports.rows(s) {
					in[report.Boss] = true
				}
				return walk(s.people, func(p Person) [][2]int { return keyIf(in[p.ID], p.ID, 0) })
			},
		}
	case depth > 0 && n == 2:
		ref, children := r.reference(), r.packages(depth-1)
		q = query[Person]{
			text: fmt.Sprintf("%s.Targets(%s)", ref.name, children.text), twoTables: true,
			on: func(t tables) wt.Query[Person] { return ref.step(t.packages).Targets(children.on(t)) },
			rows: func(s state) []Person {
				in := map[uint32]bool{}
				for _, child := range children.rows(s) {
					for _, id := range ref.targets(child) {
						in[id] = true
					}
				}
				return walk(s.people, func(p Person) [][2]int { return keyIf(in[p.ID], p.ID, 0) })
			},
		}
	}
	return shaped(r, combined(r, q, depth, r.people), func(p Person) int8 { return p.Team / 2 })
}

// combined puts q through a few calls of And, Or and Except.
func combined[R row](r random, q query[R], depth int, operand func(depth int) query[R]) query[R] {
	for range min(depth, 1) * r.IntN(3) {
		if r.IntN(8) == 0 {
			q = limited(r, q)
		}
		first, call := q, []string{"And", "And", "Or", "Except"}[r.IntN(4)]
		q = query[R]{text: first.text + "." + call + "(", twoTables: first.twoTables, sorted: first.sorted && call != "Or"}
		others := make([]query[R], 1+r.IntN(2))
		for i := range others {
			others[i] = operand(depth - 1)
			q.text, q.twoTables = q.text+others[i].text+", ", q.twoTables || others[i].twoTables
		}
		q.text += ")"
		q.on = func(t tables) wt.Query[R] {
			var operands []wt.Query[R]
			for _, other := range others {
				operands = append(operands, other.on(t))
			}
			base := first.on(t)
			return map[string]func(...wt.Query[R]) wt.Query[R]{"And": base.And, "Or": base.Or, "Except": base.Except}[call](operands...)
		}
		q.rows = func(s state) []R {
			rows := first.rows(s)
			for _, other := range others {
				if call == "Or" {
					rows = append(rows, other.rows(s)...)
				} else {
					in := other.set(s)
					rows = slices.DeleteFunc(rows, func(row R) bool { return in[row.key()] != (call == "And") })
				}
			}
			if call != "Or" {
				return rows
			}
			byKey := map[uint32]R{}
			for _, row := range rows {
				byKey[row.key()] = row
			}
			return slices.SortedFunc(maps.Values(byKey), func(a, b R) int { return cmp.Compare(a.key(), b.key()) })
		}
	}
	return q
}

func (q query[R]) then(text string, on func(wt.Query[R]) wt.Query[R], rows func([]R) []R) query[R] {
	next := q
	next.text += "." + text
	next.on = func(t tables) wt.Query[R] { return on(q.on(t)) }
	next.rows = func(s state) []R { return rows(q.rows(s)) }
	return next
}

func limited[R row](r random, q query[R]) query[R] {
	offset, limit := r.IntN(3), r.IntN(1<<r.IntN(9))
	q.window = true
	return q.then(fmt.Sprint("Offset ", offset, " Limit ", limit),
		func(q wt.Query[R]) wt.Query[R] { return q.Offset(offset).Limit(limit) },
		func(rows []R) []R { return rows[min(offset, len(rows)):min(offset+limit, len(rows))] })
}

// shaped adds some of the shaping calls, in the order in which they apply.
func shaped[R row](r random, q query[R], key func(R) int8) query[R] {
	if r.IntN(5) == 0 {
		keep := func(row R) bool { return row.key()%3 != 0 }
		q = q.then("Where", func(q wt.Query[R]) wt.Query[R] { return q.Where(keep) },
			func(rows []R) []R { return slices.DeleteFunc(rows, func(row R) bool { return !keep(row) }) })
	}
	if r.IntN(6) == 0 {
		q.sorted = true
		q = q.then("SortBy", func(q wt.Query[R]) wt.Query[R] { return wt.SortBy(q, key) }, func(rows []R) []R {
			slices.SortStableFunc(rows, func(a, b R) int { return cmp.Compare(key(a), key(b)) })
			return rows
		})
	}
	if r.IntN(3) == 0 {
		q = q.then("Desc", wt.Query[R].Desc, func(rows []R) []R { slices.Reverse(rows); return rows })
	}
	if r.IntN(6) == 0 {
		q = limited(r, q)
	}
	return q
}
