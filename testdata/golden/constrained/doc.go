// Package constrained has tables in files with different build constraints.
package constrained

type Everywhere struct {
	ID int `wt:"pk"`
}
