package s3_test

//go:generate go tool worktablegen -output worktable_gen_test.go

type Note struct {
	ID   uint64 `wt:"pk,auto,persist"`
	Tag  string `wt:"index"`
	Body string
}
