package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/worktable/worktable/wal/errs"
)

// Some calls could never finish because of what their own goroutine is in the middle of: a write would
// wait for the transaction that it was called from, or would make the Modify that it was called from
// start again. This file records what each goroutine is doing, so that such a call fails instead.

// An activity is a transaction that a goroutine is running, the function of an Await, or a callback of Modify.
type activity struct {
	goroutine int64 // zero unless the activity is listed
	next      *activity
	inSlot    bool

	tx      *Tx
	outside *outsideUse
	modify  *modifyCall
}

// A modifyCall is a callback of Modify that is running.
type modifyCall struct {
	activity
	table   *Table
	key     string // the primary key of Modify's row
	refusal error  // what the callback was told when it tried to write that row
}

// An activityList has the activities of the goroutines whose numbers fall on it, in all databases.
type activityList struct {
	sync.Mutex
	first atomic.Pointer[activity] // changes under the lock; an empty list can be recognized without it

	// One activity at a time can be kept here instead, without the lock. Only its own goroutine looks at it.
	slotOwner atomic.Int64
	slot      *activity

	_ [cacheLine - 32]byte
}

// activities is split so that goroutines rarely share a lock or a cache line.
var activities [256]activityList

func activitiesOf(goroutine int64) *activityList {
	return &activities[uint64(goroutine)%uint64(len(activities))]
}

// begin lists the activity as the calling goroutine's.
func (a *activity) begin() {
	a.goroutine = currentGoroutine()
	list := activitiesOf(a.goroutine)
	list.Lock()
	a.next = list.first.Load()
	list.first.Store(a)
	list.Unlock()
}

// beginOwn is begin for an activity that the same goroutine will end. It usually takes no lock.
func (a *activity) beginOwn() {
	goroutine := currentGoroutine()
	if list := activitiesOf(goroutine); list.slotOwner.CompareAndSwap(0, goroutine) {
		a.goroutine, a.inSlot, list.slot = goroutine, true, a
	} else {
		a.begin()
	}
}

// end takes the activity off its list, if it is on one.
func (a *activity) end() {
	if a.goroutine == 0 {
		return
	}
	list := activitiesOf(a.goroutine)
	if a.inSlot {
		a.goroutine, a.inSlot, list.slot = 0, false, nil
		list.slotOwner.Store(0)
		return
	}
	list.Lock()
	if before := list.first.Load(); before == a {
		list.first.Store(a.next)
	} else {
		for before.next != a {
			before = before.next
		}
		before.next = a.next
	}
	a.goroutine, a.next = 0, nil
	list.Unlock()
}

// mayBeBusy is false only if the calling goroutine has no activity.
func mayBeBusy() bool {
	goroutine := currentGoroutine()
	list := activitiesOf(goroutine)
	return list.first.Load() != nil || list.slotOwner.Load() == goroutine
}

// findActivity returns an activity of the calling goroutine that matches, or nil.
func findActivity(matches func(*activity) bool) *activity {
	goroutine := currentGoroutine()
	list := activitiesOf(goroutine)
	if list.slotOwner.Load() == goroutine && matches(list.slot) {
		return list.slot
	}
	if list.first.Load() == nil {
		return nil
	}
	list.Lock()
	defer list.Unlock()
	for a := list.first.Load(); a != nil; a = a.next {
		if a.goroutine == goroutine && matches(a) {
			return a
		}
	}
	return nil
}

// enclosing returns a transaction of db that the calling goroutine is running, or nil. Unless on is nil,
// it must be one that has declared that table.
func (db *DB) enclosing(on *Table) *Tx {
	a := findActivity(func(a *activity) bool { return a.tx != nil && a.tx.db == db && (on == nil || a.tx.declares(on)) })
	if a == nil {
		return nil
	}
	return a.tx
}

const (
	// A transaction from Begin counts as that of the goroutine which used it last. But that goroutine may just
	// have passed it on, which no one can see until the other uses it. So its calls wait for that: until their
	// context's deadline, or without one for this long.
	handoverWait = time.Second
	handoverPoll = time.Millisecond
)

func hasDeadline(ctx context.Context) bool {
	_, ok := ctx.Deadline()
	return ok
}

// waitOutside reports whether the calling goroutine is outside every transaction that enclosing would
// find, and so may wait for them.
func (db *DB) waitOutside(on *Table) bool {
	for waited := time.Duration(0); ; waited += handoverPoll {
		switch own := db.enclosing(on); {
		case own == nil:
			return true
		case !own.byHand, own.notHandedOver.Load() && own.ctx.Err() == nil:
			return false
		case waited >= handoverWait:
			own.notHandedOver.Store(true)
			return false
		}
		time.Sleep(handoverPoll)
	}
}

// refuseNesting fails inside a transaction of db.
func (db *DB) refuseNesting(ctx context.Context, what string) error {
	if own := db.enclosing(nil); own != nil && own.byHand && hasDeadline(ctx) || db.waitOutside(nil) {
		return nil
	}
	return errNested(what)
}

// lockBeside takes the locks of a transaction whose goroutine has one from Begin, unless it waits too long.
func (tx *Tx) lockBeside() bool {
	if hasDeadline(tx.ctx) {
		return tx.lockTables(tx.ctx)
	}
	ctx, cancel := context.WithTimeout(tx.ctx, handoverWait)
	defer cancel()
	return tx.lockTables(ctx)
}

func errNested(what string) error {
	return fmt.Errorf("%s on the database was %w of its own, and could wait for it forever", what, errs.ErrInTransaction)
}

// refuseReentry comes before a write through the database. It fails inside a transaction on the table,
// where the write would either wait for the transaction or outlast its rollback, and inside a Modify of
// the same row.
func (t *Table) refuseReentry(key string) error {
	if !mayBeBusy() {
		return nil
	}
	if !t.db.waitOutside(t) {
		return t.Errorf("a write through the database was %w on this table; write through the transaction", errs.ErrInTransaction)
	}
	return t.refuseOwnRow(key)
}

// refuseOwnRow fails a write to a row from the callback that is modifying it.
func (t *Table) refuseOwnRow(key string) error {
	a := findActivity(func(a *activity) bool { return a.modify != nil && a.modify.table == t && a.modify.key == key })
	if a == nil {
		return nil
	}
	a.modify.refusal = t.errOwnRow(key)
	return a.modify.refusal
}

func (t *Table) errOwnRow(key string) error {
	return t.Errorf("%w: Modify's callback may not write its own row %s; change the row that it is given instead",
		errors.ErrUnsupported, t.primary.Format(key))
}
