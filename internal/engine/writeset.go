package engine

import (
	"math"
	"math/bits"
	"slices"

	"github.com/worktable/worktable/internal/hashtable"
)

// A writeSet is the versions that a transaction has written in one table, which are private until it
// commits. It counts writes in steps, so that a loop does not see those made in its own body.
type writeSet struct {
	changes []rowChange  // one for each link
	states  []writeState // one for each change
	// byLink is a hash table of positions plus one, at most half full, made once there are too many changes
	// to search. A Go map took a fifth of a large transaction's time.
	byLink []uint32
	// scattered is set once some link is not its change's position. Until then no table is needed, which is
	// the rule in an overlay, and in a table that was empty.
	scattered bool
	changed   int // changes that are not void

	// goneKeys has the primary keys of the rows that were inserted and then deleted, by link.
	goneKeys map[uint32]string

	step  uint64
	loops []uint64 // the step at which each open loop began, in ascending order

	fewChanges [2]rowChange
	fewStates  [2]writeState
}

// A writeState is what a transaction knows of a link beside its change.
type writeState struct {
	step    uint64        // of the latest write
	earlier *earlierWrite // kept while a loop may need it
}

type earlierWrite struct {
	version *version
	step    uint64
	earlier *earlierWrite
}

const (
	latestStep      = math.MaxUint64
	searchedChanges = 16
)

func (ws *writeSet) init() { ws.changes, ws.states = ws.fewChanges[:0], ws.fewStates[:0] }

// find returns the position of a link's change, or -1.
func (ws *writeSet) find(link uint32) int {
	if !ws.scattered {
		if uint64(link) < uint64(len(ws.changes)) {
			return int(link)
		}
		return -1
	}
	if ws.byLink == nil {
		return slices.IndexFunc(ws.changes, func(c rowChange) bool { return c.link == link })
	}
	return int(*ws.slotOf(link)) - 1
}

// slotOf returns the slot that has a link, or else the free one where it belongs. Links are mostly given in
// sequence, so those of one cache line stay together.
func (ws *writeSet) slotOf(link uint32) *uint32 {
	const together = 16
	for i := hashtable.Word(uint64(link/together))*together + uint64(link%together); ; i += together + 1 {
		slot := &ws.byLink[i&uint64(len(ws.byLink)-1)]
		if *slot == 0 || ws.changes[*slot-1].link == link {
			return slot
		}
	}
}

// reserve makes room for more changes.
func (ws *writeSet) reserve(more int) {
	n := len(ws.changes) + more
	if n > cap(ws.changes) {
		more = max(more, len(ws.changes)) // append would grow a large slice by only a quarter, and copy it many more times
		ws.changes, ws.states = slices.Grow(ws.changes, more), slices.Grow(ws.states, more)
	}
	if ws.scattered && 2*n > len(ws.byLink) && n > searchedChanges {
		ws.byLink = make([]uint32, 1<<bits.Len(uint(2*cap(ws.changes))))
		for i := range ws.changes {
			*ws.slotOf(ws.changes[i].link) = uint32(i + 1)
		}
	}
}

// versionAt returns the version of the change at position i, after the given number of writes.
func (ws *writeSet) versionAt(i int, step uint64) *version {
	if ws.states[i].step <= step {
		return ws.changes[i].after
	}
	for write := ws.states[i].earlier; write != nil; write = write.earlier {
		if write.step <= step {
			return write.version
		}
	}
	return ws.changes[i].before
}

// write replaces before with after. i is what find gave for the link.
func (ws *writeSet) write(i int, link uint32, before, after *version) *rowChange {
	if i < 0 {
		i = ws.add(link, before)
	} else {
		ws.keepForLoops(&ws.states[i], before)
	}
	change, state := &ws.changes[i], &ws.states[i]
	if !change.void() {
		ws.changed--
	}
	ws.step++
	change.after, state.step = after, ws.step
	if !change.void() {
		ws.changed++
	}
	return change
}

// keepForLoops keeps a version that is being replaced if an open loop sees it, and drops those that were
// kept for loops that have ended since.
func (ws *writeSet) keepForLoops(state *writeState, replaced *version) {
	for state.earlier != nil && !ws.hasLoopIn(state.earlier.step, state.step) {
		state.earlier = state.earlier.earlier
	}
	if ws.hasLoopIn(state.step, latestStep) {
		state.earlier = &earlierWrite{replaced, state.step, state.earlier}
	}
}

// hasLoopIn reports whether an open loop began at a step with from <= step < to.
func (ws *writeSet) hasLoopIn(from, to uint64) bool {
	i, _ := slices.BinarySearch(ws.loops, from)
	return i < len(ws.loops) && ws.loops[i] < to
}

func (ws *writeSet) add(link uint32, committed *version) int {
	i := len(ws.changes)
	ws.scattered = ws.scattered || int(link) != i
	ws.reserve(1)
	if ws.byLink != nil {
		*ws.slotOf(link) = uint32(i + 1)
	}
	ws.changes = append(ws.changes, rowChange{link: link, before: committed, after: committed})
	ws.states = append(ws.states, writeState{})
	return i
}

// size returns what the change at position i counts towards the size of the commit. i may be -1.
func (ws *writeSet) size(i int) int64 {
	if i < 0 || ws.changes[i].void() {
		return 0
	}
	return int64(len(ws.changes[i].after.row()))
}

func (ws *writeSet) beginLoop() (step uint64) {
	ws.loops = append(ws.loops, ws.step)
	return ws.step
}

func (ws *writeSet) endLoop(step uint64) {
	i := slices.Index(ws.loops, step)
	ws.loops = slices.Delete(ws.loops, i, i+1)
}
