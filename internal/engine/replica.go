package engine

import (
	"errors"
	"hash/crc32"
	"iter"
	"slices"

	"github.com/worktable/worktable/wal/errs"
)

// A Replica is the sole right to write to a database whose contents come from a replicated log.
type Replica struct {
	db      *DB
	writing bool // changes only in a transaction that has locked every table
}

// A reservation is the refusal of a table that belongs to a replica.
type reservation struct {
	error
	owner *Replica
}

func (r *reservation) Unwrap() error { return r.error }

// transactionRefusal returns why the running transaction, which holds the gate, may not write.
func (t *Table) transactionRefusal() error {
	if r, ok := t.gate.refusal.(*reservation); ok && r.owner.writing { //nolint:errorlint // a reservation is never wrapped
		return nil
	}
	return t.gate.refusal
}

// Reserve makes an empty database in memory refuse every write but the replica's.
func (db *DB) Reserve() (*Replica, error) {
	if db.store != nil {
		return nil, errors.New("the database is stored, but a replica's state comes from its log alone: pass one from NewDB, not OpenDB")
	}
	r := &Replica{db: db}
	return r, db.Update(func(s Scope) error {
		for _, t := range db.tables {
			h := s.Handle(t.number)
			written := h.totals() != totals{revision: t.numbering.origin}
			if t.gate.refusal != nil {
				return errors.New("the database has been given to a node before: pass a new one from NewDB")
			}
			if written {
				return t.Errorf("it has been written to, but a replica's state comes from its log alone: pass an empty database from NewDB")
			}
		}
		for _, t := range db.tables {
			t.gate.refusal = &reservation{t.Errorf("a replicated database is %w: propose a command instead", errs.ErrReadOnly), r}
			t.replicated.Store(true)
			t.startRevisions(0) // as on every other node
		}
		r.OnDue(func() {})
		return nil
	})
}

// Replicated reports whether the table belongs to a replica.
func (t *Table) Replicated() bool { return t.replicated.Load() }

// Release undoes Reserve.
func (r *Replica) Release() {
	_ = r.db.Update(func(s Scope) error { // a closed database refuses writes anyway
		for _, t := range r.db.tables {
			if _, err := s.tx.use(t); err != nil {
				return err
			}
			t.gate.refusal = nil
			t.replicated.Store(false)
			if t.revision == 0 {
				t.startRevisionsFromClock()
			}
		}
		return nil
	})
	r.OnDue(nil)
	r.db.hookRunner.Store(nil)
}

// Stop says that the replica will commit nothing more, so that watches and waits end with the cause.
func (r *Replica) Stop(cause error) { r.db.endWaits(cause) }

// RunHooksWith has run call each OnCommit function of a transaction, or leave it out.
func (r *Replica) RunHooksWith(run func(hook func())) { r.db.hookRunner.Store(&run) }

func (db *DB) runHook(hook func()) {
	if run := db.hookRunner.Load(); run != nil {
		(*run)(hook)
	} else {
		hook()
	}
}

// Clear deletes every row and resets the counters, as one commit.
func (r *Replica) Clear() error {
	return r.db.Update(func(scope Scope) error {
		return r.Permit(func() (err error) {
			var s Scratch
			for i := 0; i < len(r.db.tables) && err == nil; i++ {
				h := scope.Handle(i)
				err = h.ReplaceAll(&s, func(func(string, error) bool) {}, Counters{})
			}
			return err
		})
	})
}

// Permit lets fn write. It must be called from the callback of Update.
func (r *Replica) Permit(fn func() error) error {
	r.writing = true
	defer func() { r.writing = false }()
	return fn()
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// mix spreads the bits of x, so that sums of its results do not cancel out.
func mix(x uint64) uint64 {
	x *= 0x9e3779b97f4a7c15
	return (x ^ x>>29) * 0xd1342543de82ef95
}

func digestOf(v *version) uint64 {
	if v == nil {
		return 0
	}
	return mix(uint64(crc32.Checksum(v.bytes(), castagnoli))<<32 | uint64(v.size))
}

// Digest returns a checksum of every table's rows and counters, and one of how many rows each has. They
// are the same in any process for the same contents, however those came about, and cost the same at any
// size. Call it between commits.
func (r *Replica) Digest() (sum, counts uint64) {
	for _, t := range r.db.tables {
		var rows uint64
		t.lockLanes()
		counters := t.totalsLocked()
		for i := range t.lanes {
			rows += t.lanes[i].digest
		}
		t.unlockLanes()
		name := digestOfName(t)
		sum += name * mix(rows+mix(counters.auto+mix(counters.revision)))
		counts += name * mix(uint64(counters.rows))
	}
	return sum, counts
}

func digestOfName(t *Table) uint64 {
	return uint64(crc32.Checksum([]byte(t.plan.Table.Name), castagnoli)) | 1
}

// Written returns a checksum of how many rows the running transaction has written in each table. Call it
// from the callback of Update.
func (r *Replica) Written() (sum uint64) {
	for _, w := range r.db.enclosing(nil).used {
		sum += digestOfName(w.table) * mix(mix(uint64(w.writes.changed)))
	}
	return sum
}

// Counters is what a table holds beside its rows.
type Counters struct {
	Auto, Revision uint64
	Time           int64        // of the last commit
	History        []KeptCommit // oldest first, up to Revision
	// KeptReferences lists the indexes whose references ReplaceAll takes as they are. The rows were committed
	// under them, and orphans that an earlier WorkTable let in must not lock a replica out.
	KeptReferences []int
}

// Counters returns those of a table that is not stored, in a view.
func (h *Handle) Counters() Counters {
	sums := h.totals()
	counters := Counters{Auto: sums.auto, Revision: sums.revision, Time: sums.time}
	if r := h.table.recent; r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		counters.History = slices.DeleteFunc(r.readLocked(0, Unlimited), func(c KeptCommit) bool { return c.Revision > sums.revision })
	}
	return counters
}

// ReplaceAll makes valid rows, in any order, the whole of the table, and leaves alone those that it
// has already. It needs a transaction that is rolled back if it fails. Nothing of a replica goes to
// a store's log, so the limit on a commit does not apply.
func (h *Handle) ReplaceAll(s *Scratch, rows iter.Seq2[string, error], counters Counters) error {
	t := h.table
	w, err := h.tx.write(t)
	if err != nil {
		return err
	}
	w.restored, w.auto, w.revision = &counters, counters.Auto, counters.Revision
	kept := make([]bool, w.contents.links.end())
	for row, err := range rows {
		if err != nil {
			return err
		}
		unchecked := len(w.duplicates.unchecked)
		link, err := w.store(s, newVersion(row), &expectation{mode: Upsert, verbatim: true})
		if err != nil {
			return err
		}
		if more := int(link) + 1 - len(kept); more > 0 {
			kept = append(kept, make([]bool, more)...)
		}
		if kept[link] {
			key, _ := s.primaryKey(t, row) // store has made it once
			return t.duplicate(&t.primary, key)
		}
		kept[link] = true
		// One of the rows with a unique key may be an old one that has yet to go.
		if err := w.checkUnique(s, unchecked, 2); err != nil {
			return err
		}
	}
	for link, old := range w.contents.rows {
		if int(link) < len(kept) && !kept[link] {
			if err := w.set(s, link, old, nil); err != nil {
				return err
			}
		}
	}
	return w.checkUnique(s, 0, 1)
}

// publishRestored is publish after ReplaceAll, which sets the counters where a commit moves them on.
func (w *txTable) publishRestored(s *Scratch) {
	t, previous := w.table, w.table.revision
	t.auto.Store(w.auto)
	if !t.revised {
		t.publish(s, &w.commit, w.readers)
		return
	}
	// The restored history has the commits that this one stands for, so WatchFrom is sent there. It must
	// find them, and so this comes before any watcher can run.
	t.listeners.feedsMu.Lock()
	for _, f := range t.listeners.feeds {
		if w.revision != previous {
			f.restores++
			f.wakeWith(s)
		}
	}
	t.listeners.feedsMu.Unlock()
	w.commit.revision, w.commit.time = w.revision, w.restored.Time
	t.publish(s, &w.commit, w.readers)
	t.revision, t.time = w.revision, w.restored.Time
	t.recent.replace(s, t, w.restored.History, w.revision)
}
