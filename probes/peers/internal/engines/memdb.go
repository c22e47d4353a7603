package engines

import (
	"encoding/binary"
	"errors"

	"github.com/hashicorp/go-memdb"

	"github.com/worktable/worktable/probes/internal/bare"
)

const memTableName = "rows"

// A memIndexer reads a key from a row directly, which is faster than go-memdb's reflecting indexers.
type memIndexer[Row, Key any] struct {
	encode func(Key) []byte
	key    func(*Row) Key
}

func (x memIndexer[Row, Key]) FromObject(row any) (bool, []byte, error) {
	return true, x.encode(x.key(row.(*Row))), nil
}

func (x memIndexer[Row, Key]) FromArgs(args ...any) ([]byte, error) {
	return x.encode(args[0].(Key)), nil
}

func memIndex[Row, Key any](name string, unique bool, encode func(Key) []byte, key func(*Row) Key) *memdb.IndexSchema {
	return &memdb.IndexSchema{Name: name, Unique: unique, Indexer: memIndexer[Row, Key]{encode, key}}
}

func numberKey(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }
func textKey(s string) []byte   { return append(append(make([]byte, 0, len(s)+1), s...), 0) }

type memTable[Row any] struct{ db *memdb.MemDB }

func newMemTable[Row any](indexes ...*memdb.IndexSchema) (memTable[Row], error) {
	table := &memdb.TableSchema{Name: memTableName, Indexes: map[string]*memdb.IndexSchema{}}
	for _, index := range indexes {
		table.Indexes[index.Name] = index
	}
	db, err := memdb.NewMemDB(&memdb.DBSchema{Tables: map[string]*memdb.TableSchema{memTableName: table}})
	return memTable[Row]{db}, err
}

func (m memTable[Row]) write(change func(*memdb.Txn) error) error {
	txn := m.db.Txn(true)
	if err := change(txn); err != nil {
		txn.Abort()
		return err
	}
	txn.Commit()
	return nil
}

// load inserts copies of rows in one transaction.
func (m memTable[Row]) load(rows []Row) error {
	return m.write(func(txn *memdb.Txn) error {
		for _, row := range rows {
			if err := txn.Insert(memTableName, &row); err != nil {
				return err
			}
		}
		return nil
	})
}

// first gives nil for a missing row. go-memdb's reads fail only for an unknown table or index, which
// would show as missing rows in the probe's checks.
func (m memTable[Row]) first(txn *memdb.Txn, index string, key any) *Row {
	found, _ := txn.First(memTableName, index, key)
	row, _ := found.(*Row)
	return row
}

func (m memTable[Row]) scan(from any, limit int, visit func(*Row)) {
	rows, err := m.db.Txn(false).LowerBound(memTableName, "id", from)
	for ; err == nil && limit > 0; limit-- {
		row, ok := rows.Next().(*Row)
		if !ok {
			return
		}
		visit(row)
	}
}

type memItems struct{ memTable[Item] }

func newMemDB() (Table, error) {
	table, err := newMemTable[Item](
		memIndex("id", true, numberKey, func(item *Item) uint64 { return item.ID }),
		memIndex("ref", true, textKey, func(item *Item) string { return item.Ref }),
		memIndex("group", false, numberKey, func(item *Item) uint64 { return item.Group }),
	)
	return memItems{table}, err
}

func (m memItems) Insert(item Item) error { return m.Load([]Item{item}) }

// Load looks both keys up first, because go-memdb's Insert replaces a row and enforces no uniqueness.
func (m memItems) Load(batch []Item) error {
	return m.write(func(txn *memdb.Txn) error {
		for _, item := range batch {
			if m.first(txn, "id", item.ID) != nil || m.first(txn, "ref", item.Ref) != nil {
				return errDuplicate
			}
			if err := txn.Insert(memTableName, &item); err != nil {
				return err
			}
		}
		return nil
	})
}

func (m memItems) Get(id uint64) (Item, bool)       { return m.get("id", id) }
func (m memItems) GetByRef(ref string) (Item, bool) { return m.get("ref", ref) }

func (m memItems) get(index string, key any) (Item, bool) {
	if item := m.first(m.db.Txn(false), index, key); item != nil {
		return *item, true
	}
	return Item{}, false
}

func (m memItems) Update(item Item) error {
	return m.write(func(txn *memdb.Txn) error {
		old := m.first(txn, "id", item.ID)
		if old == nil {
			return errNotFound
		}
		if old.Ref != item.Ref && m.first(txn, "ref", item.Ref) != nil {
			return errDuplicate
		}
		return txn.Insert(memTableName, &item)
	})
}

func (m memItems) Delete(id uint64) error {
	return m.write(func(txn *memdb.Txn) error { return txn.Delete(memTableName, &Item{ID: id}) })
}

func (m memItems) Scan(from uint64, limit int) (digests uint64) {
	m.scan(from, limit, func(item *Item) { digests += item.Digest() })
	return digests
}

func (m memItems) Group(group uint64) (digests uint64) {
	rows, err := m.db.Txn(false).Get(memTableName, "group", group)
	if err != nil {
		return 0
	}
	for row := rows.Next(); row != nil; row = rows.Next() {
		digests += row.(*Item).Digest()
	}
	return digests
}

type memLedger struct{ memTable[Account] }

func newMemDBLedger(accounts []Account) (Ledger, error) {
	table, err := newMemTable[Account](memIndex("id", true, numberKey, func(account *Account) uint64 { return account.ID }))
	if err != nil {
		return nil, err
	}
	return memLedger{table}, table.load(accounts)
}

func (m memLedger) Transfer(from, to uint64, amount int64) error {
	return m.write(func(txn *memdb.Txn) error {
		heldPayer, heldPayee := m.first(txn, "id", from), m.first(txn, "id", to)
		if heldPayer == nil || heldPayee == nil {
			return errNotFound
		}
		payer, payee := *heldPayer, *heldPayee
		if err := move(&payer, &payee, amount); err != nil {
			return err
		}
		return errors.Join(txn.Insert(memTableName, &payer), txn.Insert(memTableName, &payee))
	})
}

func (m memLedger) Balance(id uint64) int64 {
	if account := m.first(m.db.Txn(false), "id", id); account != nil {
		return account.Balance
	}
	return 0
}

type memRecords struct{ memTable[Record] }

func newMemDBRecords() (bare.Records, error) {
	table, err := newMemTable[Record](memIndex("id", true, textKey, func(record *Record) string { return record.Key }))
	return memRecords{table}, err
}

func (m memRecords) Insert(record *Record) error {
	held := *record
	return m.write(func(txn *memdb.Txn) error {
		if m.first(txn, "id", held.Key) != nil {
			return errDuplicate
		}
		return txn.Insert(memTableName, &held)
	})
}

func (m memRecords) Read(key string, field int) uint64 {
	if record := m.first(m.db.Txn(false), "id", key); record != nil {
		return bare.FieldDigest(record, field)
	}
	return 0
}

func (m memRecords) Update(key string, field int, value string) error {
	return m.write(func(txn *memdb.Txn) error {
		held := m.first(txn, "id", key)
		if held == nil {
			return errNotFound
		}
		updated := *held
		updated.Fields[field] = value
		return txn.Insert(memTableName, &updated)
	})
}

func (m memRecords) Scan(from string, limit, field int) (digests uint64) {
	m.scan(from, limit, func(record *Record) { digests += bare.FieldDigest(record, field) })
	return digests
}
