package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"

	wt "github.com/worktable/worktable/runtime"
)

const (
	accounts  = 2000
	writers   = 4
	keptEach  = 100 // transfers that stay in the table, for each writer
	auditRows = 500
)

func accountName(id uint32) string { return fmt.Sprintf("account %x", id*2654435761) }

// nthTransfer is fixed by its arguments, so the number that each writer has made fixes every balance.
func nthTransfer(writer, n uint32) Transfer {
	key := uint64(writer)<<32 | uint64(n)
	rng := rand.New(rand.NewPCG(key, 0))
	return Transfer{key, rng.Uint32N(accounts), rng.Uint32N(accounts), 1 + rng.Int64N(1000)}
}

// A bank is the database under either schema.
type bank struct {
	store interface {
		Sync() error
		Compact(context.Context) error
		Verify(context.Context) error
		Close() error
	}
	prepare  func() error // opens the accounts, and fills or drops Audit
	transfer func(writer, n uint32) error
	read     func() (books, error)
}

// books is a bank's rows.
type books struct {
	accounts  map[Account]bool
	transfers map[Transfer]bool
	revision  uint64 // the greatest of the accounts, which have none in the map
}

// made returns how many transfers each writer has made.
func (b books) made() (made [writers]uint32) {
	for t := range b.transfers {
		writer := t.Key >> 32 % writers
		made[writer] = max(made[writer], uint32(t.Key))
	}
	return made
}

func openBank(dir string, newSchema bool, opts ...wt.Option) (*bank, error) {
	if newSchema {
		return newBank(dir, append(opts, wt.RenamedTable("Account", "Customer"), wt.RenamedTable("Transfer", "Payment")))
	}
	return oldBank(dir, append(opts, wt.RenamedTable("Customer", "Account"), wt.RenamedTable("Payment", "Transfer")))
}

func oldBank(dir string, opts []wt.Option) (*bank, error) {
	db, err := OpenBefore(dir, opts...)
	if err != nil {
		return nil, err
	}
	return &bank{
		store: db,
		prepare: func() (err error) {
			if db.Account.Len() == 0 {
				rows := make([]Account, accounts)
				for id := range uint32(accounts) {
					rows[id] = Account{ID: id, Name: accountName(id)}
				}
				_, err = db.Account.InsertMany(rows)
			}
			if err == nil && db.Audit.Len() == 0 {
				_, err = db.Audit.InsertMany(make([]Audit, auditRows))
			}
			return err
		},
		transfer: func(writer, n uint32) error {
			return db.Update(func(tx *BeforeTx) error {
				return record(tx.Transfer, writer, n, func(id uint32, amount int64) error {
					return tx.Account.Modify(id, func(a *Account) error { a.Balance += amount; return nil })
				})
			})
		},
		read: func() (b books, err error) {
			if n := db.Audit.Len(); n != 0 && n != auditRows {
				return b, fmt.Errorf("%d of one commit's %d audit rows are there", n, auditRows)
			}
			return readBooks([]wt.Query[Account]{db.Account.All(), db.Account.ByName(), db.Account.ByBalance()},
				[]wt.Query[Transfer]{db.Transfer.All(), db.Transfer.ByAmount()})
		},
	}, nil
}

func newBank(dir string, opts []wt.Option) (*bank, error) {
	db, err := OpenAfter(dir, opts...)
	if err != nil {
		return nil, err
	}
	return &bank{
		store: db,
		prepare: func() error {
			if err := db.DropTable("Audit"); !errors.Is(err, wt.ErrNotFound) {
				return err
			}
			return nil
		},
		transfer: func(writer, n uint32) error {
			return db.Update(func(tx *AfterTx) error {
				return record(tx.Payment, writer, n, func(id uint32, amount int64) error {
					return tx.Customer.Modify(accountName(id), func(c *Customer) error { c.Balance += amount; return nil })
				})
			})
		},
		read: func() (books, error) {
			return readBooks([]wt.Query[Customer]{db.Customer.All(), db.Customer.ByID(), db.Customer.ByBalance()},
				[]wt.Query[Payment]{db.Payment.All(), db.Payment.ByAmount()})
		},
	}, nil
}

type journal[T any] interface {
	Insert(T) (uint64, error)
	Delete(uint64) error
}

// record makes the writes of one transfer.
func record[T Transfer | Payment](j journal[T], writer, n uint32, credit func(id uint32, amount int64) error) error {
	t := nthTransfer(writer, n)
	_, err := j.Insert(T(t))
	if n > keptEach {
		err = errors.Join(err, j.Delete(t.Key-keptEach))
	}
	return errors.Join(err, credit(t.From, -t.Amount), credit(t.To, t.Amount))
}

func readBooks[A Account | Customer, T Transfer | Payment](accounts []wt.Query[A], transfers []wt.Query[T]) (b books, err error) {
	b.accounts, err = readAll(accounts, func(a A) Account {
		account := Account(a)
		b.revision, account.Rev = max(b.revision, account.Rev), 0
		return account
	})
	if err == nil {
		b.transfers, err = readAll(transfers, func(t T) Transfer { return Transfer(t) })
	}
	return b, err
}

// readAll returns a table's rows, if every index gives each of them once.
func readAll[R any, M comparable](indexes []wt.Query[R], convert func(R) M) (rows map[M]bool, err error) {
	for i, index := range indexes {
		scanned := index.Collect()
		found := make(map[M]bool, len(scanned))
		for _, row := range scanned {
			found[convert(row)] = true
		}
		if len(found) != len(scanned) || i > 0 && !maps.Equal(found, rows) {
			return nil, fmt.Errorf("index %d of %T gives %d rows, which are not the table's %d", i, *new(R), len(scanned), len(rows))
		}
		rows = found
	}
	return rows, nil
}
