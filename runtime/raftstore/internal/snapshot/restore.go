package snapshot

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/wal/borrow"
	"github.com/worktable/worktable/wal/errs"
)

// Restore makes a snapshot the whole of the target's database, in one commit or not at all, and
// returns the index of its last command. If that is below held, the database is ahead and stays as it is.
func (t *Target) Restore(in io.Reader, held uint64) (applied uint64, err error) {
	r, err := newFrameReader(in)
	if err != nil {
		return 0, err
	}
	defer r.zstd.Close()
	encoded, err := r.next()
	if err != nil {
		return 0, err
	}
	var head header
	if err := json.Unmarshal(encoded, &head); err != nil {
		return 0, r.corrupt("header: %v", err)
	}
	if head.Applied < held {
		return held, nil
	}
	sources, err := t.match(r, head)
	if err != nil {
		return 0, err
	}
	err = t.DB.Update(func(tx engine.Scope) error {
		return t.Replica.Permit(func() error { return t.load(tx, r, sources) })
	})
	if errors.Is(err, errs.ErrReference) {
		err = fmt.Errorf("%w: the snapshot's rows do not fit the references as they are declared: %w", errs.ErrSchema, err)
	}
	return head.Applied, err
}

func (t *Target) load(tx engine.Scope, r *frameReader, sources []source) error {
	var scratch engine.Scratch
	loaded := make([]bool, len(t.DB.Tables()))
	for _, s := range sources {
		counters := engine.Counters{Auto: s.Auto, KeptReferences: s.keptReferences(sources)}
		var err error
		if counters.History, err = s.history(r); err != nil {
			return err
		}
		if s.table == dropped {
			for _, err := range s.rows(r) {
				if err != nil {
					return err
				}
			}
			continue
		}
		h := tx.Handle(s.table)
		if h.Table().Plan().Table.Revision != nil {
			counters.Revision, counters.Time = s.Revision, s.Time
		}
		err = h.ReplaceAll(&scratch, s.rows(r), counters)
		if errors.Is(err, errs.ErrDuplicate) || errors.Is(err, errs.ErrInvalidKey) || errors.Is(err, errs.ErrTooLarge) {
			return fmt.Errorf("%w: the snapshot's rows do not fit table %s as it is declared: %w", errs.ErrSchema, h.Table().Plan().Table.Name, err)
		}
		if err != nil {
			return err
		}
		loaded[s.table] = true
	}
	for i := range loaded {
		if h := tx.Handle(i); !loaded[i] {
			if err := h.ReplaceAll(&scratch, func(func(string, error) bool) {}, engine.Counters{}); err != nil {
				return err
			}
		}
	}
	return r.expectEnd()
}

// rows yields a table's rows in their declared form. Each is good until the next.
func (s *source) rows(r *frameReader) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for range s.Rows {
			row, err := s.nextItem(r)
			if err == nil {
				row, err = s.declaredForm(r, row)
			}
			if !yield(row, err) || err != nil {
				return
			}
		}
		if len(s.unread) > 0 {
			yield("", r.corrupt("table %s has more than its %d rows", s.Schema.Name, s.Rows))
		}
	}
}

// nextItem returns what is good until the next call.
func (s *source) nextItem(r *frameReader) (item string, err error) {
	if len(s.unread) == 0 {
		if s.unread, err = r.next(); err != nil {
			return "", err
		}
	}
	length, n := binary.Uvarint(s.unread)
	if n <= 0 || length > uint64(len(s.unread)-n) {
		return "", r.corrupt("a row of table %s runs past its frame", s.Schema.Name)
	}
	end := n + int(length)
	item, s.unread = borrow.String(s.unread[n:end]), s.unread[end:]
	return item, nil
}

func (s *source) declaredForm(r *frameReader, row string) (_ string, err error) {
	if err := s.plan.Validate(row); err != nil {
		return "", r.corrupt("a row of table %s: %v", s.Schema.Name, err)
	}
	if s.converter == nil && s.change != nil {
		s.converter = s.change.Converter()
	}
	if s.converter != nil {
		row, err = s.converter.Convert(row)
	}
	if err != nil || s.recode == nil {
		return row, err
	}
	return s.recode(row)
}
