// Package control has the tables that waiting, revisions and history are measured on.
package control

//go:generate go tool worktablegen

// A Job is a row that is waited for.
type Job struct {
	ID    uint64 `wt:"pk,persist=false"`
	Step  uint64
	Spare uint64 // makes it as large as a Doc
}

// A Doc is a Job with a revision.
type Doc struct {
	ID   uint64 `wt:"pk,persist=false"`
	Step uint64
	Rev  uint64 `wt:"revision"`
}

// An Event is a Doc whose changes are kept on disk.
type Event struct {
	ID   uint64 `wt:"pk,persist,history=24h"`
	Step uint64
	Rev  uint64 `wt:"revision"`
}
