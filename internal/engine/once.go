package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/wal"
)

// A Once is the function of wt.Once.
type Once struct {
	Name string
	// Bind takes the generated function that makes a transaction from a Scope. It fails if that is another database's.
	Bind func(txOf any) (func(Scope) error, error)
}

// BindOnce readies c.Onces to be run, and lists their names for the store.
func (c *Config) BindOnce(txOf any) error {
	functions := map[string]func(Scope) error{}
	for _, once := range c.Onces {
		if slices.Contains(c.Once, once.Name) {
			return fmt.Errorf("wt.Once: two functions have the name %q", once.Name)
		}
		fn, err := once.Bind(txOf)
		if err != nil {
			return err
		}
		functions[once.Name], c.Once = fn, append(c.Once, once.Name)
	}
	c.runOnce = func(names []string, tx Scope) error {
		for _, name := range names {
			if err := functions[name](tx); err != nil {
				return fmt.Errorf("wt.Once(%q): %w", name, err)
			}
		}
		return nil
	}
	return nil
}

// runOnce runs a transaction on tables whose store has yet to switch to them. It goes to commit in place of the log.
func (db *DB) runOnce(ctx context.Context, store *persist.Store, commit func([]wal.Record) error, fn func(Scope) error) error {
	if err := db.attach(ctx, store); err != nil {
		return err
	}
	// Nothing else may write before the open has ended. Linking the references again brings new sweepers.
	db.stopSweepers()
	db.journal = commit
	defer func() {
		db.journal = nil
		_ = db.linkReferences() // as in attach
	}()
	return db.Update(fn)
}

// logRecords queues the transaction's records, or gives them to the journal.
func (tx *Tx) logRecords(s *Scratch) (event uint64, err error) {
	if tx.db.journal == nil {
		return s.logRecords(tx.db.log)
	}
	err = tx.db.journal(s.records)
	s.records = nil
	return 0, err
}
