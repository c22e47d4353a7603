package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/internal/tables/related"
	"github.com/worktable/worktable/probes/internal/trial"
	"github.com/worktable/worktable/probes/peers/internal/engines"
)

// The metrics of the suite on related tables.
const (
	oneTable       = "transfer, one goroutine"
	twoTables      = "transfer, two goroutines on two tables"
	plainInsert    = "insert"
	checkedInsert  = "insert with a reference"
	cascadeTenth   = "cascade over a tenth of the rows, a row"
	cascade        = "cascade over all, a row"
	expiry         = "ten times the rows expire"
	updateIdle     = "update p99, before that"
	updateExpiring = "update p99, meanwhile"
	meanUpdate     = "mean update, meanwhile"
	longestUpdate  = "longest update, meanwhile"
)

var relatedSuite = suite{
	name:  "related",
	title: "Concurrent transactions, references and expiry, in memory",
	legend: `A transfer reads and writes two rows of one table; its time is the elapsed time over all transfers. An insert goes into
a table with one non-unique index, which refers to one of 1,000 owners or does not. A cascade deletes the one owner
of all rows; SQLite has foreign keys on, and an index on the owner. While rows expire, one goroutine updates 1,000 other
rows of the same table.`,
	engines: []string{engines.WorkTable, engines.StateDB, engines.SQLite},
	steps:   []func(*meter) error{measurePairs, measureReferences, measureCascades, measureExpiry},
	report:  reportRelated,
}

func measurePairs(m *meter) error {
	newPair := engines.LedgerPairs[m.Engine]
	if newPair == nil {
		return nil
	}
	accounts := m.accounts()
	pair, err := newPair(accounts)
	if err != nil {
		return err
	}
	payments := m.payments(m.Ops / 4)
	pay := func(table, from, to int) error {
		return each(payments, func(p payment) error { return pair[table].Transfer(p.from, p.to, p.amount) })(from, to)
	}
	err = m.timeInTurns(len(payments), 1, map[string]span{
		oneTable: func(from, to int) error { return pay(0, from, to) },
		twoTables: func(from, to int) error {
			var (
				other    sync.WaitGroup
				otherErr error
			)
			other.Go(func() { otherErr = pay(1, from, (from+to)/2) })
			err := pay(0, (from+to)/2, to)
			other.Wait()
			return errors.Join(err, otherErr)
		},
	})
	// Each payment was made once by the one goroutine, and once in either table by the two.
	both := func(id uint64) int64 { return pair[0].Balance(id) + pair[1].Balance(id) - openingBalance }
	return cmp.Or(err, checkBalances(accounts, payments, 2, both))
}

const owners = 1000

func measureReferences(m *meter) error {
	if m.Engine != engines.WorkTable {
		return nil
	}
	db := related.NewDB()
	for n := range owners {
		if _, err := db.Owner.Insert(related.Owner{ID: m.source.ID(n)}); err != nil {
			return err
		}
	}
	pets := make([]related.Pet, m.Rows)
	for n, owner := range items.Picks(1, m.Rows, owners) {
		pets[n] = related.Pet{ID: m.source.ID(n), Owner: m.source.ID(owner)}
	}
	err := m.timeInTurns(len(pets), 1, map[string]span{
		plainInsert:   each(pets, func(pet related.Pet) error { _, err := db.Stray.Insert(related.Stray(pet)); return err }),
		checkedInsert: each(pets, func(pet related.Pet) error { _, err := db.Pet.Insert(pet); return err }),
	})
	if err != nil {
		return err
	}
	if db.Stray.Len() != m.Rows || db.Pet.Len() != m.Rows {
		return errMissing
	}
	if _, err := db.Pet.Insert(related.Pet{ID: m.source.ID(m.Rows), Owner: m.source.ID(owners)}); err == nil {
		return errors.New("a reference to no owner was accepted")
	}
	return nil
}

func measureCascades(m *meter) error {
	if engines.Families[m.Engine] == nil {
		return nil
	}
	return errors.Join(m.timeCascade(cascadeTenth, m.Rows/10), m.timeCascade(cascade, m.Rows))
}

func (m *meter) timeCascade(name string, count int) error {
	pets := make([]engines.Pet, count)
	for n := range pets {
		pets[n] = engines.Pet{ID: m.source.ID(n), Owner: engines.FamilyOwner}
	}
	family, err := engines.Families[m.Engine](pets)
	if err != nil {
		return err
	}
	if before, err := family.Pets(); err != nil || before != count {
		return errors.Join(cmp.Or(err, errMissing), family.Close())
	}
	runtime.GC()
	deleteErr := m.timeAll(name, count, func(_, _ int) error { return family.DeleteOwner() })
	left, err := family.Pets()
	if left > 0 {
		err = fmt.Errorf("%d pets have outlived their owner", left)
	}
	return errors.Join(deleteErr, err, family.Close())
}

const lastingLeases = 1000

// leases returns a table with some rows that never expire and count that do, all at the time it returns.
func (m *meter) leases(count int) (*related.DB, time.Time, error) {
	// The time must be chosen before the rows go in. If they take too long, there is another try.
	for lead := 200*time.Millisecond + 4*time.Microsecond*time.Duration(count); ; lead *= 2 {
		db, due := related.NewDB(), time.Now().Add(lead)
		rows := make([]related.Lease, lastingLeases+count)
		for n := range rows {
			rows[n].ID = m.source.ID(n)
			if n >= lastingLeases {
				rows[n].Until = due
			}
		}
		for batch := range slices.Chunk(rows, 10_000) {
			if _, err := db.Lease.InsertMany(batch); err != nil {
				return nil, due, errors.Join(err, db.Close())
			}
		}
		runtime.GC()
		if time.Until(due) > lead/8 {
			return db, due, nil
		}
		if err := db.Close(); err != nil {
			return nil, due, err
		}
	}
}

func measureExpiry(m *meter) error {
	if m.Engine != engines.WorkTable {
		return nil
	}
	db, due, err := m.leases(10 * m.Rows)
	if err != nil {
		return err
	}
	updateUntil := func(done func(now time.Time) bool) (trial.Sample, error) {
		latencies := make(trial.Sample, 0, 10*m.Rows)
		for finished := false; !finished; {
			start := time.Now()
			if err := db.Lease.Update(related.Lease{ID: m.source.ID(len(latencies) % lastingLeases), Uses: uint64(len(latencies))}); err != nil {
				return nil, err
			}
			now := time.Now()
			latencies, finished = append(latencies, float64(now.Sub(start))), done(now)
		}
		return latencies, nil
	}
	idleEnd := time.Now().Add(min(time.Until(due)/4, 200*time.Millisecond))
	before, idleErr := updateUntil(idleEnd.Before)
	if left := db.Lease.Len(); left != lastingLeases+10*m.Rows && time.Now().Before(due) {
		idleErr = errors.Join(idleErr, fmt.Errorf("only %d leases are left before any is due", left))
	}
	time.Sleep(time.Until(due))
	const patience = time.Minute
	meanwhile, err := updateUntil(func(now time.Time) bool { return db.Lease.Len() <= lastingLeases || now.Sub(due) > patience })
	m.Metrics[expiry], err = float64(time.Since(due)), errors.Join(idleErr, err)
	m.Metrics[updateIdle], m.Metrics[updateExpiring] = before.Quantile(0.99), meanwhile.Quantile(0.99)
	// A writer that is held up makes no updates, so its waits hardly show in a percentile.
	m.Metrics[meanUpdate], m.Metrics[longestUpdate] = m.Metrics[expiry]/float64(len(meanwhile)), meanwhile.Quantile(1)
	if left := db.Lease.Len(); left != lastingLeases {
		err = errors.Join(err, fmt.Errorf("%d leases are left, want %d", left, lastingLeases))
	}
	return errors.Join(err, db.Close())
}

func reportRelated(w io.Writer, o outcome) {
	o.printFigures(w, timeLines(oneTable, twoTables, plainInsert, checkedInsert, cascadeTenth, cascade, expiry, updateIdle, updateExpiring, meanUpdate, longestUpdate))
	printTargets(w, [][]string{
		{"two goroutines' speed over one's", trial.AtLeast(o.ours(oneTable)/o.ours(twoTables), 1.6, trial.Times)},
		{twoTables, o.speed(twoTables, engines.WorkTable, engines.StateDB, 10)},
		{"an insert with a reference, over one without", trial.AtMost(o.ours(checkedInsert)/o.ours(plainInsert), 1.5, trial.Times)},
		{"a cascade's time for a row, with ten times the rows", trial.Times(o.ours(cascade) / o.ours(cascadeTenth))},
		{cascade, o.speed(cascade, engines.WorkTable, engines.SQLite, 1)},
		{expiry, trial.AtMost(o.ours(expiry), float64(5*time.Second), trial.Nanos)},
		{"update p99 during expiry, over before", trial.AtMost(o.ours(updateExpiring)/o.ours(updateIdle), 2, trial.Times)},
	})
}
