package engines

import (
	"context"
	"math"

	"github.com/worktable/worktable/probes/internal/bare"
	"github.com/worktable/worktable/probes/internal/tables/hashed"
	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/internal/tables/ledger"
	"github.com/worktable/worktable/probes/internal/tables/rebuilt"
)

// The three tables have an adapter each, since a generic one would add an indirect call to every operation.

type workTable struct{ bare.WorkTable }

func newWorkTable() (Table, error) { return workTable{bare.WorkTable{DB: items.NewDB()}}, nil }

func openWorkTable(dir string) (Store, error) {
	db, err := items.OpenDB(dir)
	return workTable{bare.WorkTable{DB: db}}, err
}

func (w workTable) Insert(item Item) error           { return errorOf(w.Item.Insert(item)) }
func (w workTable) Load(batch []Item) error          { return errorOf(w.Item.InsertMany(batch)) }
func (w workTable) Get(id uint64) (Item, bool)       { return w.Item.Get(id) }
func (w workTable) GetByRef(ref string) (Item, bool) { return w.Item.GetByRef(ref) }
func (w workTable) Update(item Item) error           { return w.Item.Update(item) }
func (w workTable) Delete(id uint64) error           { return w.Item.Delete(id) }
func (w workTable) All() uint64                      { return w.Scan(0, math.MaxInt) }
func (w workTable) Tidy() error                      { return w.Checkpoint(context.Background()) }

func (w workTable) Scan(from uint64, limit int) (digests uint64) {
	for item := range w.Item.ByID().Ge(from).Limit(limit).Rows() {
		digests += item.Digest()
	}
	return digests
}

func (w workTable) Group(group uint64) uint64 {
	return digestAll(w.Item.ByGroup().Eq(group).Collect())
}

type hashedTable struct{ *hashed.DB }

func newHashed() (Table, error) { return hashedTable{hashed.NewDB()}, nil }

func (h hashedTable) Insert(item Item) error { return errorOf(h.Item.Insert(hashed.Item(item))) }
func (h hashedTable) Update(item Item) error { return h.Item.Update(hashed.Item(item)) }
func (h hashedTable) Delete(id uint64) error { return h.Item.Delete(id) }

func (h hashedTable) Load(batch []Item) error {
	return errorOf(h.Item.InsertMany(convertAll(batch, func(item Item) hashed.Item { return hashed.Item(item) })))
}

func (h hashedTable) Get(id uint64) (Item, bool) {
	item, ok := h.Item.Get(id)
	return Item(item), ok
}

func (h hashedTable) GetByRef(ref string) (Item, bool) {
	item, ok := h.Item.GetByRef(ref)
	return Item(item), ok
}

func (h hashedTable) Scan(from uint64, limit int) (digests uint64) {
	for item := range h.Item.ByID().Ge(from).Limit(limit).Rows() {
		digests += (*Item)(&item).Digest()
	}
	return digests
}

func (h hashedTable) Group(group uint64) uint64 {
	return digestAll(convertAll(h.Item.ByGroup().Eq(group).Collect(), func(item hashed.Item) Item { return Item(item) }))
}

type rebuiltTable struct{ *rebuilt.DB }

func openRebuilt(dir string) (Store, error) {
	db, err := rebuilt.OpenDB(dir)
	return rebuiltTable{db}, err
}

func (r rebuiltTable) Insert(item Item) error { return errorOf(r.Item.Insert(rebuilt.Item(item))) }
func (r rebuiltTable) Tidy() error            { return r.Checkpoint(context.Background()) }

func (r rebuiltTable) Load(batch []Item) error {
	return errorOf(r.Item.InsertMany(convertAll(batch, func(item Item) rebuilt.Item { return rebuilt.Item(item) })))
}

func (r rebuiltTable) Get(id uint64) (Item, bool) {
	item, ok := r.Item.Get(id)
	return Item(item), ok
}

func (r rebuiltTable) GetByRef(ref string) (Item, bool) {
	item, ok := r.Item.GetByRef(ref)
	return Item(item), ok
}

func (r rebuiltTable) All() (digests uint64) {
	for item := range r.Item.All().Rows() {
		digests += (*Item)(&item).Digest()
	}
	return digests
}

func (r rebuiltTable) Group(group uint64) uint64 {
	return digestAll(convertAll(r.Item.ByGroup().Eq(group).Collect(), func(item rebuilt.Item) Item { return Item(item) }))
}

func errorOf[T any](_ T, err error) error { return err }

func convertAll[From, To any](rows []From, convert func(From) To) []To {
	converted := make([]To, len(rows))
	for i, row := range rows {
		converted[i] = convert(row)
	}
	return converted
}

func digestAll(rows []Item) (digests uint64) {
	for i := range rows {
		digests += rows[i].Digest()
	}
	return digests
}

type workTableLedger struct{ db *ledger.DB }

func newWorkTableLedger(accounts []Account) (Ledger, error) {
	db := ledger.NewDB()
	return workTableLedger{db}, errorOf(db.Account.InsertMany(accounts))
}

func (w workTableLedger) Transfer(from, to uint64, amount int64) error {
	return w.db.Update(func(tx *ledger.DBTx) error {
		payer, payerFound := tx.Account.Get(from)
		payee, payeeFound := tx.Account.Get(to)
		if !payerFound || !payeeFound {
			return errNotFound
		}
		if err := move(&payer, &payee, amount); err != nil {
			return err
		}
		if err := tx.Account.Update(payer); err != nil {
			return err
		}
		return tx.Account.Update(payee)
	})
}

func (w workTableLedger) Balance(id uint64) int64 {
	account, _ := w.db.Account.Get(id)
	return account.Balance
}
