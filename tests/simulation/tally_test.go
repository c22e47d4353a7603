package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A tally counts steps and outcomes, which shows that no check is idle.
type tally map[string]int

// enoughSeeds is how many it takes for all of expectedOutcomes to occur.
const enoughSeeds = 40

// expectedOutcomes leaves out the rare ones, which a change to the product could shift to a later seed.
var expectedOutcomes = []string{
	"Insert: duplicate key", "Insert: dangling reference", "Insert: invalid row", "Insert: disk full", "Delete: cascaded",
	"Delete: dangling reference", "Modify: invalid key", "UpdateIf: done", "UpdateIf: revision conflict", "Replace: done",
	"Replace: invalid key", "write in a loop", "write in a fork", "Changes: some",
	"transaction by Begin: done", "transaction by Transact: context canceled", "transaction by Update: dangling reference",
	"query with rows: And", "query with rows: Or", "query with rows: Except", "query with rows: Of", "query with rows: Targets",
	"query with rows: Counts", "query with rows: a further Page", "read of an outdated view", "row from a cursor",
	"watch: a live commit", "watch: ended by Close", "WatchFrom: a commit from the history", "WatchFrom: Synced again",
	"WatchFrom: a lost revision", "Await: done",
	"History: a change", "ViewAt: other rows than now", "ViewAt: the time of a change", "ViewAt: undo", "ViewAt: ErrCompacted",
	"expiry: cascaded", "expiry: passed over a held row", "expiry: put off by a full disk", "Checkpoint: disk full", "Compact: I/O error",
	"crash: lost a commit", "crash: kept a commit that was not acknowledged", "crash: undid a change of schema",
	"crash: during Restore", "crash: during an import", "import: done", "Once: mended orphans", "commit while rolled back",
	"ViewAt: forked", "OpenDB for reading: in another release's form",
	"OpenDB from release 2 to 1: done", "OpenDB from release 2 to 3: done", "OpenDB from release 1 to 2: duplicate key",
}

func (t tally) missing() (names []string) {
	names = slices.Clone(expectedOutcomes)
	for _, kind := range stepKinds {
		names = append(names, "step: "+kind.name)
	}
	return slices.DeleteFunc(names, func(name string) bool { return t[name] > 0 })
}

func (t tally) String() string {
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(t)) {
		fmt.Fprintf(&b, "%10d %s\n", t[name], name)
	}
	return b.String()
}

// notes says what a run has done. They are formatted only after a failure.
type notes []note

type note struct {
	format string
	args   []any
}

func (n notes) String() string {
	var b strings.Builder
	for _, note := range n {
		fmt.Fprintf(&b, note.format+"\n", note.args...)
	}
	return b.String()
}
