package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/internal/trial"
)

// keptShare is one in how many rows is not deleted.
const keptShare = 100

// thin fills a table, deletes all but every hundredth row and compacts. It returns the share of the heap that is left.
func (p *probe) thin(db *items.DB, empty float64) (float64, error) {
	if _, err := insert(db, p.rows); err != nil {
		return 0, err
	}
	if err := db.Checkpoint(context.Background()); err != nil {
		return 0, err
	}
	full := trial.Heap() - empty
	for from := 0; from < p.rows; from += loadBatch {
		err := db.Update(func(tx *items.DBTx) (err error) {
			for n := from; n < min(from+loadBatch, p.rows); n++ {
				if n%keptShare != 0 {
					err = errors.Join(err, tx.Item.Delete(source.ID(n)))
				}
			}
			return err
		})
		if err != nil {
			return 0, err
		}
	}
	err := db.Compact(context.Background())
	return (trial.Heap() - empty) / full, errors.Join(err, wantRows(db, p.keptRows()))
}

func (p *probe) keptRows() int { return (p.rows + keptShare - 1) / keptShare }

// reopenedHeap makes a store with fill, and returns the heap and the disk that it takes when it is opened again.
func (p *probe) reopenedHeap(fill func(db *items.DB, empty float64) error) (heap, disk float64, err error) {
	other := *p
	if other.dir, err = os.MkdirTemp(p.parent, "storage-"); err != nil {
		return 0, 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(other.dir)) }()
	empty := trial.Heap()
	if err := other.with(func(db *items.DB) error { return fill(db, empty) }); err != nil {
		return 0, 0, err
	}
	empty = trial.Heap()
	err = other.with(func(db *items.DB) (err error) {
		heap = trial.Heap() - empty
		disk, err = other.diskBytes("*")
		return errors.Join(err, wantRows(db, p.keptRows()))
	})
	return heap, disk, err
}

func (p *probe) deletes() error {
	empty, memory := trial.Heap(), items.NewDB()
	inMemory, err := p.thin(memory, empty)
	if err != nil {
		return err
	}
	kept := slices.Collect(memory.Item.All().Rows())
	if err := memory.Close(); err != nil {
		return err
	}
	var stored float64
	heap, disk, err := p.reopenedHeap(func(db *items.DB, empty float64) (err error) {
		stored, err = p.thin(db, empty)
		return err
	})
	if err != nil {
		return err
	}
	newHeap, newDisk, err := p.reopenedHeap(func(db *items.DB, _ float64) error {
		_, err := db.Item.InsertMany(kept)
		return errors.Join(err, db.Checkpoint(context.Background()))
	})
	if err != nil {
		return err
	}
	fmt.Fprint(p.out, "### After deleting 99% of the rows, and Compact\n\n")
	table := trial.NewTable("", "")
	table.Add("heap against the full table, in memory", trial.AtMost(inMemory, 0.1, trial.Percent))
	table.Add("heap against the full table, stored", trial.AtMost(stored, 0.1, trial.Percent))
	table.Add(fmt.Sprintf("heap when reopened, %s, against a new store", trial.Bytes(heap)), trial.AtMost(heap/newHeap, 2, trial.Times))
	table.Add("disk against a new store", trial.Times(disk/newDisk))
	table.Print(p.out)
	return nil
}
