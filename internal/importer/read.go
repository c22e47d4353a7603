package importer

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
)

// read spools the input's rows, and notes their primary keys.
func (l *load) read() error {
	l.rows = newKeySet(l.plan.Indexes[0])
	var entries keyplan.Entries
	return l.withSource(func(input source) error {
		for number := uint32(1); ; number++ {
			row, line, err := input.Next()
			switch {
			case errors.Is(err, io.EOF):
				return nil
			case err == nil && max(line, int64(number)) >= math.MaxUint32:
				return fmt.Errorf("the input is %w: it may have %d lines and rows", errs.ErrTooLarge, uint32(math.MaxUint32-1))
			case err == nil:
				err = l.noteKey(&entries, number, row)
			}
			if err != nil {
				return l.at(place{number, uint32(line)}, err)
			}
			if err := l.spool.add(uint32(line), row); err != nil {
				return err
			}
		}
	})
}

// A place is where a row is in its input. Both numbers start at 1.
type place struct{ row, line uint32 }

func (p place) String() string {
	if p.row > p.line {
		return fmt.Sprintf("line %d, row %d", p.line, p.row) // rows share lines
	}
	return fmt.Sprint("line ", p.line)
}

// placeOf finds a spooled row, for an error.
func (l *load) placeOf(number uint32) place {
	found := place{row: number}
	_ = l.spool.each(func(p place, _ []byte) error { // the error being explained matters more
		if found.line = p.line; p.row == number {
			return io.EOF
		}
		return nil
	})
	return found
}

func (l *load) at(p place, err error) error {
	if l.Name != "" {
		return fmt.Errorf("%s: %v: %w", l.Name, p, err)
	}
	return fmt.Errorf("%v: %w", p, err)
}

func (l *load) lacksKey(row string) bool {
	return l.plan.Table.Auto && l.plan.Indexes[0].Integer(row) == 0
}

func (l *load) noteKey(entries *keyplan.Entries, number uint32, row string) error {
	if l.lacksKey(row) {
		l.numbered = true
		return nil
	}
	if l.plan.Table.Auto {
		l.counter = max(l.counter, l.plan.AutoValue(row))
	}
	primary := l.plan.Indexes[0]
	if err := primary.Entries(entries, row); err != nil {
		return inFields(primary, err)
	}
	earlier, repeated, err := l.rows.put(entries.At(0), number)
	if repeated && !l.Upsert {
		return l.duplicate(primary, entries.At(0), earlier)
	}
	return err
}

// readCounters costs a pass over the store, so it is left out unless a row needs a number.
func (im *importing) readCounters(store *persist.Store) error {
	if !slices.ContainsFunc(im.loads, func(l *load) bool { return l.numbered }) {
		return nil
	}
	info, err := store.Describe(im.ctx)
	if err != nil {
		return err
	}
	for _, t := range info.Tables {
		if l := im.loadOf(t.Name); l != nil {
			l.counter = max(l.counter, t.Counter)
		}
	}
	return nil
}

// eachNew visits the rows that the import will store, each with its automatic key. It passes over those
// that a later one replaces. Every pass gives the same keys.
func (l *load) eachNew(task string, visit func(number uint32, row string) error) error {
	var entries keyplan.Entries
	counter := l.counter
	return l.spool.each(func(p place, data []byte) error {
		if p.row%rowsPerReport == 0 {
			if err := l.report(task, int64(p.row), l.spool.rows); err != nil {
				return err
			}
		}
		row := string(data)
		switch {
		case !l.lacksKey(row):
			if l.numberOf(&entries, row) != p.row {
				return nil
			}
		case counter >= l.plan.AutoLimit():
			return l.at(p, inFields(l.plan.Indexes[0], fmt.Errorf("the next automatic key is %w", errs.ErrTooLarge)))
		default:
			counter++
			offset, size := l.plan.AutoField(row)
			for i := range size {
				data[offset+i] = byte(counter >> (8 * i))
			}
			row = string(data)
		}
		if err := visit(p.row, row); err != nil {
			return l.at(p, err)
		}
		return nil
	})
}

// numberOf returns the number of the input's last row with a row's primary key, or storedRow. It leaves the key in entries.
func (l *load) numberOf(entries *keyplan.Entries, row string) uint32 {
	_ = l.plan.Indexes[0].Entries(entries, row) // the row is stored, or has passed noteKey
	if number, ok := l.rows.Get(entries.At(0)); ok {
		return number
	}
	return storedRow
}
