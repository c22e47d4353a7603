package snapshot

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/wal/errs"
)

// keepingHistory runs fn as a program in which the table of NewRevised has history.
func keepingHistory(fn func()) {
	description := engine.Of(NewRevised()).Tables()[0].Plan().Table // which every database of the program shares
	description.History = time.Hour
	defer func() { description.History = 0 }()
	fn()
}

// applyAt commits a page as a log entry with a time, and returns the time that the commit gets.
func applyAt(t testing.TB, db *Revised, target *Target, title string, at time.Time) int64 {
	target.Replica.SetTime(at)
	must(t, db.Update(func(tx *RevisedTx) error {
		return target.Replica.Permit(func() error {
			_, err := tx.RevisedPage.Upsert(RevisedPage{Title: title})
			return err
		})
	}))
	table := target.DB.Live().Handle(0)
	return table.Counters().Time
}

func TestNodeThatIsRestoredGivesTheTimesOfOneThatIsNot(t *testing.T) {
	keepingHistory(func() {
		now, first, second := time.Now(), NewRevised(), NewRevised()
		applying, restored := targetOf(t, first), targetOf(t, second)
		last := applyAt(t, first, applying, "a", now)
		must(t, restored.restore(save(t, first, 0)))
		behind := now.Add(-time.Minute) // the clock of a new leader
		if a, b := applyAt(t, first, applying, "b", behind), applyAt(t, second, restored, "b", behind); a != b || a <= last || last != now.UnixNano() {
			t.Errorf("after a commit at %d the nodes give %d and %d", last, a, b)
		}
	})
}

func TestTableThatStartsAgainGivesNoRevisionAgain(t *testing.T) {
	keepingHistory(func() {
		now, former, db, restored := time.Now(), NewRevised(), NewRevised(), NewRevised()
		applyAt(t, former, targetOf(t, former), "a", now)
		applyAt(t, db, targetOf(t, db), "b", now.Add(time.Second))
		must(t, targetOf(t, restored).restore(save(t, db, 0)))
		lost := former.RevisedPage.Revision()
		for _, db := range []*Revised{db, restored} {
			table := engine.Of(db).Live().Handle(0)
			firstFrom := func(revision uint64) (first uint64, err error) {
				err = table.By(0).WatchFrom(t.Context(), revision, func(c engine.Change) bool {
					if c.Kind == engine.Inserted {
						first = c.Revision
					}
					return false
				})
				return first, err
			}
			if first, err := firstFrom(0); err != nil || first <= lost || first != table.Revision() {
				t.Errorf("from the start: revision %d after the lost %d; %v", first, lost, err)
			}
			if _, err := firstFrom(lost); !errors.Is(err, errs.ErrCompacted) {
				t.Errorf("from the lost revision: %v", err)
			}
		}
	})
}

func TestEntryOfAnOldFormatStartsRevisionsAsItDid(t *testing.T) {
	db := NewRevised()
	target := targetOf(t, db)
	target.Replica.SetOldFormat(true)
	if applyAt(t, db, target, "a", time.Now()); db.RevisedPage.Revision() != 1 {
		t.Errorf("got revision %d", db.RevisedPage.Revision())
	}
}

func TestHistoryOfASnapshotIsDroppedOnlyWithAllowDrop(t *testing.T) {
	var data []byte
	keepingHistory(func() {
		db := NewRevised()
		applyAt(t, db, targetOf(t, db), "a", time.Now())
		data = save(t, db, 0)
	})
	target := targetOf(t, NewRevised())
	if err := target.restore(data); !errors.Is(err, errs.ErrSchema) || !strings.Contains(err.Error(), `AllowDrop("Page.history")`) {
		t.Fatalf("got %v", err)
	}
	target.AllowDrop = []string{"Page.history"}
	must(t, target.restore(data))
}

// FuzzHistory is FuzzFrames for a table whose kept commits come before its rows.
func FuzzHistory(f *testing.F) {
	keepingHistory(func() {
		source := NewRevised()
		target := targetOf(f, source)
		for _, title := range []string{"a", "b", "a"} {
			applyAt(f, source, target, title, time.Now())
		}
		r, err := newFrameReader(bytes.NewReader(save(f, source, 0)))
		must(f, err)
		defer r.zstd.Close()
		head, err := r.next()
		head = slices.Clone(head)
		items, itemsErr := r.next()
		must(f, errors.Join(err, itemsErr, r.expectEnd()))
		f.Add(head, items)
		f.Fuzz(func(t *testing.T, head, items []byte) {
			var data bytes.Buffer
			w, err := newFrameWriter(&data)
			must(t, errors.Join(err, w.write(head), w.write(items)))
			db := NewRevised()
			err = targetOf(t, db).restore(data.Bytes())
			if err != nil && (db.RevisedPage.Len() != 0 || !errors.Is(err, errs.ErrCorrupt) && !errors.Is(err, errs.ErrSchema)) {
				t.Fatalf("%v, with %d rows", err, db.RevisedPage.Len())
			}
			must(t, db.Verify(t.Context()))
			if err == nil {
				must(t, targetOf(t, NewRevised()).restore(save(t, db, 0)))
			}
		})
	})
}
