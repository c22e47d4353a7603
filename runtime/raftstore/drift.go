package raftstore

import (
	"fmt"
	"strings"

	"github.com/worktable/worktable/runtime/raftstore/internal/drift"
)

// quietRounds is how long an undecided difference is taken for a voter's lag, and not logged.
const quietRounds = 5

// watchForDrift compares this node's tables with the voters' once in each ElectionTimeout, until the node stops.
func (n *Node[C, R]) watchForDrift() {
	defer n.machine.disputed.Store(false)
	var settled uint64
	for undecided := 0; n.sleep(n.config.ElectionTimeout); {
		own := n.machine.trail.After(settled)
		if len(own) == 0 {
			continue
		}
		reports, reached := n.gatherMarks(own)
		v := drift.Judge(own, reports, n.leader().ID)
		settled = max(settled, v.Settled)
		// A voter that has yet to run the command can settle it, unless a snapshot takes it past.
		n.machine.disputed.Store(v.Others != nil && reached < v.Index && !n.config.TolerateDrift)
		if v.Others == nil {
			// Some marks never find a majority, as those of a node that was upgraded before the others.
			if settled = max(settled, reached); len(own) == drift.Window {
				settled = own[len(own)-1].Index
			}
			undecided = 0
			continue
		}
		err := fmt.Errorf("after log entry %d its tables differ from those of %s", v.Index, strings.Join(v.Others, " and "))
		switch v.Finding {
		case drift.Undecided:
			if undecided++; undecided > quietRounds {
				n.complain("replicas differ, and no majority says which is right", fmt.Errorf("%w; start the voters that are down, "+
					"or compare the rows and replace the node that is wrong", err))
			}
			continue
		case drift.Scattered:
			err = fmt.Errorf("%w; no majority agrees on anything, so the function is not deterministic", err)
			n.sleep(3 * n.config.ElectionTimeout) // the others need this node's marks to see the same
		}
		if err = fmt.Errorf("%w: %w", ErrDrifted, err); n.config.TolerateDrift {
			n.config.Logger.Error("raftstore: the node goes on, and compares no more", "cause", err)
		} else {
			n.halt(err)
		}
		return
	}
}

// gatherMarks returns a report for every voter, and an index of own that all of them are known to have reached.
func (n *Node[C, R]) gatherMarks(own []drift.Mark) (reports []drift.Report, reached uint64) {
	reached = own[len(own)-1].Index
	replies := map[string]reply{n.config.ID: {Marks: own, Applied: reached}}
	for m, got := range n.askAll(n.running, n.otherVoters(), request{Kind: marksRequest, After: own[0].Index - 1}) {
		replies[m.ID] = got
	}
	for _, m := range n.voters() {
		reports = append(reports, drift.Report{ID: m.ID, Marks: replies[m.ID].Marks})
		reached = min(reached, replies[m.ID].Applied)
	}
	return reports, reached
}
