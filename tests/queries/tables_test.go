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

// A Dependency refers to its package by the start of its primary key.
type Dependency struct {
	Package uint32 `wt:"pk=Package+On,persist;index,ref=Package,cascade"`
	On      string
	Note    string
	Weight  int
}

// Weighted lies behind two strings of a Dependency.
type Weighted struct {
	_       struct{} `wt:"of=Dependency"`
	Weight  int
	Package uint32
}

// Sized is a part of a Package.
type Sized struct {
	_    struct{} `wt:"of=Package"`
	Size int8
}
