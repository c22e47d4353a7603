package engine

import (
	"context"
	"github.com/worktable/worktable/persist/keyplan"
	"slices"
	"time"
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

func (c Cutoff) plan() *keyplan.IndexPlan { return c.Table.plan.Indexes[c.Index] }

// Expire deletes some of the rows within the cutoffs, as one commit. Which ones depends only on those and
// on the tables, so replicas stay equal. If it leaves any that could go, the replica is still Due.
func (r *Replica) Expire(cutoffs []Cutoff) error {
	return r.db.Update(func(scope Scope) error {
		return r.Permit(func() error { return sweepReplica(scope, cutoffs) })
	})
}

// replicaExpiryBatch is larger than expiryBatch, since each takes a round of the cluster.
const replicaExpiryBatch = 16 * expiryBatch

// sweepReplica takes one pass over all the cutoffs, since a program that replays them may group its tables otherwise.
func sweepReplica(scope Scope, cutoffs []Cutoff) error {
	var sweepers []*sweeper
	pass := sweepPass{scope: scope, most: replicaExpiryBatch}
	for _, c := range cutoffs {
		pass.due = append(pass.due, c.Table.dueBy(c.Index, c.asOf()))
		if sw := c.Table.sweeper; !slices.Contains(sweepers, sw) {
			sweepers = append(sweepers, sw)
			sw.forgetPlan()
		}
	}
	swept := func(t *Table, index int) (until time.Time) {
		if i := slices.IndexFunc(cutoffs, func(c Cutoff) bool { return c.Table == t && c.Index == index }); i >= 0 {
			until = cutoffs[i].asOf()
		}
		return until
	}
	err := pass.run(context.Background())
	for _, sw := range sweepers {
		if pass.stopped() || err != nil {
			sw.held.Store(0) // the next sweep finds them again, and need not wait for them
			sw.planAt(sw.now())
		} else {
			sw.held.Store(int64(pass.held(sw)))
		}
		sw.planAfter(scope, swept)
	}
	return err
}
