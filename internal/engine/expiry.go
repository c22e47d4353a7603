package engine

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/worktable/worktable/internal/expiry"
	"github.com/worktable/worktable/persist/keyplan"
)

// Expired rows are deleted by transactions, in batches. A batch walks an index from its earliest time on,
// asks package expiry which of the due rows can go and what must go with them, and only then deletes. What it
// deletes depends on the tables and the due times alone, so the same code keeps replicas equal.

const (
	// A batch ends once so many due rows of its index can go, or so many rows with all that they take along,
	// or once their deletes log so many bytes. Replicas replay old log entries, so the first two are fixed.
	expiryBatch = 256
	fullRows    = 16 * expiryBatch
	fullLogged  = 16 << 20

	recordBytes = 40 // as wal.MaxCommit counts them
)

// An expiringIndex is an index on the time at which rows are deleted.
type expiringIndex struct {
	index  int
	bounds keyplan.Bounds // of the times that are not zero
}

// dueRows is the rows of a table that are due by one of its indexes.
type dueRows struct {
	table *Table
	span  Span
}

func (t *Table) dueBy(index int, now time.Time) dueRows {
	return dueRows{t, Span{Index: index, Bounds: t.plan.Indexes[index].DueBy(now)}}
}

// firstDueAfter returns when the first row falls due that is not due by now.
func (h *Handle) firstDueAfter(index int, now time.Time) (time.Time, bool) {
	x := h.table.plan.Indexes[index]
	span := Span{Index: index, Bounds: x.Expiring()}
	if due := x.DueBy(now); !due.Empty {
		span.Bounds.From(upperEnd(due.High))
	}
	c := h.Open(&span, false, 1)
	defer c.Close()
	rows := c.Next()
	if len(rows) == 0 {
		return time.Time{}, false
	}
	entry, _ := h.table.placeOf(&c.scratch, &span, rows[0])
	return x.Due(entry), true
}

// A sweepTx is a transaction that deletes expired rows from one group of tables.
type sweepTx struct {
	tx      *Tx
	sweeper *sweeper
	due     []dueRows // by all of the group's indexes
	// patience is how many rows it may look at in vain before it lets writers in, or 0 for any number. That
	// count depends on what the sweeper remembers, so a replica must not stop for it.
	patience int

	deleted int
	logged  int64
	inVain  int
	full    bool // the commit has no room for the next step

	scratch Scratch
	owners  keyplan.Entries
}

// deleteSome deletes about so many rows, by the indexes from one on. It returns the first that has any left.
func (st *sweepTx) deleteSome(at, quota int) (int, error) {
	for ; at < len(st.due); at++ {
		finished, err := st.deleteFrom(at, func() bool { return st.deleted < quota && st.inVain < st.patience })
		if !finished || err != nil {
			return at, err
		}
	}
	return at, nil
}

// deleteFrom deletes batches of one index, while goOn says so. It reports whether none is left.
func (st *sweepTx) deleteFrom(at int, goOn func() bool) (finished bool, err error) {
	for !finished && err == nil && !st.full && goOn() {
		var going map[*Table][]string
		going, finished = st.planBatch(at)
		for _, t := range st.sweeper.tables {
			if len(going[t]) == 0 || err != nil {
				continue
			}
			var w *txTable
			if w, err = st.tx.write(t); err == nil {
				_, err = w.deleteAll(&st.scratch, going[t])
			}
		}
	}
	return finished, err
}

// planBatch returns the due rows of the next batch, and whether that leaves none in the index that could go.
func (st *sweepTx) planBatch(at int) (going map[*Table][]string, finished bool) {
	// With every gate of the group closed, a commit is either seen here or finds the holds afterwards.
	for _, t := range st.sweeper.tables {
		st.use(t)
	}
	held := &st.sweeper.held
	held.Lock()
	defer held.Unlock()
	held.review(st)

	b := sweepBatch{sweepTx: st, plan: expiry.NewPlan(st, &held.holds, st.sweeper.mostLogged), going: map[*Table][]string{}}
	due := &st.due[at]
	rest := due.span.Bounds
	for finished = true; finished && held.skip(at, &rest); {
		c := st.use(due.table).source().open(&Span{Index: due.span.Index, Bounds: rest}, false, expiryBatch)
		rows := c.Next()
		taken := 0
		for taken < len(rows) && b.hasRoom() && b.take(due.table, rows[taken]) {
			taken++
		}
		finished = taken == len(rows) && b.hasRoom()
		if taken > 0 {
			last, _ := due.table.placeOf(&st.scratch, &due.span, rows[taken-1])
			rest.From(justAfter(last))
		} else if finished {
			rest.From(upperEnd(rest.High))
		}
		c.Close()
	}
	held.noteWalked(at, rest.Low)
	st.deleted, st.inVain = st.deleted+b.rows, b.inVainSoFar()
	return b.going, finished
}

// A sweepBatch is a batch that is being planned.
type sweepBatch struct {
	*sweepTx
	plan        *expiry.Plan
	going       map[*Table][]string
	taken, rows int
	bytes       int64
}

func (b *sweepBatch) inVainSoFar() int { return b.inVain + max(b.plan.Looked()-b.rows, 0) }

func (b *sweepBatch) hasRoom() bool {
	return b.taken < expiryBatch && b.rows < fullRows && b.bytes < fullLogged && (b.patience == 0 || b.inVainSoFar() < b.patience)
}

// take adds a due row to the batch, unless it is held. It returns false if the batch has ended part of the way.
func (b *sweepBatch) take(t *Table, encoded string) bool {
	if len(t.referrers) == 0 {
		row := expiry.Row{ID: expiry.ID{Table: t.number}, Data: encoded}
		b.taken++
		return b.add(expiry.Step{Due: []expiry.Row{row}, Rows: 1, Logged: b.Logged(row)})
	}
	row := b.rowOf(t, encoded)
	if !b.plan.CanGo(row) {
		return true
	}
	b.taken++
	for step := range b.plan.Steps(row) {
		if step.TooLarge {
			first := b.table(step.Due[0].ID)
			t.db.logger().Warn("worktable: a due row stays, since what cascades from it does not fit in a commit",
				"table", first.plan.Table.Name, "row", first.nameOf(step.Due[0].Data))
		} else if !b.add(step) {
			return false
		}
	}
	return true
}

func (b *sweepBatch) add(step expiry.Step) bool {
	if b.bytes >= fullLogged {
		return false
	}
	if b.logged > 0 && b.logged+step.Logged > b.sweeper.mostLogged {
		b.full = true
		return false
	}
	for _, row := range step.Due {
		t := b.table(row.ID)
		b.going[t] = append(b.going[t], row.Data)
	}
	b.rows, b.bytes, b.logged = b.rows+step.Rows, b.bytes+step.Logged, b.logged+step.Logged
	return true
}

func (st *sweepTx) use(t *Table) *txTable {
	w, _ := st.tx.use(t) // it has the locks of the whole group
	return w
}

func (st *sweepTx) table(id expiry.ID) *Table { return st.sweeper.db.tables[id.Table] }

func (st *sweepTx) rowOf(t *Table, encoded string) expiry.Row {
	key, _ := st.scratch.primaryKey(t, encoded)
	return expiry.Row{ID: expiry.ID{Table: t.number, Key: strings.Clone(key)}, Data: encoded}
}

// Referrers is part of expiry.Tables.
func (st *sweepTx) Referrers(row expiry.Row, cascade bool) iter.Seq[expiry.Row] {
	return func(yield func(expiry.Row) bool) {
		for _, ref := range st.table(row.ID).referrers {
			if ref.plan().Cascade != cascade {
				continue
			}
			_, c := st.tx.referringTo(ref, row.Key, 1)
			for rows := c.Next(); len(rows) > 0; rows = c.Next() {
				if slices.ContainsFunc(rows, func(encoded string) bool { return !yield(st.rowOf(ref.from, encoded)) }) {
					c.Close()
					return
				}
			}
			c.Close()
		}
	}
}

// Owners is part of expiry.Tables.
func (st *sweepTx) Owners(row expiry.Row) iter.Seq[expiry.Row] {
	return func(yield func(expiry.Row) bool) {
		for _, ref := range st.table(row.ID).references {
			if !ref.plan().Cascade || ref.plan().Entries(&st.owners, row.Data) != nil {
				continue
			}
			for i := range st.owners.Len() {
				key, refers := ref.plan().Target(st.owners.At(i))
				if !refers {
					continue
				}
				w := st.use(ref.to)
				_, v := w.lookup(&st.scratch, w.contents.indexes[0], key, latestStep)
				if !yield(expiry.Row{ID: expiry.ID{Table: ref.to.number, Key: strings.Clone(key)}, Data: v.row()}) {
					return
				}
			}
		}
	}
}

// Due is part of expiry.Tables.
func (st *sweepTx) Due(row expiry.Row) bool {
	for i := range st.due {
		if due := &st.due[i]; due.table.number == row.Table {
			if _, inSpan := due.table.placeOf(&st.scratch, &due.span, row.Data); inSpan {
				return true
			}
		}
	}
	return false
}

// Logged is part of expiry.Tables.
func (st *sweepTx) Logged(row expiry.Row) int64 {
	switch t := st.table(row.ID); {
	case t.log == nil:
		return 0
	case t.plan.Table.History > 0:
		return 2*recordBytes + int64(len(row.Data))
	}
	return recordBytes
}
