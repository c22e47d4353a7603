package main

import (
	"errors"
	"fmt"
	"io"
	"runtime/debug"

	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/internal/tables/oldkey"
	"github.com/worktable/worktable/probes/internal/trial"
	"github.com/worktable/worktable/probes/peers/internal/engines"
)

const (
	rewrite     = "rewrite"
	rewriteRow  = "rewrite, a row"
	plainOpen   = "plain open"
	openMemory  = "memory of the open table, before"
	newMemory   = "memory of the open table, after"
	openPeak    = "peak memory of a plain open"
	rewritePeak = "peak memory of the rewrite"
)

var rekeySuite = suite{
	name:  "rekey",
	title: "Changing the primary key, fully synced",
	legend: `A table with one secondary index goes from a dense primary key to a random one. The time runs from opening the
closed store in a new process until the change is durable and the table can be read. It is linear if the time for a
row stays level. SQLite copies the rows in key order into a new table and indexes it, in one transaction, with a
rollback journal. Memory is resident memory, and is known on Linux only.`,
	engines: []string{engines.WorkTable, engines.SQLite},
	steps:   []func(*meter) error{loadTickets, weighTickets, rekeyTickets, weighRekeyed},
	report:  reportRekey,
}

func ticket(n int) oldkey.Ticket {
	item := items.Source{}.Row(n, 0)
	return oldkey.Ticket{ID: item.ID, Code: items.Scramble(item.ID), Group: item.Group, Note: item.Note}
}

func loadTickets(m *meter) (err error) {
	store, err := engines.Rekeyers[m.Engine].Open(m.Dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	var batch []oldkey.Ticket
	for n := range m.Rows {
		batch = append(batch, ticket(n))
		if len(batch) == 10*batchRows || n == m.Rows-1 {
			if err := store.Load(batch); err != nil {
				return err
			}
			batch = batch[:0]
		}
	}
	return store.Tidy()
}

func (m *meter) recordMemory(name string, read func() (float64, bool)) {
	if bytes, ok := read(); ok {
		m.Metrics[name] = bytes
	}
}

func weighTickets(m *meter) error {
	var store engines.OldTickets
	if err := m.timeOnce(plainOpen, func() (err error) {
		store, err = engines.Rekeyers[m.Engine].Open(m.Dir)
		return err
	}); err != nil {
		return err
	}
	debug.FreeOSMemory()
	m.recordMemory(openMemory, trial.Resident)
	m.recordMemory(openPeak, trial.PeakResident)
	return store.Close()
}

func rekeyTickets(m *meter) error {
	var store engines.NewTickets
	if err := m.timeOnce(rewrite, func() (err error) {
		store, err = engines.Rekeyers[m.Engine].Rekey(m.Dir)
		return err
	}); err != nil {
		return err
	}
	m.recordMemory(rewritePeak, trial.PeakResident)
	m.Metrics[rewriteRow] = m.Metrics[rewrite] / float64(m.Rows)
	return errors.Join(m.checkTickets(store), store.Close())
}

// weighRekeyed opens the changed store. Random keys make larger trees than dense ones, and no
// rewrite can peak below the table that it ends with.
func weighRekeyed(m *meter) error {
	if m.Engine != engines.WorkTable {
		return nil
	}
	store, err := engines.Rekeyers[m.Engine].Rekey(m.Dir) // which now has nothing to change
	if err != nil {
		return err
	}
	debug.FreeOSMemory()
	m.recordMemory(newMemory, trial.Resident)
	return store.Close()
}

func (m *meter) checkTickets(store engines.NewTickets) error {
	if rows, err := store.Len(); err != nil || rows != m.Rows {
		return errors.Join(err, fmt.Errorf("%d rows after the rewrite, want %d", rows, m.Rows))
	}
	for _, n := range items.Picks(1, 200, m.Rows) {
		want := ticket(n)
		if got, err := store.Get(want.Code); err != nil || got != want {
			return errors.Join(err, fmt.Errorf("row %d is %+v, want %+v", n, got, want))
		}
		rows, err := store.GroupLen(want.Group)
		if err != nil {
			return err
		}
		m.Checksums["groups"] += uint64(rows) * want.ID
	}
	return nil
}

func reportRekey(w io.Writer, o outcome) {
	o.printFigures(w, append(timeLines(rewrite, rewriteRow, plainOpen),
		line{openMemory, trial.Bytes}, line{newMemory, trial.Bytes}, line{openPeak, trial.Bytes}, line{rewritePeak, trial.Bytes}))
	printTargets(w, [][]string{
		{rewrite, o.speed(rewrite, engines.WorkTable, engines.SQLite, 2)},
		{"peak within 1.25x the table after, plus 64 MiB", trial.AtMost(o.ours(rewritePeak), 1.25*o.ours(newMemory)+64<<20, trial.Bytes)},
		{"the same against the table before", trial.AtMost(o.ours(rewritePeak), 1.25*o.ours(openMemory)+64<<20, trial.Bytes)},
	})
}
