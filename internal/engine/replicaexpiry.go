package engine

import (
	"slices"
	"time"

	"github.com/worktable/worktable/persist/schema"
)

// OnDue has due called, in a goroutine of its own, when rows may have fallen due. A replica deletes none
// by itself: they go when it applies Expire, and due is called again only after that.
func (r *Replica) OnDue(due func()) {
	sw := &r.db.sweeper
	sw.mu.Lock()
	defer sw.mu.Unlock()
	sw.onDue = due
}

// A Cutoff stands for the rows whose time in an index is Until or earlier. It does not depend on the
// index's expire=, so programs that disagree on that still delete the same rows.
type Cutoff struct {
	Table *Table
	Index int
	Until time.Time
}

// Due returns the cutoffs at a time, or nil if no row can be due.
func (r *Replica) Due(now time.Time) (cutoffs []Cutoff) {
	sw := &r.db.sweeper
	sw.mu.Lock()
	defer sw.mu.Unlock()
	if sw.next.IsZero() || now.Before(sw.next) {
		return nil
	}
	for _, t := range r.db.tables {
		for _, e := range t.expiring {
			cutoffs = append(cutoffs, Cutoff{t, e.index, now.Add(-t.plan.Indexes[e.index].ExpireAfter)})
		}
	}
	return cutoffs
}

// asOf returns the time at which the index's own rule would give the cutoff.
func (c Cutoff) asOf() time.Time { return c.Until.Add(c.plan().ExpireAfter) }

func (c Cutoff) plan() *schema.IndexPlan { return c.Table.plan.Indexes[c.Index] }

// Expire deletes some of the rows within the cutoffs, as one commit. Which ones depends only on those and
// on the tables, so replicas stay equal. If it leaves any that could go, the replica is still Due.
func (r *Replica) Expire(cutoffs []Cutoff) error {
	sw := &r.db.sweeper
	return r.db.Update(func(scope Scope) error {
		return r.Permit(func() error {
			sw.forgetPlan()
			held, more, err := expireBatch(scope, cutoffs)
			sw.held.Store(int64(held))
			if more || err != nil {
				sw.planAt(sw.now())
			}
			r.planAfter(scope, cutoffs)
			return err
		})
	})
}

// planAfter plans a sweep for the first row beyond the cutoffs.
func (r *Replica) planAfter(scope Scope, cutoffs []Cutoff) {
	for _, t := range r.db.tables {
		h := scope.Handle(t.number)
		for _, e := range t.expiring {
			var swept time.Time
			if i := slices.IndexFunc(cutoffs, func(c Cutoff) bool { return c.Table == t && c.Index == e.index }); i >= 0 {
				swept = cutoffs[i].asOf()
			}
			if due, ok := h.firstDueAfter(e.index, swept); ok {
				r.db.sweeper.planAt(due)
			}
		}
	}
}

// replicaExpiryBatch is larger than expiryBatch, since each takes a round of the cluster.
const replicaExpiryBatch = 16 * expiryBatch

func expireBatch(scope Scope, cutoffs []Cutoff) (held int, more bool, err error) {
	s := borrowScratch()
	defer s.giveBack()
	deleted := 0
	for _, c := range cutoffs {
		h, now := scope.Handle(c.Table.number), c.asOf()
		for rows, last := h.dueRows(s, c.Index, now, ""); len(rows) > 0; rows, last = h.dueRows(s, c.Index, now, last) {
			if deleted >= replicaExpiryBatch {
				return held, true, nil
			}
			left, err := h.reading().expireTogether(s, rows)
			if err != nil {
				return held, false, err
			}
			held, deleted = held+left, deleted+len(rows)-left
		}
	}
	return held, false, nil
}
