package archive

import (
	"slices"

	wt "github.com/worktable/worktable/runtime"
)

// An Index is the rows that one Packages file holds.
type Index struct {
	Maintainers  []Maintainer
	Packages     []Package
	Dependencies []Dependency
}

// Loaded counts the rows that Load has written.
type Loaded struct{ Maintainers, Packages, Dependencies wt.Replaced }

// Load makes the tables hold exactly the index. It is one commit, which writes only the rows that differ.
func Load(db *DB, index Index) (Loaded, error) {
	var done Loaded
	err := db.Update(func(tx *DBTx) (err error) {
		// Dependencies come first, so that none goes uncounted in a cascade.
		if done.Dependencies, err = tx.Dependency.All().Replace(slices.Values(index.Dependencies)); err != nil {
			return err
		}
		if done.Packages, err = tx.Package.All().Replace(slices.Values(index.Packages)); err != nil {
			return err
		}
		done.Maintainers, err = tx.Maintainer.All().Replace(slices.Values(index.Maintainers))
		return err
	})
	if err != nil {
		return Loaded{}, err
	}
	return done, nil
}
