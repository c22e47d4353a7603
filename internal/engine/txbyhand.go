package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/worktable/worktable/wal/errs"
)

// This file has the transactions that their users end by hand: those from Begin, and forks.

// An anchor is the part of such a transaction that only its user's handles lead to. The tables lead to the
// Tx itself, so it is the anchor that becomes unreachable when a transaction is forgotten.
type anchor struct {
	onCommit []func() // kept here, since they may refer to those handles
	cleanup  runtime.Cleanup
}

// Begin starts a transaction on some tables, or on all if there are none. The scope must be given to
// Commit or Rollback.
func (db *DB) Begin(ctx context.Context, tables []*Table) (Scope, error) {
	declared, err := db.closure(tables)
	if err != nil {
		return Scope{}, err
	}
	tx := &Tx{db: db, ctx: ctx, declared: declared, byHand: true}
	if err := tx.begin("a transaction", nil); err != nil {
		return Scope{}, err
	}
	if err := db.CheckOpen(); err != nil {
		tx.abandon()
		return Scope{}, err
	}
	tx.watchContext()
	return tx.anchored(), nil
}

// Fork returns a transaction that reads what the scope shows now and its own writes, holds no lock, and
// can never commit. The scope is the database or a view. The fork must be given to Rollback.
func (s Scope) Fork() Scope {
	tx := &Tx{db: s.db, ctx: context.Background(), declared: s.db.tables, byHand: true, isFork: true}
	tx.guarded = true
	if s.view == nil {
		tx.base = s.db.holdView()
	} else {
		tx.base = s.view.share()
	}
	return tx.anchored()
}

func (tx *Tx) anchored() Scope {
	a := new(anchor)
	a.cleanup = runtime.AddCleanup(a, (*Tx).forgotten, tx)
	return Scope{db: tx.db, tx: tx, anchor: a}
}

func (tx *Tx) forgotten() {
	if tx.ctx.Err() == nil && !tx.ended.Load() {
		defer tx.db.logger().Warn("worktable: rolled back a transaction that was never committed or rolled back", "fork", tx.isFork)
	}
	tx.abandon()
}

// Commit ends a transaction from Begin. If it fails, the transaction has been rolled back.
func (s Scope) Commit() error {
	switch {
	case s.tx.ended.Load():
		return fmt.Errorf("cannot commit: %w", errTransactionEnded)
	case !s.tx.byHand:
		return fmt.Errorf("cannot commit: Commit was %w that commits when its function returns nil", errs.ErrInTransaction)
	case s.tx.isFork:
		return fmt.Errorf("cannot commit: the database is %w to a fork", errs.ErrReadOnly)
	}
	s.anchor.cleanup.Stop()
	return s.tx.complete(nil, s.anchor.onCommit)
}

// Rollback ends a transaction from Begin, or a fork. It does nothing to any other, or to one that has ended.
func (s Scope) Rollback() {
	if s.tx.byHand {
		s.anchor.cleanup.Stop()
		_ = s.tx.complete(errRolledBack, nil) // it can only say that the transaction did not commit
		runtime.KeepAlive(s.anchor)
	}
}

var errRolledBack = errors.New("the transaction was rolled back")

// Changes yields the net change of each row that the handle's transaction has written so far, in the order
// of the primary key.
func (h *Handle) Changes(yield func(Change) bool) {
	if h.tx == nil {
		panic(h.table.Errorf("%w: Changes lists the writes of a transaction; to follow the database, use Watch", errors.ErrUnsupported))
	}
	changes := h.netChanges()
	slices.SortFunc(changes, func(a, b keyedChange) int { return strings.Compare(a.key, b.key) })
	for i, c := range changes {
		c.Last = i == len(changes)-1
		if !yield(c.Change) {
			return
		}
	}
}

type keyedChange struct {
	key string
	Change
}

func (h *Handle) netChanges() []keyedChange {
	h.tx.lock()
	defer h.unlock()
	w := h.reading()
	if w == nil {
		return nil
	}
	s := borrowScratch()
	defer s.giveBack()
	revision := w.totals().revision
	changes := make([]keyedChange, 0, w.writes.changed)
	for _, c := range w.writes.changes {
		if before, after := c.before.row(), c.after.row(); before != after {
			changes = append(changes, keyedChange{strings.Clone(w.keyOf(s, &c)), changeOf(before, after, revision)})
		}
	}
	return changes
}

// unlock lets go of the guard of the handle's transaction, which cannot count as forgotten until then.
func (h *Handle) unlock() {
	h.tx.unlock()
	runtime.KeepAlive(h.anchor)
}
