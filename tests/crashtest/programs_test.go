package crashtest

import (
	"context"
	"fmt"
	"io"
	"maps"

	"github.com/worktable/worktable/persist"
	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/crashtest/first"
	"github.com/worktable/worktable/tests/crashtest/migrated"
	"github.com/worktable/worktable/tests/crashtest/reduced"
	"github.com/worktable/worktable/tests/crashtest/renamed"
)

const storeDir = "/data/store"

// A program opens the store with one version of the tables, and shows them all in the model's terms.
type program func(opts ...wt.Option) (*database, error)

type database struct {
	store
	version int // of the accounts
	tables
	update func(func(tables) error) error
}

type store interface {
	persist.Holder
	io.Closer
	Sync() error
	Checkpoint(context.Context) error
	Compact(context.Context) error
	Verify(context.Context) error
	Backup(context.Context, io.Writer) error
	DropTable(name string) error
	Stats() wt.Stats
}

type tables struct {
	accounts table[uint64, account]
	entries  table[uint32, entry] // nil if the program has no such table
}

// A table takes and gives the model's rows, M, whatever the program's struct is.
type table[K comparable, M comparable] interface {
	Put(M) error
	Remove(M) error
	// Read returns the rows, or an error unless every index gives the same ones.
	Read() (map[K]M, error)
	// Scan, Find and Len each make one read, so they may run beside a write.
	Scan() map[K]M
	Find(M) M // the row with the same key, or the zero value
	Len() int
}

type generated[R, P any] interface {
	Upsert(R) (P, error)
	Delete(P) error
	Get(P) (R, bool)
	Len() int
}

type adapter[K, M comparable, R, P any] struct {
	generated[R, P]
	toRow   func(M) (R, P)
	toModel func(R) (M, K)
	indexes []wt.Query[R]
}

func adapt[K, M comparable, R, P any](t generated[R, P], toRow func(M) (R, P), toModel func(R) (M, K), indexes ...wt.Query[R]) table[K, M] {
	return adapter[K, M, R, P]{t, toRow, toModel, indexes}
}

func (a adapter[K, M, R, P]) Put(m M) error {
	row, _ := a.toRow(m)
	_, err := a.Upsert(row)
	return err
}

func (a adapter[K, M, R, P]) Remove(m M) error {
	_, key := a.toRow(m)
	return a.Delete(key)
}

func (a adapter[K, M, R, P]) Find(m M) (found M) {
	_, key := a.toRow(m)
	if row, ok := a.Get(key); ok {
		found, _ = a.toModel(row)
	}
	return found
}

func (a adapter[K, M, R, P]) Scan() map[K]M { return a.byKey(a.indexes[0].Collect()) }

func (a adapter[K, M, R, P]) byKey(rows []R) map[K]M {
	found := map[K]M{}
	for _, row := range rows {
		m, key := a.toModel(row)
		found[key] = m
	}
	return found
}

func (a adapter[K, M, R, P]) Read() (rows map[K]M, err error) {
	for i, index := range a.indexes {
		scanned := index.Collect()
		found := a.byKey(scanned)
		if len(scanned) != a.Len() || len(found) != a.Len() || i > 0 && !maps.Equal(found, rows) {
			return nil, fmt.Errorf("index %d gives %v, and the table has the %d rows %v", i, scanned, a.Len(), rows)
		}
		rows = found
	}
	return rows, nil
}

func toFirst(m account) (first.Account, uint64) {
	return first.Account{ID: m.ID, Name: m.Name, Group: m.Group, Balance: m.Balance, Note: m.Note}, m.ID
}

func fromFirst(r first.Account) (account, uint64) {
	return account{r.ID, r.Name, r.Group, r.Balance, r.Note}, r.ID
}

func openFirst(opts ...wt.Option) (*database, error) {
	db, err := first.OpenDB(storeDir, opts...)
	if err != nil {
		return nil, err
	}
	bind := func(a first.AccountWriter, e first.EntryWriter) tables {
		return tables{
			adapt(a, toFirst, fromFirst,
				a.All(), a.ByName(), a.ByGroup(), a.ByBalance()),
			adapt(e, func(m entry) (first.Entry, string) { return first.Entry(m), m.Ref },
				func(r first.Entry) (entry, uint32) { return entry(r), r.Code },
				e.All(), e.ByCode()),
		}
	}
	return &database{db, 1, bind(db.Account, db.Entry), func(fn func(tables) error) error {
		return db.Update(func(tx *first.DBTx) error { return fn(bind(tx.Account, tx.Entry)) })
	}}, nil
}

// centsOffset makes a balance that was never migrated, or migrated twice, read back wrong.
const centsOffset = 1_000_000

// The shapes that the later programs share.
type (
	centsAccount = struct {
		ID    uint64
		Name  string
		Group uint8
		Cents int64
		Note  string
		Rev   uint64
	}
	wideEntry = struct {
		Code   uint32
		Ref    string
		Amount int64
	}
)

func toCents(m account) centsAccount {
	return centsAccount{m.ID, m.Name, m.Group, m.Balance + centsOffset, m.Note, 0}
}

func fromCents(r centsAccount) (account, uint64) {
	return account{r.ID, r.Name, r.Group, r.Cents - centsOffset, r.Note}, r.ID
}

func toWide(m entry) wideEntry { return wideEntry{m.Code, m.Ref, int64(m.Amount)} }

func fromWide(r wideEntry) (entry, uint32) { return entry{r.Ref, r.Code, int32(r.Amount)}, r.Code }

func openMigrated(opts ...wt.Option) (*database, error) {
	db, err := migrated.OpenDB(storeDir, append(opts, wt.Migrate(func(_ int, old wt.Record, row *migrated.Account) error {
		value, _ := old.Get("Balance")
		balance, ok := value.(int64)
		if !ok {
			return fmt.Errorf("account %d has the balance %v", row.ID, value)
		}
		row.Cents = balance + centsOffset
		return nil
	}))...)
	if err != nil {
		return nil, err
	}
	bind := func(a migrated.AccountWriter, e migrated.EntryWriter) tables {
		return tables{
			adapt(a, func(m account) (migrated.Account, uint64) { return migrated.Account(toCents(m)), m.ID },
				func(r migrated.Account) (account, uint64) { return fromCents(centsAccount(r)) },
				a.All(), a.ByName(), a.ByGroup()),
			adapt(e, func(m entry) (migrated.Entry, uint32) { return migrated.Entry(toWide(m)), m.Code },
				func(r migrated.Entry) (entry, uint32) { return fromWide(wideEntry(r)) },
				e.All(), e.ByRef()),
		}
	}
	return &database{db, 2, bind(db.Account, db.Entry), func(fn func(tables) error) error {
		return db.Update(func(tx *migrated.DBTx) error { return fn(bind(tx.Account, tx.Entry)) })
	}}, nil
}

func openRenamed(opts ...wt.Option) (*database, error) {
	db, err := renamed.OpenDB(storeDir, append(opts, wt.RenamedTable("Account", "Customer"))...)
	if err != nil {
		return nil, err
	}
	bind := func(c renamed.CustomerWriter, e renamed.EntryWriter) tables {
		return tables{
			adapt(c, func(m account) (renamed.Customer, uint64) { return renamed.Customer(toCents(m)), m.ID },
				func(r renamed.Customer) (account, uint64) { return fromCents(centsAccount(r)) },
				c.All(), c.ByName(), c.ByCents()),
			adapt(e, func(m entry) (renamed.Entry, uint32) { return renamed.Entry(toWide(m)), m.Code },
				func(r renamed.Entry) (entry, uint32) { return fromWide(wideEntry(r)) },
				e.All(), e.ByRef()),
		}
	}
	return &database{db, 2, bind(db.Customer, db.Entry), func(fn func(tables) error) error {
		return db.Update(func(tx *renamed.DBTx) error { return fn(bind(tx.Customer, tx.Entry)) })
	}}, nil
}

func openReduced(opts ...wt.Option) (*database, error) {
	db, err := reduced.OpenDB(storeDir, opts...)
	if err != nil {
		return nil, err
	}
	bind := func(c reduced.CustomerWriter) tables {
		return tables{accounts: adapt(c,
			func(m account) (reduced.Customer, uint64) { return reduced.Customer(toCents(m)), m.ID },
			func(r reduced.Customer) (account, uint64) { return fromCents(centsAccount(r)) },
			c.All(), c.ByName(), c.ByCents())}
	}
	return &database{db, 2, bind(db.Customer), func(fn func(tables) error) error {
		return db.Update(func(tx *reduced.DBTx) error { return fn(bind(tx.Customer)) })
	}}, nil
}
