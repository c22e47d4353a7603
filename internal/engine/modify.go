package engine

import (
	"errors"
	"github.com/worktable/worktable/persist/keyplan"
	"time"
)

// A Changer makes a row's replacement from the row. The result is good until its next call.
type Changer func(basis string) (string, error)

const (
	// freeAttempts is how often Modify tries before it claims the row.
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
	if err != nil {
		return err
	}
	err = h.modifyOnce(s, key, change, nil)
	switch {
	case err != errChanged: //nolint:errorlint // it is never wrapped, and a callback cannot return it
		return err
	case h.tx != nil:
		return t.Errorf("%w: Modify's callback wrote row %s through the transaction; change the row that it is given instead",
			errors.ErrUnsupported, t.primary.Format(key))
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
		if attempts >= freeAttempts && (held == nil || held.lapsed()) {
			claims.release(held)
			held = claims.take(key, (2*longest+shortestClaim)<<doublings)
			doublings = min(doublings+1, mostDoublings)
		}
		start := time.Now()
		if err := h.modifyOnce(s, key, change, held); err != errChanged { //nolint:errorlint // as in Modify
			return err
		}
		if held == nil {
			longest = max(longest, time.Since(start))
		}
	}
}

func (h *Handle) modifyOnce(s *Scratch, key string, change Changer, held *claim) error {
	t := h.table
	latest := Handle{table: t, tx: h.tx, latest: true}
	basis := latest.lookup(s, 0, key).row()
	if basis == "" && h.tx == nil && t.db.closed.Load() {
		return t.Errorf("%w", errDatabaseClosed)
	}
	if basis == "" {
		return h.abandon(t.notFound(key))
	}
	row, err := change(basis)
	if err != nil {
		return h.abandon(err)
	}
	if err := t.checkSameKey(s, basis, row); err != nil {
		return err
	}
	_, err = h.put(s, row, &expectation{mode: Update, basis: basis, claim: held})
	return err
}

// abandon ends a write that has read a row and then failed with err.
func (h *Handle) abandon(err error) error {
	if h.tx != nil {
		return err
	}
	return h.table.settle(receipt{looked: true}, err)
}
