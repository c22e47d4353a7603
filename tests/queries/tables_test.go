package queries

//go:generate go tool worktablegen -output worktable_gen_test.go

type Person struct {
	ID   uint32 `wt:"pk,persist"`
	Team int8   `wt:"index"`
	Boss uint32 `wt:"index,ref=Person,cascade"`
}

type Package struct {
	ID        uint32   `wt:"pk,auto,persist"`
	Rev       uint64   `wt:"revision"`
	Name      string   `wt:"unique,omitzero"`
	Owner     uint32   `wt:"index=Owner+Size,ref=Person,cascade"`
	Reviewers []uint32 `wt:"index,ref=Person"`
	Sponsor   uint32   `wt:"unique,omitzero,backend=hash,ref=Person"`
	Section   int8     `wt:"index=Section+Size,desc=Size;index=Section+Tags,omitnil"`
	Size      int8     `wt:"index"`
	Tags      []int8   `wt:"index"`
}

// Sized is a part of a Package.
type Sized struct {
	_    struct{} `wt:"of=Package"`
	Size int8
}
