package engines

import (
	"runtime"

	"github.com/cilium/statedb"
	"github.com/cilium/statedb/index"
	"github.com/cilium/statedb/part"

	"github.com/worktable/worktable/probes/internal/bare"
	"github.com/worktable/worktable/probes/internal/indexbench"
)

func stateIndex[Row, Key any](name string, unique bool, encode func(Key) index.Key, key func(Row) Key) statedb.Index[Row, Key] {
	return statedb.Index[Row, Key]{
		Name:       name,
		Unique:     unique,
		FromKey:    encode,
		FromObject: func(row Row) index.KeySet { return index.NewKeySet(encode(key(row))) },
	}
}

var (
	stateByID      = stateIndex("id", true, index.Uint64, func(item *Item) uint64 { return item.ID })
	stateByRef     = stateIndex("ref", true, index.String, func(item *Item) string { return item.Ref })
	stateByGroup   = stateIndex("group", false, index.Uint64, func(item *Item) uint64 { return item.Group })
	stateByAccount = stateIndex("id", true, index.Uint64, func(account *Account) uint64 { return account.ID })
	stateByKey     = stateIndex("key", true, index.String, func(record *Record) string { return record.Key })
)

// A stateTable holds pointers to rows, as statedb advises, and collects no metrics.
type stateTable[Row any] struct {
	db    *statedb.DB
	table statedb.RWTable[*Row]
	inUse **Row // only its holders can reach this, where statedb's own goroutine reaches the rest
}

func newStateTable[Row any](primary statedb.Indexer[*Row], secondary ...statedb.Indexer[*Row]) (stateTable[Row], error) {
	table, err := addStateTable(statedb.New(), "rows", primary, secondary...)
	if err != nil {
		return table, err
	}
	// A dropped table must not stay on the heap, which the next measurement shares.
	table.inUse = new(*Row)
	runtime.AddCleanup(table.inUse, func(db *statedb.DB) { _ = db.Stop() }, table.db)
	return table, table.db.Start()
}

func addStateTable[Row any](db *statedb.DB, name string, primary statedb.Indexer[*Row], secondary ...statedb.Indexer[*Row]) (stateTable[Row], error) {
	table, err := statedb.NewTableAny(db, name,
		func() []string { return nil }, func(*Row) []string { return nil }, primary, secondary...)
	return stateTable[Row]{db: db, table: table}, err
}

// load inserts copies of rows in one transaction.
func (s *stateTable[Row]) load(rows []Row) error {
	return s.write(func(txn statedb.WriteTxn) error {
		for _, row := range rows {
			if err := s.insertNew(txn, &row); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *stateTable[Row]) write(change func(statedb.WriteTxn) error) error {
	txn := s.db.WriteTxn(s.table)
	if err := change(txn); err != nil {
		txn.Abort()
		return err
	}
	txn.Commit()
	return nil
}

func (s *stateTable[Row]) insertNew(txn statedb.WriteTxn, row *Row) error {
	_, replaced, err := s.table.Insert(txn, row)
	if replaced {
		return errDuplicate
	}
	return err
}

type stateItems struct{ stateTable[Item] }

func newStateDB() (Table, error) {
	table, err := newStateTable[Item](stateByID, stateByRef, stateByGroup)
	return &stateItems{table}, err
}

// insert looks the string up first, because statedb does not enforce a unique secondary index.
func (s *stateItems) insert(txn statedb.WriteTxn, item Item) error {
	if _, _, taken := s.table.Get(txn, stateByRef.Query(item.Ref)); taken {
		return errDuplicate
	}
	return s.insertNew(txn, &item)
}

func (s *stateItems) Insert(item Item) error {
	return s.write(func(txn statedb.WriteTxn) error { return s.insert(txn, item) })
}

func (s *stateItems) Load(batch []Item) error {
	return s.write(func(txn statedb.WriteTxn) error {
		for _, item := range batch {
			if err := s.insert(txn, item); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *stateItems) Get(id uint64) (Item, bool) {
	if item, _, ok := s.table.Get(s.db.ReadTxn(), stateByID.Query(id)); ok {
		return *item, true
	}
	return Item{}, false
}

func (s *stateItems) GetByRef(ref string) (Item, bool) {
	if item, _, ok := s.table.Get(s.db.ReadTxn(), stateByRef.Query(ref)); ok {
		return *item, true
	}
	return Item{}, false
}

func (s *stateItems) Update(item Item) error {
	return s.write(func(txn statedb.WriteTxn) error {
		old, replaced, err := s.table.Insert(txn, &item)
		switch {
		case err != nil:
			return err
		case !replaced:
			return errNotFound
		case old.Ref != item.Ref:
			if _, taken := s.GetByRef(item.Ref); taken {
				return errDuplicate
			}
		}
		return nil
	})
}

func (s *stateItems) Delete(id uint64) error {
	return s.write(func(txn statedb.WriteTxn) error {
		_, deleted, err := s.table.Delete(txn, &Item{ID: id})
		if err == nil && !deleted {
			return errNotFound
		}
		return err
	})
}

func (s *stateItems) Scan(from uint64, limit int) (digests uint64) {
	for item := range s.table.LowerBound(s.db.ReadTxn(), stateByID.Query(from)) {
		digests += item.Digest()
		limit--
		if limit == 0 {
			break
		}
	}
	return digests
}

func (s *stateItems) Group(group uint64) (digests uint64) {
	for item := range s.table.List(s.db.ReadTxn(), stateByGroup.Query(group)) {
		digests += item.Digest()
	}
	return digests
}

type stateLedger struct{ stateTable[Account] }

func newStateDBLedger(accounts []Account) (Ledger, error) {
	table, err := newStateTable[Account](stateByAccount)
	if err != nil {
		return nil, err
	}
	return &stateLedger{table}, table.load(accounts)
}

func (s *stateLedger) Transfer(from, to uint64, amount int64) error {
	return s.write(func(txn statedb.WriteTxn) error {
		heldPayer, _, payerFound := s.table.Get(txn, stateByAccount.Query(from))
		heldPayee, _, payeeFound := s.table.Get(txn, stateByAccount.Query(to))
		if !payerFound || !payeeFound {
			return errNotFound
		}
		payer, payee := *heldPayer, *heldPayee
		if err := move(&payer, &payee, amount); err != nil {
			return err
		}
		if _, _, err := s.table.Insert(txn, &payer); err != nil {
			return err
		}
		_, _, err := s.table.Insert(txn, &payee)
		return err
	})
}

func (s *stateLedger) Balance(id uint64) int64 {
	if account, _, ok := s.table.Get(s.db.ReadTxn(), stateByAccount.Query(id)); ok {
		return account.Balance
	}
	return 0
}

type stateRecords struct{ stateTable[Record] }

func newStateDBRecords() (bare.Records, error) {
	table, err := newStateTable[Record](stateByKey)
	return &stateRecords{table}, err
}

func (s *stateRecords) Insert(record *Record) error {
	held := *record
	return s.write(func(txn statedb.WriteTxn) error { return s.insertNew(txn, &held) })
}

func (s *stateRecords) Read(key string, field int) uint64 {
	if record, _, ok := s.table.Get(s.db.ReadTxn(), stateByKey.Query(key)); ok {
		return bare.FieldDigest(record, field)
	}
	return 0
}

func (s *stateRecords) Update(key string, field int, value string) error {
	return s.write(func(txn statedb.WriteTxn) error {
		_, found, err := s.table.Modify(txn, &Record{Key: key}, func(old, updated *Record) *Record {
			updated.Fields = old.Fields
			updated.Fields[field] = value
			return updated
		})
		if err == nil && !found {
			return errNotFound
		}
		return err
	})
}

func (s *stateRecords) Scan(from string, limit, field int) (digests uint64) {
	for record := range s.table.LowerBound(s.db.ReadTxn(), stateByKey.Query(from)) {
		digests += bare.FieldDigest(record, field)
		limit--
		if limit == 0 {
			break
		}
	}
	return digests
}

// Part is statedb's radix tree at its fastest: one transaction that is never committed, so that nodes
// change in place, and no watch channel below the root.
var Part = indexbench.Backend{Name: "statedb-part", New: func(string) indexbench.Index {
	tree := part.New[uint32](part.RootOnlyWatch)
	return partIndex{tree.Txn()}
}}

type partIndex struct{ txn *part.Txn[uint32] }

func (x partIndex) Insert(key indexbench.Key, link uint32) {
	x.txn.Insert(index.String(key.Bytes), link)
}
func (x partIndex) Get(key indexbench.Key) (uint32, bool) { return x.txn.Get(index.String(key.Bytes)) }
func (x partIndex) Delete(key indexbench.Key)             { x.txn.Delete(index.String(key.Bytes)) }
func (x partIndex) Len() int                              { return x.txn.Len() }

func (x partIndex) Scan(from indexbench.Key, limit int) (sum uint64) {
	for _, link := range x.txn.LowerBound(index.String(from.Bytes)).All {
		sum += uint64(link)
		limit--
		if limit == 0 {
			break
		}
	}
	return sum
}
