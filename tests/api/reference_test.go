package api

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/worktable/worktable/internal/browse"
	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/impl"
)

func TestReferencesAreCheckedAtTheCommit(t *testing.T) {
	inMemoryAndStored(t, func(t *testing.T, db *DB) {
		noError(t, errorOf(db.Lease.Insert(Lease{ID: 1, Parent: 1})))
		noError(t, errorOf(db.Lease.InsertMany([]Lease{{ID: 2, Parent: 3}, {ID: 3, Parent: 2}})))
		isError(t, db.Lease.Update(Lease{ID: 1, Parent: 9}), wt.ErrReference)
		err := db.Lease.Delete(2)
		isError(t, err, wt.ErrReference)
		if !strings.Contains(err.Error(), "row 3 refers by Parent to Lease 2") {
			t.Errorf("the error does not name both rows: %v", err)
		}
		noError(t, db.Update(func(tx *DBTx) error { return errors.Join(tx.Lease.Delete(2), tx.Lease.Delete(3)) }))
		noError(t, db.Lease.Delete(1))
		equal(t, db.Lease.Len(), 0)
	})
}

func TestCascadeFollowsALongCycle(t *testing.T) {
	inMemoryAndStored(t, func(t *testing.T, db *DB) {
		cycle := make([]Lease, scaled(20_000))
		for i := range cycle {
			cycle[i] = Lease{ID: uint64(i + 1), Owner: uint64((i+1)%len(cycle) + 1)}
		}
		noError(t, errorOf(db.Lease.InsertMany(append(cycle, Lease{ID: 1e6, Parent: 5}))))
		isError(t, db.Lease.Delete(1), wt.ErrReference)
		equal(t, db.Lease.Len(), len(cycle)+1)
		noError(t, db.Lease.Update(Lease{ID: 1e6}))
		noError(t, db.Lease.Delete(1))
		equal(t, leases(db.Lease), []uint64{1e6})
	})
}

func TestAddingAReferenceNamesTheOrphansAndChangesNothing(t *testing.T) {
	dir := t.TempDir()
	// An earlier program has the same tables without the references.
	earlier := changedPlan(t, dbOrderDef.Schema, func(table *schema.Table) { table.Indexes[1].Ref, table.Indexes[1].Cascade = "", false })
	noError(t, opened(t, dir).Close())
	withoutReference := func(readOnly bool, use func(*rawTable)) { useRaw(t, dir, earlier, readOnly, use) }

	withoutReference(false, func(orders *rawTable) { orders.insert(Order{ID: 5, Account: 8}) })
	_, err := OpenDB(dir)
	isError(t, err, wt.ErrReference)
	if !strings.Contains(err.Error(), "row 5 to 8") || !strings.Contains(err.Error(), "take ref= and cascade off index Account of Order") {
		t.Errorf("the error does not name the orphan and the way on: %v", err)
	}
	// A read-only open would refuse a store whose description had changed.
	withoutReference(true, func(orders *rawTable) { equal(t, orders.Len(), 1) })
}

// changedPlan returns the plan of a table as another release has it.
func changedPlan(t *testing.T, description string, change func(*schema.Table)) *keyplan.Plan {
	table, err := keyplan.Parse([]byte(description))
	noError(t, err)
	change(table)
	plan, err := keyplan.Compile(table)
	noError(t, err)
	return plan
}

func TestAReleaseWithoutTheReferringTableMakesNoOrphan(t *testing.T) {
	dir := t.TempDir()
	db := opened(t, dir)
	noError(t, errorOf(db.Account.InsertMany([]Account{{ID: 1}, {ID: 2}})))
	noError(t, errorOf(db.Order.InsertMany([]Order{{ID: 5, Account: 2}, {ID: 6, Account: 1}})))
	noError(t, db.Close())
	useRaw(t, dir, changedPlan(t, dbAccountDef.Schema, func(*schema.Table) {}), false, func(accounts *rawTable) {
		noError(t, accounts.Delete(new(engine.Scratch), []keyplan.Arg{{Word: 2}}))
	})
	db = opened(t, dir)
	equal(t, db.Order.All().Collect(), []Order{{ID: 6, Account: 1}})
	noError(t, db.Verify(t.Context()))
}

func TestStoredOrphansDoNotKeepAChangedProgramOut(t *testing.T) {
	dir := t.TempDir()
	db := opened(t, dir)
	noError(t, errorOf(db.Account.Insert(Account{ID: 1})))
	noError(t, errorOf(db.Order.Insert(Order{ID: 5, Account: 1})))
	noError(t, db.Close())
	store, err := persist.Open(t.Context(), dir, nil, persist.Options{})
	noError(t, err)
	isError(t, store.DropTable("Account"), wt.ErrReference)
	loseAll := func(uint64, func(string) error, func(string, string) error) error { return nil } // as a salvage can
	noError(t, store.ReplaceTables(t.Context(), persist.Replacement{Table: "Account", Rows: loseAll}))
	isError(t, store.VerifyReferences(t.Context()), wt.ErrReference)
	noError(t, store.Close())

	withoutAnIndex := changedPlan(t, dbOrderDef.Schema, func(table *schema.Table) { table.Indexes = table.Indexes[:2] })
	store, err = persist.Open(t.Context(), dir, []persist.Table{{Plan: withoutAnIndex}}, persist.Options{})
	noError(t, err)
	noError(t, store.Close())
	db = opened(t, dir)
	isError(t, db.Verify(t.Context()), wt.ErrReference)
	noError(t, db.Order.Delete(5))
	noError(t, db.Verify(t.Context()))
}

func TestStoredReferencesFollowARenameAndEndWithADrop(t *testing.T) {
	dir := t.TempDir()
	noError(t, opened(t, dir).Close())
	targetsAfter := func(change func(*persist.Store) error) (targets []string) {
		store, err := persist.Open(t.Context(), dir, nil, persist.Options{})
		noError(t, err)
		noError(t, errors.Join(change(store), store.Close()))
		store, err = persist.Open(t.Context(), dir, nil, persist.Options{ReadOnly: true})
		noError(t, err)
		defer func() { noError(t, store.Close()) }()
		for _, plan := range store.Tables() {
			for _, x := range plan.Indexes {
				if x.Ref != "" {
					targets = append(targets, plan.Table.Name+" to "+x.Ref)
				}
			}
		}
		return targets
	}
	equal(t, targetsAfter(func(s *persist.Store) error {
		return errors.Join(s.RenameTable("Account", "Customer"), s.RenameTable("Lease", "Loan"))
	}), []string{"Order to Customer", "Loan to Loan", "Loan to Loan", "Share to Customer", "Share to Customer"})
	equal(t, targetsAfter(func(s *persist.Store) error { return s.DropTable("Customer") }), []string{"Loan to Loan", "Loan to Loan"})
}

// A rawTable is a table in a program that is not the generated one.
type rawTable struct {
	engine.Handle
	t *testing.T
}

func (r *rawTable) insert(order Order) {
	var e impl.Encoder
	dbOrderDef.Encode(&e, &order)
	noError(r.t, errorOf(r.Put(engine.DraftOf(string(e.Bytes())), engine.Insert)))
}

func useRaw(t *testing.T, dir string, plan *keyplan.Plan, readOnly bool, use func(*rawTable)) {
	db, err := engine.Open(context.Background(), dir, []persist.Table{{Plan: plan}}, nil, persist.Options{ReadOnly: readOnly})
	noError(t, err)
	use(&rawTable{db.Live().Handle(0), t})
	noError(t, db.Close())
}

func TestReferencesHoldForLeadingFieldsAndPointersToZero(t *testing.T) {
	inMemoryAndStored(t, func(t *testing.T, db *DB) {
		noError(t, errorOf(db.Account.InsertMany([]Account{{ID: 1}, {ID: 2}})))
		isError(t, errorOf(db.Share.Insert(Share{Account: 3})), wt.ErrReference)
		isError(t, errorOf(db.Share.Insert(Share{Account: 1, Payer: new(uint64)})), wt.ErrReference)
		noError(t, errorOf(db.Account.Insert(Account{})))
		shares := []Share{{1, 1, nil}, {1, 2, nil}, {2, 1, nil}, {2, 2, new(uint64)}}
		noError(t, errorOf(db.Share.InsertMany(shares)))
		equal(t, db.Share.ByAccount().Eq(1).Collect(), shares[:2])
		equal(t, db.Share.ByNumber().Eq(2).Count(), 2)
		noError(t, errors.Join(db.Account.Delete(0), db.Account.Delete(1)))
		equal(t, db.Share.All().Collect(), shares[2:3])
	})
	description, err := keyplan.Parse([]byte(dbShareDef.Schema))
	noError(t, err)
	equal(t, len(description.Indexes), 3)
}

func TestIndexThatThePrimaryOneServesKeepsItsNameAndItsTokens(t *testing.T) {
	const released = "AAAAAAAAAAEAAAAAAAAAAYAAAAAAAAABwAweXw" // from the first page of one row, in format 2
	db, shares := NewDB(), []Share{{1, 1, nil}, {1, 2, nil}}
	noError(t, errors.Join(errorOf(db.Account.Insert(Account{ID: 1})), errorOf(db.Share.InsertMany(shares))))
	rest, _, err := db.Share.ByAccount().Eq(1).Page(released, 5)
	noError(t, err)
	equal(t, rest, shares[1:])
	_, _, err = db.Share.ByAccount().Eq(1).Page("B"+released[1:], 5)
	isError(t, err, wt.ErrInvalidKey)

	number, err := browse.Request{Index: "Account"}.IndexNumber(changedPlan(t, dbShareDef.Schema, func(*schema.Table) {}))
	noError(t, err)
	equal(t, number, 0)
}
