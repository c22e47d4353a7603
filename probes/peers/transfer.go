package main

import (
	"cmp"
	"fmt"
	"io"
	"runtime"

	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/peers/internal/engines"
)

const transfer = "transfer"

var transferSuite = suite{
	name:  "transfer",
	title: "Two-row transactions, in memory",
	legend: `One goroutine moves money between random accounts: each transaction reads two rows, checks a balance and writes
both. The table has its primary key and no other index.`,
	engines: []string{engines.WorkTable, engines.StateDB, engines.MemDB},
	steps:   []func(*meter) error{measureTransfers},
	report: func(w io.Writer, o outcome) {
		o.printFigures(w, timeLines(transfer))
		printTargets(w, [][]string{{transfer, both(
			o.speed(transfer, engines.WorkTable, engines.StateDB, 5), o.speed(transfer, engines.WorkTable, engines.MemDB, 5),
		)}})
	},
}

const openingBalance = 1 << 40

func (m *meter) accounts() []engines.Account {
	accounts := make([]engines.Account, m.Rows)
	for n := range accounts {
		accounts[n] = engines.Account{ID: m.source.ID(n), Balance: openingBalance}
	}
	return accounts
}

type payment struct {
	from, to uint64
	amount   int64
}

func (m *meter) payments(count int) []payment {
	payments := make([]payment, count)
	payers, distances := items.Picks(1, count, m.Rows), items.Picks(2, count, m.Rows-1)
	for i, payer := range payers {
		payments[i] = payment{m.source.ID(payer), m.source.ID((payer + 1 + distances[i]) % m.Rows), int64(1 + i%100)}
	}
	return payments
}

func measureTransfers(m *meter) error {
	accounts, payments := m.accounts(), m.payments(m.Ops/4)
	ledger, err := engines.Ledgers[m.Engine](accounts)
	if err != nil {
		return err
	}
	runtime.GC()
	err = m.timeAll(transfer, len(payments), each(payments, func(p payment) error { return ledger.Transfer(p.from, p.to, p.amount) }))
	return cmp.Or(err, checkBalances(accounts, payments, 1, ledger.Balance))
}

// checkBalances fails unless every payment has been made so many times.
func checkBalances(accounts []engines.Account, payments []payment, times int64, balance func(id uint64) int64) error {
	gains := map[uint64]int64{}
	for _, p := range payments {
		gains[p.from] -= p.amount
		gains[p.to] += p.amount
	}
	for _, account := range accounts {
		if got, want := balance(account.ID), account.Balance+times*gains[account.ID]; got != want {
			return fmt.Errorf("account %d has %d, want %d", account.ID, got, want)
		}
	}
	return nil
}
