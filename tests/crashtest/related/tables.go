// Package related has tables whose commits reach beyond the rows that a program names.
package related

import "time"

//go:generate go tool worktablegen

// A Team goes when its time is up.
type Team struct {
	ID    uint32    `wt:"pk,persist"`
	Until time.Time `wt:"index,expire"`
}

// A Member goes with its team.
type Member struct {
	ID   uint32 `wt:"pk,persist,history=24h"`
	Team uint32 `wt:"index,ref=Team,cascade"`
	Rev  uint64 `wt:"revision"`
}
