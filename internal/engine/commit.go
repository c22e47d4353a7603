package engine

import (
	"slices"

	"github.com/worktable/worktable/persist/history"
	"github.com/worktable/worktable/wal"
)

// Every commit, of one row or of a transaction, ends in the same three steps:
//
//  1. log: it is queued before it is published, so any write that has seen it is logged after it;
//  2. publish: under lanes, it becomes the latest state, which readers are shown once it is synced;
//  3. announce: with no lane held, it wakes those who wait for it.

// A tableCommit is what one commit does to one table.
type tableCommit struct {
	contents *contents
	changes  []rowChange // one for each link
	auto     uint64      // if not 0, the counter of automatic keys rises to this
	revision uint64      // 0 if the commit takes none
	time     int64       // 0 unless the table has history
	event    uint64      // in the log; 0 if the table is not stored
	round    uint64      // that shows it; 0 if its publication does
}

// A rowChange replaces one version with another. Either may be nil. If they are the same, a transaction
// has taken its write back.
type rowChange struct {
	before, after *version
	link          uint32
	rekeyed       bool // some version in between, or after, lacks a key of the one before it
}

func (c *rowChange) void() bool { return c.before == c.after }

// appendRecords adds what the log needs to repeat the commit.
func (t *Table) appendRecords(records []wal.Record, commit *tableCommit) []wal.Record {
	if commit.revision != 0 {
		revision := wal.Record{Op: wal.Revision, Table: t.id, Auto: commit.revision}
		if commit.time != 0 {
			revision.Row = history.EncodeTime(commit.time)
		}
		records = append(records, revision)
	}
	records = slices.Grow(records, len(commit.changes))
	auto := commit.auto
	for i := range commit.changes {
		c := &commit.changes[i]
		if c.void() {
			continue
		}
		if c.before != nil && t.plan.Table.History > 0 {
			records = append(records, wal.Record{Op: wal.Before, Table: t.id, Link: c.link, Row: c.before.row()})
		}
		if c.after == nil {
			records = append(records, wal.Record{Op: wal.Remove, Table: t.id, Link: c.link})
			continue
		}
		records = append(records, wal.Record{Op: wal.Set, Table: t.id, Link: c.link, Auto: auto, Row: c.after.row()})
		auto = 0
	}
	if auto != 0 {
		records = append(records, wal.Record{Op: wal.Counter, Table: t.id, Auto: auto})
	}
	return records
}

// keptRecords bounds the buffer that a Scratch keeps from one commit to the next.
const keptRecords = 1024

// logRecords queues s.records as one commit, and empties it.
func (s *Scratch) logRecords(log *wal.Log) (event uint64, err error) {
	switch len(s.records) {
	case 0:
	case 1:
		event, err = log.Append(s.records[0])
	default:
		event, err = log.AppendBatch(s.records)
	}
	clear(s.records)
	s.records = s.records[:0]
	if cap(s.records) > keptRecords {
		s.records = nil
	}
	return event, err
}

// publish makes a commit the table's state. The caller holds the lanes of its links, and took readers
// from outdateSnapshots under them.
func (t *Table) publish(s *Scratch, commit *tableCommit, readers *snapshot) {
	commit.round = t.noteRound()
	// Watchers' feeds stay locked throughout, so that their order is the order that readers saw.
	watched := t.listeners.count > 0 && t.listeners.match(s, commit)
	// The counter is raised first, or an insert could take the number of a row that is there.
	for last := t.auto.Load(); last < commit.auto; last = t.auto.Load() {
		t.auto.CompareAndSwap(last, commit.auto)
	}
	counted := false
	for i := range commit.changes {
		c := &commit.changes[i]
		if c.void() {
			continue
		}
		lane := t.laneOf(c.link)
		commit.contents.install(lane, c, readers)
		if !counted {
			lane.commits++
			counted = true
		}
	}
	if commit.revision != 0 {
		t.revision, t.time = commit.revision, commit.time
		t.recent.add(s, t, commit)
	}
	if watched {
		t.listeners.deliver(s, commit)
	}
}

func (c *contents) install(lane *lane, change *rowChange, readers *snapshot) {
	mustBeLocked(&lane.Mutex)
	t := c.table
	if before := change.before; before != nil {
		lane.rows--
		lane.bytes -= int64(before.size)
		if readers != nil {
			c.retain(change, readers)
		}
	}
	if after := change.after; after != nil {
		lane.rows++
		lane.bytes += int64(after.size)
		after.stamp = t.epoch
	}
	if t.replicated.Load() {
		lane.digest += digestOf(change.after) - digestOf(change.before)
	}
	c.current.slot(change.link).Store(change.after)
}

// announce follows publish, once the lanes are free.
func (t *Table) announce(s *Scratch, commit *tableCommit) {
	for i, sleepers := range s.wake {
		close(sleepers)
		s.wake[i] = nil
	}
	s.wake = s.wake[:0]
	t.noteCommit(commit)
	if t.concernsSweeper() {
		t.sweeper.notice(s, t, commit)
	}
}

func (t *Table) concernsSweeper() bool { return len(t.expiring) > 0 || len(t.references) > 0 }
