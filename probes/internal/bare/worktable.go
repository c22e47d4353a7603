package bare

import (
	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/internal/tables/ycsb"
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
