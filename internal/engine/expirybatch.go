package engine

import (
	"slices"
	"strings"
)

// This file deletes a batch of due rows that others may refer to, inside a transaction.

// A commitSize is what some deletes put in a commit.
type commitSize struct {
	rows   int
	logged int64 // bytes
}

const (
	// A transaction takes no further due row once it has come to either of these, cascades included.
	fullRows   = 16 * expiryBatch
	fullLogged = 16 << 20

	recordBytes = 40 // as wal.MaxCommit counts them
)

func (c commitSize) full() bool { return c.rows >= fullRows || c.logged >= fullLogged }

func (c commitSize) plus(deletes []replaced) commitSize {
	c.rows += len(deletes)
	for _, deleted := range deletes {
		switch t := deleted.table.table; {
		case t.log == nil:
		case t.plan.Table.History > 0:
			c.logged += 2*recordBytes + int64(deleted.version.size)
		default:
			c.logged += recordBytes
		}
	}
	return c
}

// expireTogether deletes those of the rows that have not changed, and what cascades from them. It leaves any
// that are held, and returns those that the commit had no room to try.
func (p *sweepPass) expireTogether(s *Scratch, w *txTable, rows []string) (untried []string, err error) {
	for len(rows) > 0 {
		start := w.beginOperation()
		tried, free, err := w.tryExpiring(s, rows, p.commit)
		done := err == nil && len(free) == tried
		if done {
			p.commit = p.commit.plus(w.tx.undo.writes)
			for _, deleted := range w.tx.undo.writes {
				p.noteDeleted(s, deleted.table.table, deleted.version.row())
			}
		}
		w.endOperation(s, start, done)
		untried = slices.Concat(rows[tried:], untried)
		if err != nil || done {
			return untried, err
		}
		// The gate of each table that holds a row is closed now, so whatever releases it will see this.
		w.table.sweeper.held.Add(int64(tried - len(free)))
		p.anyHeld, rows = true, free
	}
	return untried, nil
}

// tryExpiring deletes rows until the commit is full. It returns how many that was, and those of them that
// may leave nothing dangling. If that is all of them, they do not.
func (w *txTable) tryExpiring(s *Scratch, rows []string, size commitSize) (tried int, free []string, err error) {
	tx, t := w.tx, w.table
	starts := []int{0} // of each row's deletes in the undo log
	for ; tried < len(rows) && (tried == 0 || !size.full()); tried++ {
		key, _ := s.primaryKey(t, rows[tried])
		_ = w.remove(s, key, &expectation{mode: Upsert, basis: rows[tried]}) // it fails only if the row has changed
		if err := tx.cascadeFrom(s, starts[tried]); err != nil {
			return 0, nil, err
		}
		size, starts = size.plus(tx.undo.writes[starts[tried]:]), append(starts, len(tx.undo.writes))
	}
	isHeld := func(deleted replaced) bool { return tx.checkReferrers(s, deleted.table.table, deleted.version) != nil }
	deletes, held := make([][]replaced, tried), make([]bool, tried)
	for i := range tried {
		deletes[i] = tx.undo.writes[starts[i]:starts[i+1]]
		held[i] = slices.ContainsFunc(deletes[i], isHeld)
	}
	if size.logged > t.sweeper.mostLogged {
		held[tried-1] = true
		t.db.logger().Warn("worktable: a due row stays, since what cascades from it does not fit in a commit",
			"table", t.plan.Table.Name, "row", t.nameOf(rows[tried-1]))
	}
	if slices.Contains(held, true) {
		spreadHolds(s, rows[:tried], deletes, held)
	}
	for i, row := range rows[:tried] {
		if !held[i] {
			free = append(free, row)
		}
	}
	return tried, free, nil
}

// spreadHolds marks the due rows that are held by those that are held already, given what went with each.
// Finding them by trying again would take one try for each link of a chain.
func spreadHolds(s *Scratch, rows []string, deletes [][]replaced, held []bool) {
	wentWith := map[rowName]int{}
	overtaken := map[string]bool{} // due rows that had gone with an earlier one
	var queue []int
	for i := range deletes {
		if held[i] {
			queue = append(queue, i)
			continue
		}
		if len(deletes[i]) == 0 {
			overtaken[rows[i]] = true
		}
		for _, deleted := range deletes[i] {
			key, _ := s.primaryKey(deleted.table.table, deleted.version.row())
			wentWith[rowName{deleted.table.table, strings.Clone(key)}] = i
		}
	}
	// targets returns the due rows, not held so far, with which any row went that this one refers to.
	targets := func(row replaced, cascade bool) (due []int) {
		for target := range row.table.table.targetsOf(s, row.version.row(), cascade) {
			if i, ok := wentWith[target]; ok && !held[i] {
				due = append(due, i)
			}
		}
		return due
	}
	for ; len(queue) > 0; queue = queue[1:] {
		staying := deletes[queue[0]]
		// Some of these may yet go by themselves or with another due row, which the next try will show.
		if slices.ContainsFunc(staying, func(row replaced) bool { return overtaken[row.version.row()] || len(targets(row, true)) > 0 }) {
			continue
		}
		for _, row := range staying {
			for _, i := range targets(row, false) {
				if !held[i] {
					held[i], queue = true, append(queue, i)
				}
			}
		}
	}
}
