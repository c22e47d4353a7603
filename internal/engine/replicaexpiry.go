package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/worktable/worktable/persist/schema"
)

// OnDue has due called, in a goroutine of its own, when rows may have fallen due. A replica deletes none
// by itself: they go when it applies Expire, and due is called again only after that.
func (r *Replica) OnDue(due func()) {
	for _, sw := range r.db.sweepers {
		sw.mu.Lock()
		sw.onDue = due
		sw.mu.Unlock()
	}
}

// A Cutoff stands for the rows whose time in an index is Until or earlier. It does not depend on the
// index's expire=, so programs that disagree on that still delete the same rows.
type Cutoff struct {
	Table *Table
	Index int
	Until time.Time
}

// Due returns the cutoffs at a time, for the groups of tables in which a row can be due.
func (r *Replica) Due(now time.Time) (cutoffs []Cutoff) {
	for _, sw := range r.db.sweepers {
		if !sw.isDue(now) {
			continue
		}
		for _, t := range sw.tables {
			for _, e := range t.expiring {
				cutoffs = append(cutoffs, Cutoff{t, e.index, now.Add(-t.plan.Indexes[e.index].ExpireAfter)})
			}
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
	return r.db.Update(func(scope Scope) error {
		return r.Permit(func() (err error) {
			for _, sw := range r.db.sweepers {
				err = errors.Join(err, sw.sweepReplica(scope, cutoffs))
			}
			return err
		})
	})
}

// replicaExpiryBatch is larger than expiryBatch, since each takes a round of the cluster.
const replicaExpiryBatch = 16 * expiryBatch

func (sw *sweeper) sweepReplica(scope Scope, cutoffs []Cutoff) error {
	pass := sweepPass{scope: scope, most: replicaExpiryBatch}
	for _, c := range cutoffs {
		if c.Table.sweeper == sw {
			pass.due = append(pass.due, c.Table.dueBy(c.Index, c.asOf()))
		}
	}
	if len(pass.due) == 0 {
		return nil
	}
	sw.forgetPlan()
	err := pass.run(context.Background())
	if pass.stopped() || err != nil {
		sw.held.Store(0) // the next sweep finds them again, and need not wait for them
		sw.planAt(sw.now())
	} else {
		sw.held.Store(int64(pass.held()))
	}
	sw.planAfter(scope, func(t *Table, index int) (swept time.Time) {
		if i := slices.IndexFunc(cutoffs, func(c Cutoff) bool { return c.Table == t && c.Index == index }); i >= 0 {
			swept = cutoffs[i].asOf()
		}
		return swept
	})
	return err
}
