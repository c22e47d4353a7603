package bare

import (
	"slices"

	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/internal/tables/ycsb"
	wt "github.com/worktable/worktable/runtime"
)

// WorkTable is the table of items, with default tags.
type WorkTable struct{ *items.DB }

// GetEach implements Reads.
func (w WorkTable) GetEach(ids []uint64) (digests uint64) {
	for _, id := range ids {
		item, _ := w.Item.Get(id)
		digests += item.Digest()
	}
	return digests
}

// GetChain is GetEach with each key depending on the row before.
func (w WorkTable) GetChain(ids []uint64) (digests uint64) {
	var last uint64
	for _, id := range ids {
		item, _ := w.Item.Get(id + last)
		digests, last = digests+item.Digest(), chained(&item)
	}
	return digests
}

// GetEachInView is GetEach in one view.
func (w WorkTable) GetEachInView(ids []uint64) (digests uint64) {
	view := w.View()
	defer view.Close()
	for _, id := range ids {
		item, _ := view.Item.Get(id)
		digests += item.Digest()
	}
	return digests
}

// GetEachInTransaction is GetEach in one transaction. It gives 0 if that fails.
func (w WorkTable) GetEachInTransaction(ids []uint64) (digests uint64) {
	err := w.Update(func(tx *items.DBTx) error {
		var sum uint64
		for _, id := range ids {
			item, _ := tx.Item.Get(id)
			sum += item.Digest()
		}
		digests = sum
		return nil
	})
	if err != nil {
		return 0
	}
	return digests
}

// GetMany is GetEach with several keys in each call.
func (w WorkTable) GetMany(ids []uint64) (digests uint64) {
	for some := range slices.Chunk(ids, manyKeys) {
		for _, item := range w.Item.GetMany(some) {
			digests += item.Digest()
		}
	}
	return digests
}

// SumPrices adds up a field of all rows.
func (w WorkTable) SumPrices() (sum uint64) {
	for item := range wt.Select[items.Priced](w.Item.All().Unordered()) {
		sum += item.Price
	}
	return sum
}

// Load inserts a batch of rows.
func (w WorkTable) Load(batch []Item) error { return failure(w.Item.InsertMany(batch)) }

// GetEachByRef implements Reads.
func (w WorkTable) GetEachByRef(refs []string) (digests uint64) {
	for _, ref := range refs {
		item, _ := w.Item.GetByRef(ref)
		digests += item.Digest()
	}
	return digests
}

// ScanEach implements Reads.
func (w WorkTable) ScanEach(starts []uint64) (digests uint64) {
	for _, from := range starts {
		for item := range w.Item.ByID().Ge(from).Limit(ScanLength).Rows() {
			digests += item.Digest()
		}
	}
	return digests
}

// InsertEach implements Table.
func (w WorkTable) InsertEach(rows []Item) error {
	for i := range rows {
		if _, err := w.Item.Insert(rows[i]); err != nil {
			return err
		}
	}
	return nil
}

// UpdateEach implements Table.
func (w WorkTable) UpdateEach(rows []Item) error {
	for i := range rows {
		if err := w.Item.Update(rows[i]); err != nil {
			return err
		}
	}
	return nil
}

// DeleteEach implements Table.
func (w WorkTable) DeleteEach(ids []uint64) error {
	for _, id := range ids {
		if err := w.Item.Delete(id); err != nil {
			return err
		}
	}
	return nil
}

type workTableRecords struct{ db *ycsb.DB }

func (w workTableRecords) Insert(record *Record) error {
	_, err := w.db.Record.Insert(*record)
	return err
}

func (w workTableRecords) Read(key string, field int) uint64 {
	record, ok := w.db.Record.Get(key)
	if !ok {
		return 0
	}
	return FieldDigest(&record, field)
}

func (w workTableRecords) Update(key string, field int, value string) error {
	return w.db.Record.Modify(key, func(record *Record) error {
		record.Fields[field] = value
		return nil
	})
}

func (w workTableRecords) Scan(from string, limit, field int) (digests uint64) {
	for record := range w.db.Record.ByKey().Ge(from).Limit(limit).Rows() {
		digests += FieldDigest(&record, field)
	}
	return digests
}
