package main

import (
	"context"
	"errors"
	"fmt"
	"math"

	wt "github.com/worktable/worktable/runtime"
)

// An auditor knows what the store has to hold.
type auditor struct {
	dir       string
	newSchema bool // the stored one, when last seen
	made      [writers]uint32
	balances  [accounts]int64
}

// check reads the store without repairing it, so that the next child has the recovery to do.
func (a *auditor) check(acknowledged [writers]uint32, changing bool) error {
	b, err := openBank(a.dir, a.newSchema, wt.ReadOnly())
	if changing && errors.Is(err, wt.ErrSchema) {
		a.newSchema = !a.newSchema
		b, err = openBank(a.dir, a.newSchema, wt.ReadOnly())
	}
	if err != nil {
		return err
	}
	rows, err := b.read()
	if err == nil {
		err = a.compare(rows, acknowledged)
	}
	return errors.Join(err, b.store.Verify(context.Background()), b.store.Close())
}

func (a *auditor) compare(rows books, acknowledged [writers]uint32) error {
	kept, commits := 0, uint64(1) // that opened the accounts
	for w, made := range rows.made() {
		if least := max(acknowledged[w], a.made[w]); made < least {
			return fmt.Errorf("writer %d has %d transfers, and %d were acknowledged or seen before", w, made, least)
		}
		commits += uint64(made)
		for a.made[w] < made {
			a.made[w]++
			t := nthTransfer(uint32(w), a.made[w])
			a.balances[t.From] -= t.Amount
			a.balances[t.To] += t.Amount
		}
		for n := made - min(made, keptEach) + 1; n <= made; n++ {
			kept++
			if !rows.transfers[nthTransfer(uint32(w), n)] {
				return fmt.Errorf("transfer %d of writer %d is missing or wrong", n, w)
			}
		}
	}
	if len(rows.transfers) != kept || len(rows.accounts) != accounts {
		return fmt.Errorf("there are %d transfers and %d accounts, want %d and %d", len(rows.transfers), len(rows.accounts), kept, accounts)
	}
	// Revisions jump far ahead after a kill under a sync interval, which may have lost some.
	if jumped := rows.revision > math.MaxUint32; !jumped && rows.revision != commits {
		return fmt.Errorf("the accounts are at revision %d after %d commits", rows.revision, commits)
	}
	for id, balance := range a.balances {
		if want := (Account{ID: uint32(id), Name: accountName(uint32(id)), Balance: balance}); !rows.accounts[want] {
			return fmt.Errorf("the transfers lead to %+v, which is not there", want)
		}
	}
	return nil
}
