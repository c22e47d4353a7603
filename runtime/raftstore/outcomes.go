package raftstore

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/raftstore/internal/drift"
	"github.com/worktable/worktable/runtime/raftstore/internal/entry"
)

// A command's outcome is what the program of the leader that took it makes of it. A node that runs the same
// program just applies it. A node that runs another first gets the command's mark from one that has applied it,
// and is held to that. While all nodes run one program, that costs nothing.

// foreignMarks is what a node has learned of other programs' commands. Only the machine's goroutine uses it.
type foreignMarks struct {
	marks     []drift.Mark
	unchecked uint64 // up to this index, nobody who could tell was within reach

	term    uint64   // of the entry that members is for
	members []Member // as of that entry
}

// A survey is what the members have said about a command that none of them has a mark for.
type survey struct {
	coming     bool     // one runs the command's program, and will apply it
	comingNext bool     // one runs a program with the same rules, and will apply it
	silent     []string // may have applied it
	forgetful  []string // may have applied it, and cannot tell
}

// foreignOutcome returns the mark of a command that another program has taken, or nil if this node is to decide.
func (n *Node[C, R]) foreignOutcome(log *raft.Log, note entry.Note) (*drift.Mark, error) {
	if !n.awaitStart() {
		return nil, errInterrupted
	}
	f, began := &n.foreign, time.Now()
	// With the same rules, only a function that breaks its contract gives another outcome. That is worth a
	// question, but not the cluster's standing still.
	trusting := note.Rules == n.machine.program.Rules || n.config.TolerateDrift
	if mark, found := drift.Find(f.marks, log.Index); found {
		return &mark, nil
	}
	if trusting && log.Index <= f.unchecked {
		return nil, nil
	}
	if leader := n.leader(); leader.ID != "" && leader.ID != n.config.ID {
		if mark, _ := n.survey([]Member{leader}, log.Index, note); mark != nil {
			return mark, nil
		}
	}
	for pause := time.Millisecond; n.Err() == nil; pause = min(2*pause, n.config.ElectionTimeout/4) {
		mark, s := n.survey(n.witnessesOf(log), log.Index, note)
		overdue := time.Since(began) > n.patience()
		switch {
		case mark != nil:
			return mark, nil
		case n.Err() != nil:
		case trusting && (!s.coming || overdue):
			f.unchecked = n.raft.LastIndex()
			return nil, nil
		case s.comingNext:
		case len(s.silent) == 0 && n.disk.State().HasForgotten(note.Rules, log.Index):
			return nil, fmt.Errorf("%w: a release with other indexes took this command and may have acknowledged it, but its outcome was lost "+
				"when this node crashed: run that release on this node until it has caught up, close it, and then upgrade again", wt.ErrSchema)
		case len(s.silent)+len(s.forgetful) == 0 && n.raft.State() == raft.Leader:
			return nil, nil // no node has ever applied it
		case overdue:
			n.complain("the node waits for the outcome of a command", fmt.Errorf("a release with other indexes took log entry %d, and %v may have "+
				"acknowledged it: start them, or run that release on any node until it has caught up", log.Index, append(s.silent, s.forgetful...)))
		}
		n.sleep(pause)
	}
	return nil, errInterrupted
}

var errInterrupted = errors.New("the node stopped while it waited for a command's outcome")

// witnessesOf returns the other nodes that may have applied an entry, among them any that was removed since.
func (n *Node[C, R]) witnessesOf(log *raft.Log) []Member {
	if f := &n.foreign; f.term != log.Term {
		if then, _, err := n.disk.MembersAt(log.Index); err == nil { // a failure stops the node
			f.term, f.members = log.Term, membersOf(then)
		}
	}
	witnesses := n.otherMembers()
	for _, m := range n.foreign.members {
		if m.ID != n.config.ID && !slices.ContainsFunc(witnesses, func(w Member) bool { return w.ID == m.ID }) {
			witnesses = append(witnesses, m)
		}
	}
	return witnesses
}

// survey asks some members for the marks from an index on, and returns the first that it gets for that index.
func (n *Node[C, R]) survey(members []Member, index uint64, note entry.Note) (_ *drift.Mark, s survey) {
	for _, m := range members {
		s.silent = append(s.silent, m.ID)
	}
	for m, got := range n.askAll(n.running, members, request{Kind: marksRequest, After: index - 1, Rules: note.Rules}) {
		if mark, found := drift.Find(got.Marks, index); found {
			n.foreign.marks = got.Marks
			return &mark, s
		}
		s.silent = slices.DeleteFunc(s.silent, func(id string) bool { return id == m.ID })
		if got.Applied < index && !got.Standing.Joining {
			s.coming = s.coming || got.Program.Build == note.Build
			s.comingNext = s.comingNext || got.Program.Rules == note.Rules
		}
		if got.Applied >= index || got.Forgotten {
			s.forgetful = append(s.forgetful, m.ID)
		}
	}
	return nil, s
}

func (n *Node[C, R]) answerMarks(r request) reply {
	state := n.disk.State()
	applied := n.machine.applied.Load() // first, so that the marks reach at least as far
	return reply{
		Result: succeeded, Applied: applied, Marks: n.machine.trail.After(r.After), Program: n.machine.program,
		Standing: standing{Joining: state.Joining}, Forgotten: state.HasForgotten(r.Rules, r.After+1),
	}
}
