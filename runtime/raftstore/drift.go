package raftstore

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/worktable/worktable/runtime/raftstore/internal/drift"
)

// disputeRounds is how long a node that differs waits for silent voters to break the tie.
const disputeRounds = 5

// watchForDrift compares this node's tables with the voters' once in each ElectionTimeout, until the node stops.
func (n *Node[C, R]) watchForDrift() {
	clients := map[Member]*client{}
	var confirmed uint64
	var disputed int
	for n.sleep(n.config.ElectionTimeout) {
		own := n.machine.trail.Between(confirmed, math.MaxUint64)
		if len(own) == 0 {
			continue
		}
		v := drift.Judge(own, n.gatherMarks(clients, own), n.leader().ID, disputed >= disputeRounds)
		confirmed = max(confirmed, v.Confirmed)
		disputed++
		if !v.Disputed {
			disputed = 0
		}
		if v.Others == nil {
			continue
		}
		err := fmt.Errorf("%w: after log entry %d its tables differ from those of %s", ErrDrifted, v.Index, strings.Join(v.Others, " and "))
		if !v.Outvoted {
			err = fmt.Errorf("%w; no majority agrees with either side, so this node may be the sound one: keep its directory", err)
		}
		if n.config.TolerateDrift {
			n.config.Logger.Error("raftstore: the node goes on, and compares no more", "cause", err)
		} else {
			n.halt(err)
		}
		return
	}
}

// gatherMarks returns a report for every voter, and keeps clients to those voters.
func (n *Node[C, R]) gatherMarks(clients map[Member]*client, own []drift.Mark) []drift.Report {
	ask := request{Kind: marksRequest, Layout: n.machine.layout, After: own[0].Index - 1, UpTo: own[len(own)-1].Index}
	ctx, cancel := context.WithTimeout(n.running, max(time.Second, n.config.ElectionTimeout))
	defer cancel()
	voters := n.voters()
	for m, c := range clients {
		if c.Ended() || !slices.Contains(voters, m) {
			c.Close(nil)
			delete(clients, m)
		}
	}
	reports := make([]drift.Report, len(voters))
	var asking sync.WaitGroup
	for i, m := range voters {
		reports[i].ID = m.ID
		if m.ID == n.config.ID {
			reports[i].Marks = own
			continue
		}
		if clients[m] == nil {
			clients[m] = n.connect(n.running, m)
		}
		c := clients[m]
		asking.Go(func() {
			got, err := c.Call(ctx, ask)
			reports[i].Marks = got.Marks
			if err != nil {
				c.Close(err)
			}
		})
	}
	asking.Wait()
	return reports
}

func (n *Node[C, R]) answerMarks(r request) reply {
	if r.Layout != n.machine.layout {
		return reply{Result: unreadable, Reason: "the tables are described differently"}
	}
	return reply{Result: succeeded, Marks: n.machine.trail.Between(r.After, r.UpTo)}
}
