package engine

import (
	"time"

	"github.com/worktable/worktable/persist/keyplan"
)

// A Changer makes a row's replacement from the row. The result is good until its next call.
type Changer func(basis string) (string, error)

const (
	// freeAttempts is how often Modify tries before it claims the row, unless others have claimed it.
	freeAttempts = 4
	// A claim lasts twice as long as an attempt took, and shortestClaim more. Each one that lapses
	// doubles the next, up to mostDoublings times.
	shortestClaim = 2 * time.Millisecond
	mostDoublings = 8
)

// Modify replaces the row with a primary key, atomically. It holds no lock while change runs, and runs
// it again if the row was written meanwhile.
func (h *Handle) Modify(s *Scratch, args []keyplan.Arg, change Changer) error {
	t := h.table
	if h.tx != nil {
		if _, err := h.tx.write(t); err != nil {
			return err
		}
	}
	key, err := s.keyOf(&t.primary, args)
	if err == nil && h.tx == nil {
		err = t.refuseReentry(key)
	}
	if err != nil {
		return err
	}
	err = h.modifyOnce(s, key, change, nil)
	switch {
	case err != errChanged: //nolint:errorlint // it is never wrapped, and a callback cannot return it
		return err
	case h.tx != nil:
		return t.errOwnRow(key)
	}
	return h.modifyContended(s, key, change)
}

func (h *Handle) modifyContended(s *Scratch, key string, change Changer) error {
	claims := &h.table.claims
	var (
		held      *claim
		longest   time.Duration
		doublings int
	)
	defer func() { claims.release(held) }()
	for attempts := 1; ; attempts++ {
		if held == nil && (attempts >= freeAttempts || claims.on(key) != nil) || held != nil && held.lapsed() {
			claims.release(held)
			held = claims.take(key, (2*longest+shortestClaim)<<doublings)
			doublings = min(doublings+1, mostDoublings)
		}
		start := time.Now()
		if err := h.modifyOnce(s, key, change, held); err != errChanged { //nolint:errorlint // as in Modify
			return err
		}
		if held == nil || longest == 0 {
			longest = max(longest, time.Since(start))
		}
	}
}

func (h *Handle) modifyOnce(s *Scratch, key string, change Changer, held *claim) error {
	t := h.table
	basis := h.latestVersion(s, key).row()
	if basis == "" && h.tx == nil && t.db.closed.Load() {
		return t.Errorf("%w", errDatabaseClosed)
	}
	if basis == "" {
		return h.abandon(t.notFound(key))
	}
	row, err := h.callChanger(s, key, basis, change)
	if err != nil {
		return h.abandon(err)
	}
	if err := t.checkSameKey(s, basis, row); err != nil {
		return err
	}
	_, err = h.put(newVersion(row), &expectation{mode: Update, basis: basis, claim: held})
	return err
}

// latestVersion returns the row that a write of a primary key would replace, or nil. Like a point read, it first
// tries the short way.
func (h *Handle) latestVersion(s *Scratch, key string) *version {
	if c := h.table.contents.Load(); h.isLive() && h.table.direct() {
		if v := c.current.load(c.indexes[0].hashed.First(h.table.primary.hash(key))); c.indexes[0].holds(s, v, key) {
			return v
		}
	}
	latest := *h
	latest.latest = true
	return latest.lookup(s, 0, key)
}

// callChanger fails if change has tried to write the row through the database, even if it has ignored
// the error that it got. In a transaction nothing is tried again, so a changed row is simply an error.
func (h *Handle) callChanger(s *Scratch, key, basis string, change Changer) (row string, err error) {
	if h.tx != nil {
		return change(basis)
	}
	call := &s.modifying
	call.modify, call.table, call.key = call, h.table, key
	call.beginOwn()
	defer func() {
		call.end()
		if err == nil {
			err = call.refusal
		}
		call.table, call.key, call.refusal = nil, "", nil
	}()
	return change(basis)
}

// abandon ends a write that has read a row and then failed with err.
func (h *Handle) abandon(err error) error {
	if h.tx != nil {
		return err
	}
	return h.table.settle(receipt{looked: true}, err)
}
