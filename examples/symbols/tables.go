package main

//go:generate go tool worktablegen

// A Symbol is a package-level declaration or a method.
type Symbol struct {
	ID uint32 `wt:"pk,auto,backend=congee,persist"`
	// Name has the package in front: http.Server.Close.
	Name string `wt:"index,backend=arctic"`
	// Short has the ways to write it without: Server.Close and Close.
	Short []string `wt:"index,fold,backend=btree"`
	Kind  string
	File  string // relative to the source folder
	Line  int32
}

// A Source says what the symbols were parsed from. It is committed together with them, so a run
// that is cut short leaves no row here, and the next one starts again.
type Source struct {
	Root        string `wt:"pk,persist"`
	Fingerprint [32]byte
}
