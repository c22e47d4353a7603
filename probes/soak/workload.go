package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/internal/trial"
	wt "github.com/worktable/worktable/runtime"
)

// viewLife is how many operations a view stays open for, on average.
const viewLife = 20_000

// Keys are random and never come back, as with UUIDs.
var source = items.Source{Random: true}

// A slot is the model of one row. The table has a row for each slot, but for the time between a
// slot's delete and its next insert.
type slot struct {
	number       int // of the row, for the source
	group, price uint64
	vacant       bool
}

func (s slot) row() items.Item {
	item := source.Row(s.number, 0)
	item.Group, item.Price = s.group, s.price
	return item
}

type workload struct {
	dir      string
	db       *items.DB
	random   *rand.Rand
	slots    []slot
	vacant   []int // of the slots
	inserted int
	reopens  int

	view   *items.DBView
	viewed slot // as it was when the view was taken
}

func newWorkload(dir string, rows int) (*workload, error) {
	w := &workload{dir: dir, random: rand.New(rand.NewPCG(1, 2)), slots: make([]slot, rows)}
	if err := w.open(); err != nil {
		return nil, err
	}
	for i := range w.slots {
		if err := w.insert(i); err != nil {
			return nil, errors.Join(err, w.close())
		}
	}
	return w, nil
}

func (w *workload) open() (err error) {
	w.db, err = items.OpenDB(w.dir, wt.WithSyncInterval(100*time.Millisecond))
	return err
}

func (w *workload) close() error {
	if w.db == nil {
		return nil
	}
	err := errors.Join(w.closeView(), w.db.Close())
	w.db = nil
	return err
}

func (w *workload) reopen() error {
	if err := w.close(); err != nil {
		return err
	}
	trial.Heap() // a new process would not have the old table to collect
	if err := w.open(); err != nil {
		return err
	}
	w.reopens++
	return w.check()
}

// operate does one operation: about a fifth each are inserts, deletes, updates that move a key, updates
// that move none, and reads.
func (w *workload) operate() error {
	i := w.random.IntN(len(w.slots))
	s := &w.slots[i]
	switch choice := w.random.IntN(5); {
	case w.random.IntN(viewLife) == 0:
		err := w.closeView()
		w.view, w.viewed = w.db.View(), *s
		return err
	case len(w.vacant) > 0 && (choice == 0 || s.vacant):
		last := len(w.vacant) - 1
		i, w.vacant = w.vacant[last], w.vacant[:last]
		return w.insert(i)
	case choice <= 1:
		s.vacant, w.vacant = true, append(w.vacant, i)
		return w.db.Item.Delete(source.ID(s.number))
	case choice == 2:
		s.group = w.random.Uint64N(items.Groups)
	case choice == 3:
		s.price++
	default:
		return s.compare(w.db.Item.Get(source.ID(s.number)))
	}
	return w.db.Item.Update(s.row())
}

func (w *workload) insert(i int) error {
	w.slots[i] = slot{number: w.inserted, group: w.random.Uint64N(items.Groups)}
	w.inserted++
	_, err := w.db.Item.Insert(w.slots[i].row())
	return err
}

func (w *workload) closeView() error {
	if w.view == nil {
		return nil
	}
	err := w.viewed.compare(w.view.Item.Get(source.ID(w.viewed.number)))
	w.view.Close()
	w.view = nil
	return err
}

func (s slot) compare(got items.Item, found bool) error {
	if found == s.vacant || found && got != s.row() {
		return fmt.Errorf("read %+v (found: %t) for %+v", got, found, s)
	}
	return nil
}

// check compares the whole table with the model.
func (w *workload) check() error {
	if got, want := w.db.Item.Len(), len(w.slots)-len(w.vacant); got != want {
		return fmt.Errorf("the table has %d rows, want %d", got, want)
	}
	for _, s := range w.slots {
		if err := s.compare(w.db.Item.GetByRef(s.row().Ref)); err != nil {
			return err
		}
	}
	return nil
}
