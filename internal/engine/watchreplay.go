package engine

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/worktable/worktable/persist/history"
)

// With a Limit in an operand, or an Of or Targets within one table, a row can enter or leave a query without being
// written. A watch of such a query needs the table as it was on both sides of each commit, and keeps neither rows
// nor a snapshot for that while it waits. When commits have come, it forks the present and undoes them from the last
// to the first. At each it judges the rows that were written, and those that the operands tie to them.

// spansOfOperands returns spans outside which no row counts for the query, or for any operand.
func (q *Query) spansOfOperands() (spans []Span) {
	switch o := q.refined().origin; {
	case o == nil && q.canWalk():
		spans = []Span{q.span()}
	case o == nil || o.anyOf == nil:
		return []Span{{}}
	}
	for _, operand := range q.setOperands() {
		spans = append(spans, operand.spansOfOperands()...)
	}
	return spans
}

// replayFeed yields the commits that the watcher has just taken, and all since.
func (w *watch) replayFeed(watcher *watcher) error {
	snap, err := watcher.readToPresent()
	if err != nil {
		return err
	}
	return w.replay(snap, func() ([]history.Commit, error) {
		commits := make([]history.Commit, len(watcher.commits))
		for i := range commits {
			queued := &watcher.commits[i]
			if err := watcher.awaitCommit(w.ctx, queued); err != nil {
				return nil, err
			}
			commits[i].Revision, commits[i].Time = queued.revision, queued.time
			for _, c := range queued.changes() {
				commits[i].Changes = append(commits[i].Changes, history.Change{Before: c.before.row(), After: c.after.row()})
			}
		}
		return commits, nil
	})
}

// replayHistory is catchUp by a replay.
func (w *watch) replayHistory(snap *snapshot, round uint64) error {
	t := w.query.Table()
	return w.replay(snap, func() (commits []history.Commit, err error) {
		if err := t.awaitDurable(w.ctx, round); err != nil {
			return nil, err
		}
		for part, err := range t.commitsBetween(w.ctx, w.passed, snap.revision, t.numbering.horizon) {
			if err != nil {
				return nil, err
			}
			if len(commits) == 0 || commits[len(commits)-1].Revision != part.Revision {
				commits = append(commits, history.Commit{Revision: part.Revision, Time: part.Time})
			}
			last := &commits[len(commits)-1]
			last.Changes = append(last.Changes, part.Changes...)
		}
		return commits, nil
	})
}

// replay yields the commits that lead up to a snapshot. It releases that first, since the loop may take any time.
func (w *watch) replay(snap *snapshot, read func() ([]history.Commit, error)) error {
	var commits []history.Commit
	verdicts, err := func() (_ [][]verdict, err error) {
		defer snap.release()
		if commits, err = read(); err != nil {
			return nil, err
		}
		return w.query.judgeCommits(w.ctx, snap, commits)
	}()
	if err != nil {
		return err
	}
	for i, commit := range commits {
		for _, v := range verdicts[i] {
			if err := w.offer(v, commit.Revision, commit.Time); err != nil {
				return err
			}
		}
		if err := w.endCommit(); err != nil {
			return err
		}
		w.passed = commit.Revision
	}
	return nil
}

// judgeCommits returns what each of the commits that lead up to a snapshot has done to the query.
func (q *Query) judgeCommits(ctx context.Context, snap *snapshot, commits []history.Commit) ([][]verdict, error) {
	t := q.Table()
	base := &viewHold{db: t.db, snapshots: make([]*snapshot, len(t.db.tables))}
	base.snapshots[t.number] = snap
	r := rewind{fork: newOverlaid(&Tx{db: t.db, ctx: ctx, base: base, isFork: true}, t)}
	r.before = r.now()
	defer r.close()
	verdicts := make([][]verdict, len(commits))
	for i, commit := range slices.Backward(commits) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := r.undo(commit.Changes); err != nil {
			return nil, err
		}
		verdicts[i] = r.judge(q)
	}
	return verdicts, nil
}

// A rewind takes a fork back, one commit at a time.
type rewind struct {
	fork          *txTable
	before, after *instant // the commit that was undone last
	written       keySet   // by that commit
}

// A keySet is some primary keys.
type keySet map[string]bool

// An instant is the table between two commits, with the sets that have been asked about.
type instant struct {
	*evaluation
	rows   *rowIDs
	setsOf map[*Query]*rowSet
}

// now returns the fork as it is, which later writes to it do not change.
func (r *rewind) now() *instant {
	e := newEvaluation()
	e.addSource(r.fork.table, r.fork.source())
	return &instant{e, e.rowsOf(r.fork.table), map[*Query]*rowSet{}}
}

func (r *rewind) close() {
	r.before.close()
	if r.after != nil {
		r.after.close()
	}
}

func (at *instant) set(q *Query) *rowSet {
	if at.setsOf[q] == nil {
		at.setsOf[q] = at.setOf(q)
	}
	return at.setsOf[q]
}

// find returns the row with a primary key, or "", and whether it is in a query.
func (at *instant) find(q *Query, key string) (row string, in bool) {
	id, row := at.rows.find(&at.scratch, key)
	return row, row != "" && at.set(q).has(id, row)
}

func (at *instant) keyOf(row string) string {
	key, _ := at.scratch.primaryKey(at.rows.table, row) // a stored row's key is valid
	return strings.Clone(key)
}

// undo checks nothing, since the past was valid.
func (r *rewind) undo(changes []history.Change) error {
	w, s := r.fork, borrowScratch()
	defer s.giveBack()
	r.written = make(keySet, len(changes))
	err := w.operate(s, func() (err error) {
		for i := len(changes) - 1; i >= 0 && err == nil; i-- {
			key := r.before.keyOf(max(changes[i].Before, changes[i].After)) // either that is a row will do
			r.written[key] = true
			var change rowChange
			change.link, change.before = w.lookup(s, w.contents.indexes[0], key, latestStep)
			if row := changes[i].Before; row != "" {
				change.after = newVersion(row)
			}
			if !change.void() {
				_, err = w.apply(s, w.table.primary.withHash(key), change)
			}
		}
		return err
	})
	if r.after != nil {
		r.after.close()
	}
	r.before, r.after = r.now(), r.before
	return err
}

// judge returns the verdicts of the commit that was undone last, in the order of the primary key.
func (r *rewind) judge(q *Query) (verdicts []verdict) {
	for _, key := range slices.Sorted(maps.Keys(r.suspects(q))) {
		if v := r.judgeRow(q, key); v.was != v.is || v.is && r.written[key] {
			verdicts = append(verdicts, v)
		}
	}
	return verdicts
}

func (r *rewind) judgeRow(q *Query, key string) (v verdict) {
	v.before, v.was = r.before.find(q, key)
	v.after, v.is = r.after.find(q, key)
	return v
}

// suspects returns the rows that the commit has written, and all others that may have entered or left a query.
func (r *rewind) suspects(q *Query) keySet {
	keys := maps.Clone(r.written)
	if q.isWindow() {
		for _, at := range [...]*instant{r.before, r.after} {
			window := at.set(q)
			window.collect(Unlimited)
			for _, id := range window.members.list {
				keys[at.keyOf(at.rows.row(id))] = true
			}
		}
		return keys
	}
	for _, operand := range q.setOperands() {
		if operand.otherRowsDecide() {
			maps.Copy(keys, r.suspects(operand))
		}
	}
	switch o := q.refined().origin; {
	case o == nil:
	case o.parents != nil:
		r.addReferrers(keys, q, o.parents)
	case o.children != nil:
		r.addTargets(keys, o.via, o.children)
	}
	return keys
}

// addReferrers adds the rows that refer, by the index of q, to one that has entered or left parents.
func (r *rewind) addReferrers(keys keySet, q, parents *Query) {
	at, span := r.after, q.span()
	var c *Cursor
	for key := range r.suspects(parents) {
		if v := r.judgeRow(parents, key); v.was != v.is {
			c = at.reopen(c, at.rows, span.Index, at.referrersOf(q.Index(), &span, q.Table(), max(v.before, v.after)))
			for _, row := range c.collect() {
				keys[at.keyOf(row)] = true
			}
		}
	}
}

// addTargets adds the rows that a suspect among children refers to or has referred to, by the index of via.
func (r *rewind) addTargets(keys keySet, via, children *Query) {
	entries := &r.after.scratch.probe.Entries
	for key := range r.suspects(children) {
		v := r.judgeRow(children, key)
		for _, child := range [...]string{v.before, v.after} {
			if child == "" || !v.was && !v.is {
				continue
			}
			_ = via.Index().Entries(entries, child) // a stored row's keys are valid
			for i := range entries.Len() {
				if target, refers := via.Index().Target(entries.At(i)); refers {
					keys[strings.Clone(target)] = true
				}
			}
		}
	}
}
