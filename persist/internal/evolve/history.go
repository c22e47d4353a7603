package evolve

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/worktable/worktable/persist/convert"
	"github.com/worktable/worktable/persist/internal/archive"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
)

// mayDropHistory reports whether AllowDrop names a table's history.
func (o *opening) mayDropHistory(table string) bool {
	return convert.MayDropHistory(o.Droppable(o.Renames), table)
}

// checkHistoryTag refuses to discard kept history just because its tag is gone.
func (o *opening) checkHistoryTag(stored *format.Table, declared *keyplan.Plan) error {
	name := declared.Table.Name
	kept := len(stored.Archives) > 0 || o.store.LastAtOpen[stored.ID].Revision > stored.Revision
	if stored.Schema.History == 0 || declared.Table.History > 0 || !kept || o.mayDropHistory(name) {
		return nil
	}
	return fmt.Errorf("%w: table %s has kept history, but its tag is gone: put history=%v back on the pk, or pass wt.AllowDrop(%q) to discard it",
		errs.ErrSchema, name, stored.Schema.History, name+".history")
}

// carryHistory puts the old generation's history before that of the change itself.
func (p *past) carryHistory(ctx context.Context) (err error) {
	if p.From.Table.History == 0 || p.To.Table.History == 0 {
		return nil
	}
	archives := p.old.Archives
	if p.RewritesRows() || p.Same[0] != 0 { // filters are made of primary keys
		firstNew := p.store.NextFile
		archives, err = p.convertHistory(ctx)
		if _, unfit := errors.AsType[*historyError](err); unfit && p.mayDropHistory {
			p.store.Logger.Warn("dropped a history that could not be converted", "dir", p.store.Dir.Path, "error", err)
			return p.removeArchivesFrom(firstNew)
		}
	}
	p.next.Archives, p.next.Since = slices.Concat(archives, p.next.Archives), p.old.Since
	return err
}

// convertHistory returns copies of the old archives in the new form, which it has read back.
func (p *past) convertHistory(ctx context.Context) ([]format.Archive, error) {
	converted := format.NewTable(p.next.ID, p.next.Generation, p.To)
	converter, checked := p.Converter(), !p.Migrates
	c := archive.Copy{From: p.store.Dir, To: p.store.Dir, NextFile: &p.store.NextFile}
	c.Convert = func(revision uint64, stored string) (string, error) {
		row, err := converter.Convert(stored)
		if errors.Is(err, convert.ErrDropRow) {
			return "", ctx.Err()
		}
		if err == nil && !checked {
			checked, err = true, p.checkSameKey(stored, row)
		}
		if err != nil {
			return "", &historyError{p.To.Table.Name, revision, err}
		}
		if p.Migrates {
			p.noteKey(row, converter.Unmigrated())
		}
		return row, ctx.Err()
	}
	err := c.Archives(ctx, p.old, converted, p.old.Archives)
	for i := 0; err == nil && i < len(converted.Archives); i++ {
		err = archive.Check(p.store.Dir, converted, converted.Archives[i], func(int64) error { return ctx.Err() })
	}
	return converted.Archives, err
}

// checkSameKey finds a migration that counts or draws primary keys. It would give each version of a row
// in the history a key of its own.
func (p *past) checkSameKey(stored, row string) error {
	again, err := p.Converter().Convert(stored)
	if err == nil && !p.To.Indexes[0].SameFields(row, again) {
		return errors.New("the migration gives one row another primary key each time")
	}
	return nil // an error here is not about the key, and the first call has succeeded
}

func (p *past) removeArchivesFrom(number uint64) (err error) {
	for ; number < p.store.NextFile; number++ {
		err = errors.Join(err, p.store.Dir.Remove(format.ArchiveFile.Name(number)))
	}
	return err
}

// A historyError is a row of the history that cannot take its new form.
type historyError struct {
	table    string
	revision uint64
	cause    error
}

func (e *historyError) Error() string {
	return fmt.Sprintf("%v: table %s: its history cannot be converted at revision %d: %v; pass wt.AllowDrop(%q) to discard the history",
		errs.ErrSchema, e.table, e.revision, e.cause, e.table+".history")
}

func (e *historyError) Unwrap() []error { return []error{errs.ErrSchema, e.cause} }
