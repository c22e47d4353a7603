package archive

import (
	"fmt"
	"log"

	wt "github.com/worktable/worktable/runtime"
)

// These are the examples of docs/sql.md.

func loaded() *DB {
	db := NewDB()
	must(Load(db, must(ReadFile("../testdata/Packages"))))
	return db
}

func names(packages []Package) (all []string) {
	for _, p := range packages {
		all = append(all, p.Name)
	}
	return all
}

func Example() {
	db := loaded()

	// SELECT * FROM package WHERE section = 'libs' AND size >= 100 ORDER BY size DESC LIMIT 10
	libs := db.Package.BySection().Eq("libs")
	for p := range db.Package.BySize().Ge(100).And(libs).Desc().Limit(10).Rows() {
		fmt.Println(p.Name, p.Size)
	}

	// Output:
	// libbase1 800
	// libglyph2 450
}

func Example_where() {
	db := loaded()

	// WHERE (section IN ('editors', 'text') OR name GLOB 'ink*') AND NOT size > 10000
	small := db.Package.BySection().In("editors", "text").
		Or(db.Package.ByName().Prefix("ink")).
		Except(db.Package.BySize().Gt(10000))

	// … AND version <> '2.1-1'
	others := small.Where(func(p Package) bool { return p.Version != "2.1-1" })

	fmt.Println(names(small.Collect()), names(others.Collect()))
	// Output: [quill quill-data speller] [speller]
}

func Example_join() {
	db := loaded()

	view := db.View()
	defer view.Close()

	// SELECT p.* FROM package p JOIN maintainer m ON m.email = p.maintainer WHERE m.name = 'Core Team'
	core := view.Package.ByMaintainer().Of(view.Maintainer.ByName().Eq("Core Team"))

	// SELECT DISTINCT p.* FROM package p JOIN dependency d ON d.package = p.name WHERE d."on" = 'libglyph2'
	users := view.Dependency.ByPackage().Targets(view.Dependency.ByOn().Eq("libglyph2"))

	// SELECT p.name, m.name FROM … LEFT JOIN maintainer m ON m.email = p.maintainer
	for p := range users.Rows() {
		m, _ := view.Maintainer.Get(p.Maintainer)
		fmt.Println(p.Name, m.Name)
	}

	fmt.Println(names(core.Collect()))
	// Output:
	// inkpot Applications Team
	// quill Editors Team
	// [libbase1 snake3]
}

func Example_groupBy() {
	db := loaded()

	// SELECT section, count(*) FROM package WHERE size < 1000 GROUP BY section HAVING count(*) > 1
	for section, n := range db.Package.BySection().Counts(db.Package.BySize().Lt(1000)) {
		if n > 1 {
			fmt.Println(section, n)
		}
	}

	// Output: libs 2
}

func Example_orderBy() {
	db := loaded()
	libs, token := db.Package.BySection().Eq("libs"), ""

	// ORDER BY size DESC, name DESC
	largest := db.Package.BySize().And(libs).Desc()

	// ORDER BY length(summary), name
	briefest := wt.SortBy(libs, func(p Package) int { return len(p.Summary) })

	// … AND (size, name) < (?, ?) ORDER BY size DESC, name DESC LIMIT 50
	rows, next, err := largest.Page(token, 50)

	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s %s %q\n", names(briefest.Collect()), names(rows), next)
	// Output: [libbase1 libglyph2] [libbase1 libglyph2] ""
}
