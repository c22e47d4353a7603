package queries

import (
	"flag"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	wt "github.com/worktable/worktable/runtime"
)

var benchRows = flag.Int("bench.rows", 200_000, "packages in the benchmarks")

// benchPackages have 8 of 100 tags each, and an owner for every ten. Section 1 has ten rows, and 0 the rest.
func benchPackages() []Package {
	rng, rows := rand.New(rand.NewPCG(1, 2)), make([]Package, *benchRows)
	for i := range rows {
		rows[i] = Package{ID: uint32(i + 1), Name: "package" + strconv.Itoa(i), Owner: 1 + rng.Uint32N(uint32(len(rows)/10)), Size: int8(rng.IntN(100))}
		for range 8 {
			rows[i].Tags = append(rows[i].Tags, int8(rng.IntN(100)))
		}
		if i%(len(rows)/10) == 0 {
			rows[i].Section = 1
		}
	}
	return rows
}

func benchDB(b *testing.B, rows []Package) *DB {
	db, owners := NewDB(), make([]Person, *benchRows/10)
	for i := range owners {
		owners[i] = Person{ID: uint32(i + 1), Team: int8(i % 100)}
	}
	noError(b, errorOf(db.Person.InsertMany(owners)))
	noError(b, errorOf(db.Package.InsertMany(rows)))
	return db
}

func BenchmarkQueries(b *testing.B) {
	db := benchDB(b, benchPackages())
	p := db.Package
	small := func() wt.Query[Package] { return p.BySectionSize().Eq(1) }
	page := func(q wt.Query[Package]) int { rows, _, _ := q.Page("", 50); return len(rows) }
	values := func(counts func(func(int8, int) bool)) (n int) {
		for range counts {
			n++
		}
		return n
	}
	sum := func(q wt.Query[Package]) (total int) {
		for row := range wt.Select[Sized](q) {
			total += int(row.Size)
		}
		return total
	}
	for _, c := range []struct {
		name string
		run  func() int
	}{
		{"ten rows", func() int { return len(small().Collect()) }},
		{"ten rows and all", func() int { return len(small().And(p.BySize().Ge(0)).Collect()) }},
		{"all and ten rows", func() int { return len(p.BySize().Ge(0).And(small()).Collect()) }},
		{"ten rows and a slice", func() int { return len(small().And(p.ByTags().Ge(0)).Collect()) }},
		{"count of one tag", func() int { return p.ByTags().Eq(1).Count() }},
		{"count of both tags", func() int { return p.ByTags().Eq(1).And(p.ByTags().Eq(2)).Count() }},
		{"count of either tag", func() int { return p.ByTags().In(1, 2).Count() }},
		{"page of both tags", func() int { return page(p.BySize().And(p.ByTags().Eq(1), p.ByTags().Eq(2))) }},
		{"page of a team", func() int { return page(p.BySize().And(p.ByOwnerSize().Of(db.Person.ByTeam().Eq(1)))) }},
		{"sorted page of a tag", func() int { return page(wt.SortBy(p.ByTags().Eq(1), func(p Package) string { return p.Name })) }},
		{"sum in order", func() int { return sum(p.All()) }},
		{"sum in any order", func() int { return sum(p.All().Unordered()) }},
		{"counts of a tag", func() int { return values(p.BySize().Counts(p.ByTags().Eq(1))) }},
		{"counts of owners", func() (n int) {
			for range p.ByOwnerSize().Counts() {
				n++
			}
			return n
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if c.run() == 0 {
					b.Fatal("no rows")
				}
			}
		})
	}
}

func BenchmarkReplace(b *testing.B) {
	rows := benchPackages()
	b.Run("a fresh load", func(b *testing.B) {
		for b.Loop() {
			benchDB(b, rows)
		}
	})
	b.Run("a hundredth changed", func(b *testing.B) {
		db := benchDB(b, rows)
		for b.Loop() {
			for i := 0; i < len(rows); i += 100 {
				rows[i].Size++
			}
			done, err := db.Package.All().Replace(slices.Values(rows))
			if err != nil || done != (wt.Replaced{Updated: (len(rows) + 99) / 100}) {
				b.Fatal(done, err)
			}
		}
	})
}
