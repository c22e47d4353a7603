//go:build !plan9 && (gc || gccgo) && go1.21

package constrained

type Tagged struct {
	ID   int `wt:"pk"`
	Seen map[int]bool
}
