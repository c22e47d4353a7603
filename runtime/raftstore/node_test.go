package raftstore_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/raftstore"
)

func TestFailedCommandLeavesNoTrace(t *testing.T) {
	dir := t.TempDir()
	r := openSolo(t, dir)
	got, err := r.Propose(bounded(t), deposit{Account: "x", Amount: 1, Then: "fail"})
	if !errors.Is(err, errDeclined) || errors.Is(err, raftstore.ErrUnknownOutcome) || got != (Posting{}) {
		t.Fatalf("got %+v, %v", got, err)
	}
	_, err = r.Propose(bounded(t), deposit{Account: "x", Amount: 2, Then: "panic"})
	wantError(t, err, raftstore.ErrPanicked, "out of order")
	_, err = r.Propose(bounded(t), deposit{Account: strings.Repeat("x", 5000)})
	wantError(t, err, wt.ErrTooLarge, "Account")
	if got := r.mustPropose(t, deposit{Account: "x", Amount: 4}); got != (Posting{ID: 1, Balance: 4}) {
		t.Fatalf("got %+v", got)
	}
	must(t, r.Close())
	if got := openSolo(t, dir).contents(); got != r.contents() {
		t.Fatalf("the replay gave %s, want %s", got, r.contents())
	}
}

func TestRestartAppliesNoCommandTwice(t *testing.T) {
	dir := t.TempDir()
	for round := range int32(4) {
		r := openSolo(t, dir)
		if got := r.balance("x"); got != 2*round {
			t.Fatalf("round %d began with a balance of %d", round, got)
		}
		r.mustPropose(t, deposit{Account: "x", Amount: 1, Then: "erase"})
		if round%2 == 1 {
			must(t, r.Snapshot(bounded(t)))
		}
		if got := r.mustPropose(t, deposit{Account: "x", Amount: 1, Then: "erase"}); got.ID != uint64(2*round+2) {
			t.Fatalf("round %d gave the key %d", round, got.ID)
		}
		must(t, r.Close())
	}
}

func TestOpenReturnsWithWhatWasAppliedAndRepeatsNoHook(t *testing.T) {
	var hooks, runs atomic.Int32
	open := func(config raftstore.Config) replica {
		db := NewBank()
		node, err := raftstore.Open(db, func(tx *BankTx, d deposit) (Posting, error) {
			runs.Add(1)
			tx.OnCommit(func() { hooks.Add(1) })
			return applyDeposit(tx, d)
		}, config)
		must(t, err)
		return replica{Node: node, db: db}
	}
	dir := t.TempDir()
	first := open(soloConfig(dir))
	leading(t, first.Node, nil)
	first.mustPropose(t, deposit{Account: "x", Amount: 1})
	killed := crashed(t, dir)
	must(t, first.Close())
	for i, dir := range []string{dir, killed} {
		config := soloConfig(dir)
		config.ElectionTimeout = time.Hour
		r := open(config)
		balance := r.balance("x")
		must(t, r.Close())
		must(t, leading(t, open(soloConfig(dir)).Node, nil).Close())
		if balance != 1 || hooks.Load() != 1 || runs.Load() != int32(1+i) {
			t.Fatalf("start %d had a balance of %d, after %d runs and %d hooks", i, balance, runs.Load(), hooks.Load())
		}
	}
}

func TestCallOfTheNodeFromItsFunctionDoesNotHang(t *testing.T) {
	var self atomic.Pointer[raftstore.Node[deposit, []error]]
	ctx := bounded(t)
	node, err := raftstore.Open(NewBank(), func(*BankTx, deposit) ([]error, error) {
		n := self.Load()
		_, proposed := n.Propose(ctx, deposit{})
		return []error{proposed, n.Barrier(ctx), n.Snapshot(ctx), n.WaitApplied(ctx, 99), n.AddMember(ctx, member("b")), n.Close()}, nil
	}, soloConfig(t.TempDir()))
	self.Store(leading(t, node, err))
	refusals, err := node.Propose(ctx, deposit{})
	must(t, err)
	for _, err := range refusals {
		wantError(t, err, wt.ErrInTransaction, "cannot call the node")
	}
}

func TestErrorsGoToTheDefaultLogger(t *testing.T) {
	if _, ok := inChild(); !ok {
		t.Parallel()
		runInChild(t, "")
		return
	}
	var log bytes.Buffer
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	config := soloConfig(t.TempDir())
	config.Logger = nil
	node, err := raftstore.Open(NewBank(), applyDeposit, config)
	_, err = leading(t, node, err).Propose(bounded(t), deposit{Then: "panic"})
	wantError(t, errors.Join(err, node.Close()), raftstore.ErrPanicked, "")
	if got := log.String(); strings.Count(got, "\n") != 1 || !strings.Contains(got, "a command panicked") {
		t.Fatalf("the log should have the panic and nothing else:\n%s", got)
	}
}

func TestDirectWritesAreRefused(t *testing.T) {
	db := NewBank()
	tryWrites := func() {
		_, inserted := db.Posting.Insert(Posting{})
		_, many := db.Account.InsertMany([]Account{{Name: "y"}})
		_, deleted := db.Account.All().Delete()
		updated := db.Update(func(tx *BankTx) error { return tx.Account.Update(Account{Name: "x"}) })
		for _, err := range []error{inserted, many, deleted, updated, db.Account.Delete("x")} {
			wantError(t, err, wt.ErrReadOnly, "propose a command")
		}
	}
	node, err := raftstore.Open(db, func(tx *BankTx, d deposit) (Posting, error) {
		if _, err := db.Posting.Insert(Posting{}); !errors.Is(err, wt.ErrInTransaction) {
			t.Errorf("a write beside the command's transaction gave %v", err)
		}
		return applyDeposit(tx, d)
	}, soloConfig(t.TempDir()))
	r := replica{Node: leading(t, node, err), db: db}
	r.mustPropose(t, deposit{Account: "x", Amount: 1})
	want := r.contents()
	tryWrites()
	must(t, r.Close())
	tryWrites()
	if r.contents() != want {
		t.Fatalf("the database went from %s to %s", want, r.contents())
	}
}

func TestOnlyFreshDatabaseIsTaken(t *testing.T) {
	stored, err := OpenBank(t.TempDir())
	must(t, err)
	defer func() { must(t, stored.Close()) }()
	filled, emptied, closed := NewBank(), NewBank(), NewBank()
	_, err = filled.Account.Insert(Account{})
	must(t, err)
	id, err := emptied.Posting.Insert(Posting{})
	must(t, errors.Join(err, emptied.Posting.Delete(id), closed.Close()))
	for text, db := range map[string]*Bank{
		"NewDB, not OpenDB": stored, "table Account: it has been written to": filled, "table Posting: it has been written to": emptied,
		"closed": closed, "given to a node before": openSolo(t, t.TempDir()).db,
	} {
		_, err := raftstore.Open(db, applyDeposit, soloConfig(t.TempDir()))
		wantError(t, err, nil, text)
	}
}

func TestDirectoryServesOneNode(t *testing.T) {
	dir := t.TempDir()
	first := openSolo(t, dir)
	first.mustPropose(t, deposit{Account: "x", Amount: 1})
	db := NewBank()
	_, err := raftstore.Open(db, applyDeposit, soloConfig(dir))
	wantError(t, err, wt.ErrLocked, dir)
	must(t, first.Close())

	_, err = raftstore.Open(db, applyDeposit, raftstore.Config{ID: "b", Dir: dir, Address: "127.0.0.1:0"})
	wantError(t, err, nil, `belongs to node "a", not to "b"`)
	node, err := raftstore.Open(db, applyDeposit, soloConfig(dir))
	if got := (replica{Node: leading(t, node, err), db: db}).contents(); got != first.contents() {
		t.Fatalf("after two refusals the database holds %s", got)
	}
}

func TestBadConfigIsExplained(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { must(t, taken.Close()) }()
	dir := t.TempDir()
	with := func(members ...raftstore.Member) func(*raftstore.Config) {
		return func(c *raftstore.Config) { c.Bootstrap = members }
	}
	self := raftstore.Member{ID: "a"}
	for text, spoil := range map[string]func(*raftstore.Config){
		"ID is empty":             func(c *raftstore.Config) { c.ID = "" },
		"Dir is empty":            func(c *raftstore.Config) { c.Dir = "" },
		`"" is not a host:port`:   func(c *raftstore.Config) { c.Address = "" },
		`" 127.0.0.1:0" is not a`: func(c *raftstore.Config) { c.Address = " 127.0.0.1:0" },
		`":7000" names no host`:   func(c *raftstore.Config) { c.Address = ":7000" },
		"Config.Address: listen":  func(c *raftstore.Config) { c.Address = taken.Addr().String() },
		"ElectionTimeout is 5ns":  func(c *raftstore.Config) { c.ElectionTimeout = 5 },
		"SnapshotInterval is -1s": func(c *raftstore.Config) { c.SnapshotInterval = -time.Second },
		"SnapshotEntries is -1":   func(c *raftstore.Config) { c.SnapshotEntries = -1 },
		"takes only wt.AllowDrop": func(c *raftstore.Config) { c.Options = []wt.Option{wt.ReadOnly()} },
		"lacks this node":         with(member("b")),
		"has this node at a:1":    with(member("a")),
		"duplicate ID":            with(self, member("b"), member("b")),
		"has no ID":               with(self, raftstore.Member{Address: "b:1"}),
		"names no port":           with(self, raftstore.Member{ID: "b", Address: "b:0"}),
	} {
		config := soloConfig(dir)
		config.Dial = func(context.Context, string) (net.Conn, error) { return nil, net.ErrClosed }
		spoil(&config)
		_, err := raftstore.Open(NewBank(), applyDeposit, config)
		wantError(t, err, nil, text)
	}

	// Neither those, nor a start without Bootstrap, have spoilt the directory.
	config := soloConfig(dir)
	config.Bootstrap = nil
	waiting, err := raftstore.Open(NewBank(), applyDeposit, config)
	must(t, err)
	wantError(t, waiting.Barrier(bounded(t)), raftstore.ErrNotLeader, "knows of none")
	must(t, waiting.Close())
	openSolo(t, dir).mustPropose(t, deposit{})
}

func TestUnknownOutcomeDiffersFromRefusal(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	gate := make(chan struct{})
	db := NewBank()
	node, err := raftstore.Open(db, func(tx *BankTx, d deposit) (Posting, error) {
		cancel()
		<-gate
		return applyDeposit(tx, d)
	}, soloConfig(t.TempDir()))
	r := replica{Node: leading(t, node, err), db: db}
	_, err = r.Propose(ctx, deposit{Account: "x", Amount: 1})
	close(gate)
	wantError(t, err, raftstore.ErrUnknownOutcome, context.Canceled.Error())

	refuses := func(ctx context.Context, d deposit, kind error) {
		t.Helper()
		_, err := r.Propose(ctx, d)
		if !errors.Is(err, kind) || errors.Is(err, raftstore.ErrUnknownOutcome) {
			t.Fatalf("got %v, want a plain %v", err, kind)
		}
	}
	refuses(ctx, deposit{Account: "x", Amount: 10}, context.Canceled)
	refuses(t.Context(), deposit{Account: "x", Amount: 10, Memo: strings.Repeat("m", 4<<20)}, wt.ErrTooLarge)
	must(t, errors.Join(r.Barrier(bounded(t)), r.Close(), r.Close()))
	refuses(t.Context(), deposit{Account: "x", Amount: 10}, wt.ErrClosed)
	if got := r.balance("x"); got != 1 {
		t.Fatalf("the balance is %d", got)
	}
}

func TestCloseAnswersEveryProposer(t *testing.T) {
	dir := t.TempDir()
	r := openSolo(t, dir)
	acknowledged, unknown := make([]int32, 16), make([]int32, 16)
	var proposers sync.WaitGroup
	for i := range acknowledged {
		proposers.Go(func() {
			for {
				_, err := r.Propose(context.Background(), deposit{Account: string(rune('a' + i)), Amount: 1})
				if errors.Is(err, raftstore.ErrUnknownOutcome) {
					unknown[i]++
				} else if err != nil {
					return
				} else {
					acknowledged[i]++
				}
			}
		})
	}
	must(t, errors.Join(r.WaitApplied(bounded(t), 100), r.Close()))
	proposers.Wait()
	r = openSolo(t, dir)
	for i, least := range acknowledged {
		if got := r.balance(string(rune('a' + i))); got < least || got > least+unknown[i] {
			t.Errorf("%d deposits were acknowledged and %d unknown, but the balance is %d", least, unknown[i], got)
		}
	}
}

func TestClosingTheDatabaseStopsTheNode(t *testing.T) {
	dir := t.TempDir()
	var log bytes.Buffer
	db, config := NewBank(), soloConfig(dir)
	config.Logger = slog.New(slog.NewTextHandler(&log, nil))
	node, err := raftstore.Open(db, applyDeposit, config)
	leading(t, node, err)
	must(t, db.Close())
	_, err = node.Propose(bounded(t), deposit{Account: "x", Amount: 1})
	wantError(t, err, raftstore.ErrUnknownOutcome, "the database is closed")
	wantError(t, node.Close(), wt.ErrFailed, "the database is closed")
	for _, want := range []string{`level=INFO msg="raft: entering leader state"`, `level=ERROR msg="raftstore: the node stops"`} {
		if !strings.Contains(log.String(), want) {
			t.Errorf("the log lacks %s:\n%s", want, &log)
		}
	}
	if got := openSolo(t, dir).balance("x"); got != 1 {
		t.Fatalf("the committed deposit was passed over: the balance is %d", got)
	}
}

func TestDatabaseCanBeClosedBeforeItsNode(t *testing.T) {
	dir := t.TempDir()
	r := openSolo(t, dir)
	r.mustPropose(t, deposit{Account: "x", Amount: 1})
	must(t, errors.Join(r.db.Close(), r.Close()))
	if got := openSolo(t, dir).balance("x"); got != 1 {
		t.Fatalf("the balance is %d", got)
	}
}

func TestLeaderAppliesTheDecodedCommand(t *testing.T) {
	dir := t.TempDir()
	plain := openSolo(t, dir)
	plain.mustPropose(t, deposit{Account: "x", Amount: 1})
	_, err := plain.Propose(bounded(t), deposit{Account: "\xff"})
	wantError(t, err, nil, "JSON would lose or change command.Account")
	must(t, plain.Close())

	nameOnly := raftstore.Codec[deposit]{
		Encode: func(d deposit) ([]byte, error) { return []byte(d.Account), nil },
		Decode: func(data []byte) (deposit, error) { return deposit{Account: string(data), Amount: 7}, nil },
	}
	db := NewBank()
	node, err := raftstore.OpenWithCodec(db, applyDeposit, nameOnly, soloConfig(dir))
	r := replica{Node: leading(t, node, err), db: db}
	if got := r.mustPropose(t, deposit{Account: "x", Amount: 1000}); got.Balance != 8 {
		t.Fatalf("the balance is %d, want 1 from JSON and 7 from the codec", got.Balance)
	}
	_, err = raftstore.Open(NewBank(), applyDeposit, soloConfig(crashed(t, dir)))
	wantError(t, err, wt.ErrSchema, "OpenWithCodec")
}
