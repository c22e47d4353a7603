//go:build special

package notables

type Order struct {
	ID int `wt:"pk"`
}
