package engines

import (
	"context"
	"database/sql"
	"errors"

	"github.com/worktable/worktable/probes/internal/tables/related"
)

// A funcLedger is a Ledger made of two functions.
type funcLedger struct {
	transfer func(from, to uint64, amount int64) error
	balance  func(id uint64) int64
}

func (l funcLedger) Transfer(from, to uint64, amount int64) error {
	return l.transfer(from, to, amount)
}
func (l funcLedger) Balance(id uint64) int64 { return l.balance(id) }

// LedgerPairs are the engines that run transactions on two tables of one database side by side. Each table
// is made with the given rows.
var LedgerPairs = map[string]func([]Account) ([2]Ledger, error){
	WorkTable: newWorkTablePair, StateDB: newStateDBPair,
}

func newWorkTablePair(accounts []Account) ([2]Ledger, error) {
	db, ctx := related.NewDB(), context.Background()
	east := func(from, to uint64, amount int64) error {
		return db.Transact(ctx, func(tx *related.DBTx) error {
			payer, _ := tx.East.Get(from)
			payee, _ := tx.East.Get(to)
			if err := move((*Account)(&payer), (*Account)(&payee), amount); err != nil {
				return err
			}
			return errors.Join(tx.East.Update(payer), tx.East.Update(payee))
		}, db.East)
	}
	west := func(from, to uint64, amount int64) error {
		return db.Transact(ctx, func(tx *related.DBTx) error {
			payer, _ := tx.West.Get(from)
			payee, _ := tx.West.Get(to)
			if err := move((*Account)(&payer), (*Account)(&payee), amount); err != nil {
				return err
			}
			return errors.Join(tx.West.Update(payer), tx.West.Update(payee))
		}, db.West)
	}
	pair := [2]Ledger{
		funcLedger{east, func(id uint64) int64 { row, _ := db.East.Get(id); return row.Balance }},
		funcLedger{west, func(id uint64) int64 { row, _ := db.West.Get(id); return row.Balance }},
	}
	return pair, errors.Join(
		errorOf(db.East.InsertMany(convertAll(accounts, func(a Account) related.East { return related.East(a) }))),
		errorOf(db.West.InsertMany(convertAll(accounts, func(a Account) related.West { return related.West(a) }))))
}

func newStateDBPair(accounts []Account) (pair [2]Ledger, err error) {
	east, err := newStateTable[Account](stateByAccount)
	if err != nil {
		return pair, err
	}
	west, err := addStateTable[Account](east.db, "west", stateByAccount)
	if err != nil {
		return pair, err
	}
	pair = [2]Ledger{&stateLedger{east}, &stateLedger{west}}
	return pair, errors.Join(east.load(accounts), west.load(accounts))
}

// A Pet refers to its owner.
type Pet = related.Pet

// A Family is one owner and the pets that go with it, in memory.
type Family interface {
	DeleteOwner() error
	Pets() (int, error)
	Close() error
}

// FamilyOwner is the owner's key.
const FamilyOwner = 1

// Families are the engines that cascade deletes, by name.
var Families = map[string]func([]Pet) (Family, error){WorkTable: newWorkTableFamily, SQLite: newSQLiteFamily}

type workTableFamily struct{ *related.DB }

func newWorkTableFamily(pets []Pet) (Family, error) {
	db := related.NewDB()
	return workTableFamily{db}, errors.Join(errorOf(db.Owner.Insert(related.Owner{ID: FamilyOwner})), errorOf(db.Pet.InsertMany(pets)))
}

func (w workTableFamily) DeleteOwner() error { return w.Owner.Delete(FamilyOwner) }
func (w workTableFamily) Pets() (int, error) { return w.Pet.Len(), nil }

type sqliteFamily struct{ *sql.DB }

func newSQLiteFamily(pets []Pet) (Family, error) {
	db, err := sql.Open("sqlite3", ":memory:?_foreign_keys=on&_mutex=no")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	_, err = db.Exec(`
		CREATE TABLE owner (id INTEGER PRIMARY KEY);
		CREATE TABLE pet (id INTEGER PRIMARY KEY, owner INTEGER REFERENCES owner ON DELETE CASCADE);
		CREATE INDEX pet_owner ON pet (owner);
		INSERT INTO owner VALUES (?)`, FamilyOwner)
	if err == nil {
		err = insertAll(db, "pet", pets, func(values []any, pet Pet) []any { return append(values, int64(pet.ID), int64(pet.Owner)) })
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return sqliteFamily{db}, nil
}

func (s sqliteFamily) DeleteOwner() error {
	return errorOf(s.Exec("DELETE FROM owner WHERE id = ?", FamilyOwner))
}

func (s sqliteFamily) Pets() (count int, err error) {
	err = s.QueryRow("SELECT count(*) FROM pet").Scan(&count)
	return count, err
}
