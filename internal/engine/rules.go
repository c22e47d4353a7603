package engine

import (
	"encoding/binary"
	"errors"

	"github.com/worktable/worktable/wal/errs"
)

// This file has what a write checks and fills in, whether or not it is in a transaction.

// Mode says what a write expects to find under its primary key.
type Mode uint8

// The modes.
const (
	Insert     Mode = iota // no row
	Upsert                 // anything
	Update                 // a row
	IfRevision             // a row with a certain revision
)

// An expectation is what must hold for a write to go ahead.
type expectation struct {
	mode     Mode
	revision uint64 // for IfRevision
	basis    string // if not empty, the row must equal it
	verbatim bool   // the new row keeps its revision, and its automatic key even if that is zero
	claim    *claim // that the writer holds on the row
	reserved uint64 // the automatic key that the writer took, and gives back if it is refused
}

func (want *expectation) takesAnyRow() bool {
	return (want.mode == Update || want.mode == Upsert) && want.basis == ""
}

// unconditionally is for the deletes of a query or a cascade, which cannot be refused row by row.
var unconditionally = &expectation{mode: Upsert}

// Written is what the table gave to a row. Each is zero if it gave none.
type Written struct{ AutoKey, Revision uint64 }

// errChanged says that a row is not the one that its replacement was made from.
var errChanged = errors.New("the row has changed")

// check tests an expectation against the row that has the key, which may be nil.
func (t *Table) check(want *expectation, key string, found *version) error {
	switch {
	case found == nil && want.mode == Update:
		return t.notFound(key)
	case found == nil && want.mode == IfRevision:
		return t.Errorf("key %s: %w: the row was %w", t.primary.Format(key), errs.ErrConflict, errs.ErrNotFound)
	case found == nil || t.mayReplace(want, found):
		return nil
	case want.mode == Insert:
		return t.duplicate(&t.primary, key)
	case want.mode == IfRevision:
		return t.Errorf("key %s: %w: the row is at %d, not %d",
			t.primary.Format(key), errs.ErrConflict, t.revisionOf(found.row()), want.revision)
	}
	return errChanged
}

// mayReplace is check for a row that is there, without the reason.
func (t *Table) mayReplace(want *expectation, found *version) bool {
	if want.mode == IfRevision {
		return t.revisionOf(found.row()) == want.revision
	}
	return want.mode != Insert && (want.basis == "" || found.row() == want.basis)
}

// checkSameKey is for Modify, which may change anything else.
func (t *Table) checkSameKey(s *Scratch, before, after string) error {
	if t.primary.sameFields(before, after) {
		return nil
	}
	key, _ := s.primaryKey(t, before)
	if changed, _, err := t.primary.onlyKey(&s.probe, after); err != nil || changed != key {
		return t.Errorf("%w: Modify may not change the primary key of row %s", errs.ErrInvalidKey, t.primary.Format(key))
	}
	return nil
}

func (t *Table) wantsAutoKey(row string, want *expectation) bool {
	return t.plan.Table.Auto && want.mode <= Upsert && !want.verbatim && t.primary.integer(row) == 0
}

// withAutoKey returns the unpublished v with the automatic key that follows last.
func (t *Table) withAutoKey(v *version, last uint64) (*version, error) {
	if last >= t.plan.AutoLimit() {
		return nil, t.Errorf("the next automatic key is %w for its type: %d has been used", errs.ErrTooLarge, last)
	}
	offset, size := t.plan.AutoField(v.row())
	v.patch(offset, size, last+1)
	return t.withMethodKeys(v)
}

// withRevision returns the unpublished v with a revision.
func (t *Table) withRevision(v *version, revision uint64) (*version, error) {
	if v == nil {
		return nil, nil
	}
	v.patch(t.plan.RevisionOffset(v.row()), 8, revision)
	return t.withMethodKeys(v)
}

func (t *Table) revisionOf(row string) uint64 {
	return binary.LittleEndian.Uint64([]byte(row[t.plan.RevisionOffset(row):][:8]))
}

// withMethodKeys works out a row's method keys again, since they may depend on what was just filled in.
// The caller may hold locks, so a method's panic becomes an error.
func (t *Table) withMethodKeys(v *version) (_ *version, err error) {
	if !t.hasMethodKeys || t.Codec == nil {
		return v, nil
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = t.Errorf("a key's method panicked: %v", cause)
		}
	}()
	recompute := t.plan.Recompute
	if t.Replicated() {
		recompute = t.Codec.Recode // gives the bytes that a node gets from converting a snapshot
	}
	row, err := recompute(v.row())
	if err != nil {
		return nil, err
	}
	return newVersion(row), nil
}

func (t *Table) needsRevision(call string) error {
	if t.revised {
		return nil
	}
	return t.Errorf("%w: %s needs a field with the tag revision", errors.ErrUnsupported, call)
}
