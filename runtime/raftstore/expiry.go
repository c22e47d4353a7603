package raftstore

import (
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/raftstore/internal/entry"
	"github.com/worktable/worktable/runtime/raftstore/internal/snapshot"
)

// proposeExpiry has due rows deleted whenever this node leads, until it stops. Only the leader's clock counts.
func (n *Node[C, R]) proposeExpiry() {
	var due signal
	replica := n.machine.target.Replica
	replica.OnDue(due.fire)
	for n.Err() == nil {
		woken, changed := due.next(), n.leaderChanged.next()
		if cutoffs := replica.Due(time.Now()); cutoffs != nil && n.raft.State() == raft.Leader {
			if err := n.proposeCutoffs(cutoffs); err != nil && n.Err() == nil {
				n.config.Logger.Warn("raftstore: expired rows could not be deleted yet", "error", err)
				n.sleep(n.config.ElectionTimeout)
			}
			continue
		}
		select {
		case <-woken:
		case <-changed:
		case <-n.running.Done():
		}
	}
}

func (n *Node[C, R]) proposeCutoffs(cutoffs []engine.Cutoff) error {
	var named []entry.Cutoff
	for _, c := range cutoffs {
		table := c.Table.Plan().Table
		named = append(named, entry.Cutoff{
			Table: table.Name, Index: table.Indexes[c.Index].Name, Until: c.Until.UTC(), Extra: c.Extra,
			Renamed: snapshot.Pairs(n.machine.target.Renames),
		})
	}
	data, err := entry.SealExpiry(named)
	if err != nil {
		return err
	}
	out, err := n.proposeHere(n.running, data, entry.Note{})
	if err != nil {
		return err
	}
	return out.err
}

// openExpiry finds the indexes that an entry names. A table that has been dropped has no rows to delete.
func (m *machine[C, R]) openExpiry(data []byte) (cutoffs []engine.Cutoff, err error) {
	named, err := entry.OpenExpiry(data)
	if err != nil {
		return nil, err
	}
	for _, c := range named {
		table, discarded := m.target.Successor(c.Table, c.Renamed)
		if discarded {
			continue
		}
		index := -1
		if table != nil {
			index = expirable(table.Plan().Table, c.Index)
		}
		if index < 0 {
			return nil, fmt.Errorf("%w: it deletes expired rows by the index %s of table %s, which this program lacks: "+
				"open the node with the release that has that index, and close it before you upgrade", wt.ErrSchema, c.Index, c.Table)
		}
		cutoffs = append(cutoffs, engine.Cutoff{Table: table, Index: index, Until: c.Until, Extra: c.Extra})
	}
	return cutoffs, nil
}

// expirable returns the number of an index that has expire or could have it, or -1.
func expirable(table *schema.Table, name string) int {
	i := slices.IndexFunc(table.Indexes, func(x schema.Index) bool { return x.Name == name })
	if i < 0 || table.Indexes[i].Expire {
		return i
	}
	trial := *table
	trial.Indexes = slices.Clone(table.Indexes)
	trial.Indexes[i].Expire = true
	if _, err := keyplan.Compile(&trial); err != nil {
		return -1
	}
	return i
}
