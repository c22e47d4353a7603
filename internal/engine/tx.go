package engine

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
)

// A Tx is a transaction. Only one runs at a time, and it holds the gate of every table that it has
// used until it ends, which makes it serializable.
type Tx struct {
	db      *DB
	first   txTable // the tables in use are a list that starts here; most transactions use one
	bytes   int64
	stored  bool // it has used a stored table
	ended   atomic.Bool
	visible atomic.Bool // the instant of the commit, for point reads of all its tables
}

// errUnfinished is the outcome of work that a panic has cut short.
var errUnfinished = errors.New("unfinished")

// Update runs fn once, as a transaction.
func (db *DB) Update(fn func(Scope) error) error {
	if err := db.lockTransactions("a transaction"); err != nil {
		return err
	}
	if db.closed.Load() {
		db.txMu.Unlock()
		return errDatabaseClosed
	}
	tx := &Tx{db: db}
	event, err := tx.run(fn)
	if !tx.stored {
		return err
	}
	return db.settle(event, err)
}

func (db *DB) lockTransactions(what string) error {
	if !db.txMu.TryLock() {
		if db.insideCallback() {
			return fmt.Errorf("%s on the database was %w of its own, and would wait for it forever", what, errs.ErrInTransaction)
		}
		db.txMu.Lock()
	}
	return nil
}

// run lets go of every lock, whichever way fn leaves.
//
//go:noinline
func (tx *Tx) run(fn func(Scope) error) (event uint64, err error) {
	returned := false
	defer func() {
		if !returned {
			// Deferred calls further up run on top of the callback's frames, which must mean nothing now.
			tx.db.number.Store(databases.Add(1) - 1)
		}
		tx.finish()
	}()
	err = enterCallback(tx.db.number.Load(), tx, fn)
	if returned = true; err != nil {
		return 0, err
	}
	if event, err = tx.log(); err == nil {
		tx.publish()
	}
	return event, err
}

func (tx *Tx) tables(yield func(*txTable) bool) {
	for w := &tx.first; w != nil && w.table != nil && yield(w); {
		w = w.next
	}
}

func (tx *Tx) use(t *Table) (*txTable, error) {
	if tx.ended.Load() {
		return nil, t.ended("transaction")
	}
	w := &tx.first
	for w.table != t && w.table != nil {
		if w.next == nil {
			w.next = new(txTable)
		}
		w = w.next
	}
	if w.table == nil {
		t.closeGate()
		t.gate.inTx.Store(true)
		w.tx, w.table, w.auto, w.writes = tx, t, t.auto.Load(), w.fewWrites[:0]
		tx.stored = tx.stored || t.log != nil
	}
	return w, nil
}

func (tx *Tx) mustUse(t *Table) *txTable {
	w, err := tx.use(t)
	if err != nil {
		panic(err)
	}
	return w
}

func (tx *Tx) write(t *Table) (*txTable, error) {
	w, err := tx.use(t)
	if err != nil {
		return nil, err
	}
	return w, t.transactionRefusal()
}

func (tx *Tx) log() (event uint64, err error) {
	if !tx.stored {
		return 0, nil
	}
	records := tx.db.records[:0]
	for w := range tx.tables {
		t := w.table
		if t.log == nil {
			continue
		}
		for i := range w.writes {
			if c := &w.writes[i]; c.before != c.after {
				records = append(records, t.record(c.link, c.after, 0))
			}
		}
		if w.auto != t.auto.Load() {
			records = append(records, wal.Record{Op: wal.Counter, Table: t.id, Auto: w.auto})
		}
	}
	if len(records) > 0 {
		event, err = tx.db.log.AppendBatch(records)
	}
	if clear(records); cap(records) > keptRecords {
		records = nil
	}
	tx.db.records = records
	return event, err
}

// keptRecords bounds the buffer that transactions hand on to each other.
const keptRecords = 1024

// publish makes every change visible at one instant. Snapshots wait at the lanes. Point reads do not
// wait: from that instant until the directories have caught up, they read the transaction's rows.
func (tx *Tx) publish() {
	changes := false
	for w := range tx.tables {
		w.prepare()
		changes = changes || w.changed
	}
	if !changes {
		tx.visible.Store(true)
		return
	}
	tx.db.publishMu.Lock()
	for w := range tx.tables {
		if t := w.table; w.changed {
			t.lockLanes()
			w.readers = t.readers()
			t.committing.Store(w)
			t.commitSeq.Add(1)
		}
	}
	tx.visible.Store(true)
	for w := range tx.tables {
		if w.changed {
			w.install()
		}
	}
	tx.db.publishMu.Unlock()
}

func (tx *Tx) finish() {
	tx.ended.Store(true)
	for w := range tx.tables {
		w.sweep(&tx.db.scratch, tx.visible.Load())
		w.table.gate.inTx.Store(false)
		w.table.gate.Unlock()
	}
	tx.db.scratch.Forget()
	tx.db.txMu.Unlock()
}
