package importer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"math"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/worktable/worktable/internal/rowjson"
	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

// maxLine leaves room for the largest row with every byte escaped.
const maxLine = 16 * schema.MaxRow

// read spools the input's rows, and notes their primary keys.
func (im *importing) read(reader *rowjson.Reader) error {
	im.lines = newKeySet(im.plan.Indexes[0])
	input := bufio.NewScanner(transform.NewReader(im.Input, unicode.BOMOverride(transform.Nop)))
	input.Buffer(make([]byte, spoolBuffer), maxLine)
	var entries keyplan.Entries
	var line uint32
	var done int64
	for input.Scan() && input.Err() == nil { // after an error, the scanner gives the line that it cut short
		line++
		if line == math.MaxUint32 {
			return fmt.Errorf("the input is %w: it may have %d lines", errs.ErrTooLarge, line-1)
		}
		done += int64(len(input.Bytes())) + 1
		if line%rowsPerReport == 0 {
			if err := im.report("read", done, im.InputBytes); err != nil {
				return err
			}
		}
		// Files that were joined have a byte-order mark each.
		text := bytes.TrimSpace(bytes.TrimPrefix(input.Bytes(), []byte("\uFEFF")))
		if len(text) == 0 {
			continue
		}
		row, err := reader.Row(text)
		if err == nil {
			err = im.noteKey(&entries, line, row)
		}
		if err != nil {
			return atLine(line, err)
		}
		if err := im.spool.add(line, row); err != nil {
			return err
		}
	}
	if errors.Is(input.Err(), bufio.ErrTooLong) {
		return atLine(line+1, fmt.Errorf("it is %w: a line may have %d MiB", errs.ErrTooLarge, maxLine>>20))
	}
	return input.Err()
}

func atLine(line uint32, err error) error { return fmt.Errorf("line %d: %w", line, err) }

func (im *importing) lacksKey(row string) bool {
	return im.plan.Table.Auto && im.plan.Indexes[0].Integer(row) == 0
}

func (im *importing) noteKey(entries *keyplan.Entries, line uint32, row string) error {
	if im.lacksKey(row) {
		im.numbered = true
		return nil
	}
	if im.plan.Table.Auto {
		im.counter = max(im.counter, im.plan.AutoValue(row))
	}
	primary := im.plan.Indexes[0]
	if err := primary.Entries(entries, row); err != nil {
		return inFields(primary, err)
	}
	earlier, repeated, err := im.lines.put(entries.At(0), line)
	if repeated && !im.Upsert {
		return im.duplicate(primary, entries.At(0), earlier)
	}
	return err
}

// readCounter costs a pass over the store, so it is left out unless a row needs a number.
func (im *importing) readCounter(store *persist.Store) error {
	if !im.numbered {
		return nil
	}
	info, err := store.Describe(im.ctx)
	if err != nil {
		return err
	}
	for _, t := range info.Tables {
		if t.Name == im.Table {
			im.counter = max(im.counter, t.Counter)
		}
	}
	return nil
}

// eachNew visits the rows that the import will store, each with its automatic key. It passes over those
// that a later line replaces. Every pass gives the same keys.
func (im *importing) eachNew(task string, visit func(line uint32, row string) error) error {
	var entries keyplan.Entries
	var done int64
	counter := im.counter
	return im.spool.each(func(line uint32, data []byte) error {
		done++
		if done%rowsPerReport == 0 {
			if err := im.report(task, done, im.spool.rows); err != nil {
				return err
			}
		}
		row := string(data)
		switch {
		case !im.lacksKey(row):
			if im.lineOf(&entries, row) != line {
				return nil
			}
		case counter >= im.plan.AutoLimit():
			return atLine(line, inFields(im.plan.Indexes[0], fmt.Errorf("the next automatic key is %w", errs.ErrTooLarge)))
		default:
			counter++
			offset, size := im.plan.AutoField(row)
			for i := range size {
				data[offset+i] = byte(counter >> (8 * i))
			}
			row = string(data)
		}
		if err := visit(line, row); err != nil {
			return atLine(line, err)
		}
		return nil
	})
}

// lineOf returns the last line that has a row's primary key, or noLine. It leaves the key in entries.
func (im *importing) lineOf(entries *keyplan.Entries, row string) uint32 {
	_ = im.plan.Indexes[0].Entries(entries, row) // the row is stored, or has passed noteKey
	if line, ok := im.lines.Get(entries.At(0)); ok {
		return line
	}
	return noLine
}
