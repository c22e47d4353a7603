package engine

import (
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
	Extra int // how many more rows than usual Expire may delete, so that it gains on the writers
}

// Due returns the cutoffs at a time, for the groups of tables in which a row can be due.
func (r *Replica) Due(now time.Time) (cutoffs []Cutoff) {
	for _, sw := range r.db.sweepers {
		if !sw.isDue(now) {
			continue
		}
		for _, t := range sw.tables {
			for _, e := range t.expiring {
				cutoffs = append(cutoffs, Cutoff{t, e.index, now.Add(-t.plan.Indexes[e.index].ExpireAfter), sw.owed()})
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
	err := r.db.Update(func(scope Scope) error {
		return r.Permit(func() error { return sweepReplica(scope.tx, cutoffs) })
	})
	if err != nil {
		for _, c := range cutoffs {
			c.Table.sweeper.held.forget()
			c.Table.sweeper.planAt(c.Table.sweeper.now())
		}
	}
	return err
}

// replicaExpiryBatch is larger than rowsPerSweepTx, since each takes a round of the cluster.
const replicaExpiryBatch = 16 * expiryBatch

// sweepReplica takes the cutoffs in their order and under one quota, since a program that replays them may
// group its tables otherwise.
func sweepReplica(tx *Tx, cutoffs []Cutoff) error {
	quota, sweeps, places := replicaExpiryBatch, map[*sweeper]*sweepTx{}, make([]int, len(cutoffs))
	for i, c := range cutoffs {
		sw := c.Table.sweeper
		if sweeps[sw] == nil {
			sweeps[sw] = &sweepTx{tx: tx, sweeper: sw}
			sw.forgetPlan()
		}
		quota, places[i] = quota+c.Extra, len(sweeps[sw].due)
		sweeps[sw].due = append(sweeps[sw].due, c.Table.dueBy(c.Index, c.asOf()))
	}
	underQuota := func() bool {
		deleted := 0
		for _, st := range sweeps {
			deleted += st.deleted
		}
		return deleted < quota
	}
	behind := map[*sweeper]bool{}
	for i, c := range cutoffs {
		finished, err := sweeps[c.Table.sweeper].deleteFrom(places[i], underQuota)
		if err != nil {
			return err
		}
		behind[c.Table.sweeper] = behind[c.Table.sweeper] || !finished
	}
	swept := func(t *Table, index int) (until time.Time) {
		if i := slices.IndexFunc(cutoffs, func(c Cutoff) bool { return c.Table == t && c.Index == index }); i >= 0 {
			until = cutoffs[i].asOf()
		}
		return until
	}
	for sw, st := range sweeps {
		if behind[sw] {
			sw.behind.Store(true)
			sw.planAt(sw.now())
		} else {
			sw.caughtUp()
		}
		sw.restAfter(st.inVain)
		sw.planAfter(tx, swept)
	}
	return nil
}
