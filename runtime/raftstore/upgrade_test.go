package raftstore_test

import (
	"errors"
	"testing"
	"time"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/raftstore"
)

// Bank has a unique index that NextBank lacks. So going from NextBank to Bank adds one.

func useVoucher(token int) deposit { return deposit{Account: "x", Amount: 1, Token: token, Voucher: 7} }

func TestAddedUniqueIndexLosesNoAcknowledgedRow(t *testing.T) {
	dir := t.TempDir()
	openLoose := func(dir string) replica {
		db := NewNextBank()
		node, err := raftstore.Open(db, applyNextDeposit, soloConfig(dir))
		return replica{Node: leading(t, node, err), next: db}
	}
	loose := openLoose(dir)
	loose.mustPropose(t, useVoucher(1))
	loose.mustPropose(t, useVoucher(2))
	killed := crashed(t, dir)

	db := NewBank()
	_, err := raftstore.Open(db, applyDeposit, soloConfig(killed))
	wantError(t, err, wt.ErrSchema, "but was applied when it was acknowledged")
	if db.Account.Len() != 0 {
		t.Error("the refusal has left rows in the database")
	}
	if got := openLoose(killed).balance("x"); got != 2 {
		t.Fatalf("the old release finds a balance of %d", got)
	}
}

// The command succeeds in both releases, and leaves as many rows.
func TestAddedUniqueIndexUndoesNoUpdateWhoseErrorIsAResult(t *testing.T) {
	dir := t.TempDir()
	node, err := raftstore.Open(NewNextBank(), func(tx *NextBankTx, d deposit) (bool, error) {
		_, err := tx.NextVoucher.Upsert(NextVoucher{Token: d.Token, Serial: d.Voucher})
		return err == nil, nil
	}, soloConfig(dir))
	leading(t, node, err)
	for _, d := range []deposit{{Token: 1, Voucher: 1}, {Token: 2, Voucher: 2}, {Token: 2, Voucher: 1}} {
		if written, err := node.Propose(bounded(t), d); !written {
			t.Fatal("the loose release has not written", d, err)
		}
	}
	strict, err := raftstore.Open(NewBank(), func(tx *BankTx, d deposit) (bool, error) {
		_, err := tx.Voucher.Upsert(Voucher{Token: d.Token, Serial: d.Voucher})
		return err == nil, nil
	}, soloConfig(crashed(t, dir)))
	if err == nil {
		must(t, strict.Close())
	}
	wantError(t, err, wt.ErrSchema, "leaves other rows")
}

func TestUpgradeAfterCleanStopRunsNoOldCommand(t *testing.T) {
	dir := t.TempDir()
	old := openSolo(t, dir)
	old.mustPropose(t, useVoucher(1))
	must(t, old.Close())
	db := NewNextBank()
	node, err := raftstore.Open(db, func(*NextBankTx, deposit) (Posting, error) { return Posting{}, errDeclined }, soloConfig(dir))
	if got := (replica{Node: leading(t, node, err), next: db}).contents(); got != old.contents() {
		t.Fatalf("got %s, want %s", got, old.contents())
	}
}

func TestDroppedUniqueIndexRevivesNoRefusedCommand(t *testing.T) {
	dir := t.TempDir()
	strict := openSolo(t, dir)
	strict.mustPropose(t, useVoucher(1))
	_, err := strict.Propose(bounded(t), useVoucher(2))
	wantError(t, err, wt.ErrDuplicate, "")
	db := NewNextBank()
	node, err := raftstore.Open(db, applyNextDeposit, soloConfig(crashed(t, dir)))
	if got := (replica{Node: leading(t, node, err), next: db}).contents(); got != strict.contents() {
		t.Fatalf("got %s, want %s", got, strict.contents())
	}
}

func TestChangedFunctionChangesNoAcknowledgedRow(t *testing.T) {
	dir := fill(t, t.TempDir())
	doubled := func(tx *BankTx, d deposit) (Posting, error) {
		d.Amount *= 2
		return applyDeposit(tx, d)
	}
	config := soloConfig(dir)
	_, err := raftstore.Open(NewBank(), doubled, config)
	wantError(t, err, wt.ErrSchema, "leaves other rows")
	config.TolerateDrift = true
	node, err := raftstore.Open(NewBank(), doubled, config)
	leading(t, node, err)
}

// upgrade closes a node, and opens it as the next release.
func (w *world) upgrade(id string) replica {
	must(w.t, w.remove(id).Close())
	w.upgraded[id] = true
	return w.start(id)
}

func TestRollingUpgradeKeepsTheLeadersOutcomes(t *testing.T) {
	forwarding(t, func(t *testing.T, w *world, leader, _ replica) {
		leader.mustPropose(t, useVoucher(1))
		for i, id := range w.others(leader.id()) {
			follower := w.upgrade(id)
			_, err := follower.Propose(bounded(t), useVoucher(2+i))
			wantError(t, err, wt.ErrDuplicate, "")
			follower.mustPropose(t, deposit{Account: "y", Token: 10 + i, Voucher: 10 + i})
			time.Sleep(3 * election)
		}
		leader.mustPropose(t, deposit{Account: "z", Token: 20, Voucher: 20})
		must(t, w.remove(leader.id()).Close())
		w.propose(useVoucher(4)) // the others need nothing more from it

		// The nodes have converted their JSON at three different points, and now compare it.
		w.upgraded[leader.id()] = true
		w.start(leader.id())
		w.propose(deposit{Account: "y"})
		time.Sleep(10 * election)
		if got := w.converge().balance("x"); got != 2 {
			t.Fatalf("the balance is %d", got)
		}
		must(t, w.leader().Snapshot(t.Context()))
	})
}

func TestFollowerThatWouldRefuseAnAcknowledgedCommandStops(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.members, w.upgraded["a"] = w.members[:1], true
		leader, strict := w.start("a"), w.start("b")
		w.add(raftstore.Member{ID: "b", Address: member("b").Address, NonVoter: true})
		leader.mustPropose(t, useVoucher(1))
		leader.mustPropose(t, useVoucher(2))
		wantError(t, strict.WaitApplied(bounded(t), leader.Status().Applied), wt.ErrSchema, "was applied when it was acknowledged")
		wantError(t, w.crash("b"), wt.ErrFailed, "")
		w.upgraded["b"] = true
		w.start("b")
		w.converge()
	})
}

func TestFollowersWaitForTheOnlyNodeThatKnowsAnOutcome(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		leader := w.startAll().leader()
		leader.mustPropose(t, useVoucher(1))
		for _, id := range w.others(leader.id()) {
			must(t, w.upgrade(id).WaitApplied(bounded(t), leader.Status().Applied))
		}
		w.setWeather(func(m message) (time.Duration, bool) { return 0, m.kind == callMessage })
		_, err := leader.Propose(t.Context(), useVoucher(2))
		wantError(t, err, wt.ErrDuplicate, "")
		must(t, w.crash(leader.id()))
		w.isolate()
		time.Sleep(20 * election)
		w.upgraded[leader.id()] = true
		w.start(leader.id())
		if got := w.converge().balance("x"); got != 1 {
			t.Fatalf("the balance is %d", got)
		}
	})
}

func TestOutcomeLostInPowerCutNeedsTheOldRelease(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.members = w.members[:1]
		old := w.startAll().leader()
		old.mustPropose(t, useVoucher(1))
		_, err := old.Propose(t.Context(), useVoucher(2))
		wantError(t, errors.Join(err, w.crash("a")), wt.ErrDuplicate, "")
		w.disk("a").cutPower(0.75)
		w.upgraded["a"] = true
		next := w.start("a")
		<-next.Done()
		wantError(t, w.remove("a").Close(), wt.ErrSchema, "run that release on this node")

		w.upgraded["a"] = false
		w.start("a")
		w.leader()
		if got := w.upgrade("a").balance("x"); got != 1 {
			t.Fatalf("the balance is %d", got)
		}
		w.propose(useVoucher(3))
	})
}
