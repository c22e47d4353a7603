package main

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/worktable/worktable/probes/internal/trial"
	"github.com/worktable/worktable/probes/peers/internal/engines"
	"github.com/worktable/worktable/wal/vfs"
)

const (
	load         = "load, a row"
	oneWriter    = "one writer"
	manyWriters  = "64 writers"
	bareSync     = "bare write and sync"
	closedBytes  = "bytes on disk, as closed"
	tidiedBytes  = "bytes on disk, tidied"
	openAsClosed = "reopen, as closed"
	openTidied   = "reopen, tidied"
	singleLoad   = "inserting singly, in memory"
)

const batchRows = 10_000

var diskSuite = suite{
	name:  "disk",
	title: "On disk, fully synced",
	legend: `The same rows and three indexes, with both unique keys enforced. The load commits 10,000 rows at a time. The
store is closed, reopened in a new process and tidied (a checkpoint, or Pebble's compaction), then reopened again for
the reads and for synced inserts, which are timed as elapsed time over commits. Files are in the page cache, and one
pass over the rows warms the engine's own cache before the reads.
"Bare write and sync" overwrites 128 bytes of a file that is already on disk, just before the engine's own turn.

Pebble has Bloom filters, a 512 MiB cache and 64 MiB memtables. bbolt has etcd's free-list settings, and batches
concurrent writers. SQLite is the C library through database/sql, in WAL mode with synchronous=FULL, exclusive
locking, a 1 GiB cache, mmap and prepared statements.`,
	engines: []string{engines.WorkTable, engines.Pebble, engines.Bolt, engines.SQLite},
	steps:   []func(*meter) error{loadStore, tidyStore, useStore},
	report:  reportDisk,
	panels: []panel{
		{load, "Load in batches, a row", trial.Nanos}, {oneWriter, "One writer, a commit", trial.Nanos},
		{manyWriters, "64 writers, a commit", trial.Nanos}, {getByID, "Get after reopen", trial.Nanos},
		{tidiedBytes, "Bytes on disk", trial.Bytes}, {openTidied, "Reopen", trial.Nanos},
	},
}

var reopenSuite = suite{
	name:  "reopen",
	title: "Reopening",
	legend: `The store of the disk suite, reopened in a new process: first as the load left it, with whatever log was not
yet folded, then after a checkpoint. worktable-rebuilt has persist=false on both secondary indexes. The target for
inserting is held against the faster of two ways: one by one in memory, and in synced batches.`,
	engines: []string{engines.WorkTable, engines.Rebuilt},
	steps:   []func(*meter) error{insertInMemory, loadStore, tidyStore, checkStore},
	report:  reportReopen,
}

// withStore opens the job's store, which it times under a name, and closes it after use.
func (m *meter) withStore(name string, use func(engines.Store) error) error {
	var store engines.Store
	if err := m.timeOnce(name, func() (err error) {
		store, err = engines.Stores[m.Engine](m.Dir)
		return err
	}); err != nil {
		return err
	}
	return errors.Join(use(store), store.Close())
}

func (m *meter) weighStore(name string) error {
	return filepath.WalkDir(m.Dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			m.Metrics[name] += float64(info.Size())
		}
		return err
	})
}

func loadStore(m *meter) error {
	batches := slices.Collect(slices.Chunk(m.source.Rows(0, m.Rows), batchRows))
	runtime.GC()
	err := m.withStore("create", func(store engines.Store) error {
		return m.timeAll(load, m.Rows, func(_, _ int) error { return each(batches, store.Load)(0, len(batches)) })
	})
	return errors.Join(err, m.weighStore(closedBytes))
}

func tidyStore(m *meter) error {
	return errors.Join(m.withStore(openAsClosed, engines.Store.Tidy), m.weighStore(tidiedBytes))
}

func checkStore(m *meter) error {
	return m.withStore(openTidied, func(store engines.Store) error { return m.newModel(m.Rows).check(store, store.All()) })
}

func useStore(m *meter) error {
	rows := m.Rows
	m.Limit /= 2
	return m.withStore(openTidied, func(store engines.Store) error {
		// A pass over the rows fills the engine's cache, as a program's first minutes would.
		m.Checksums[load] = store.All()
		if err := errors.Join(m.timeGets(store, m.Ops/8), m.timeBareSync()); err != nil {
			return err
		}
		for _, phase := range []struct {
			name         string
			writers, ops int
		}{{oneWriter, 1, m.Ops / 50}, {manyWriters, engines.Writers, m.Ops / 2}} {
			fresh := m.source.Rows(rows, rows+phase.ops)
			done, err := m.timeSome(phase.name, len(fresh), phase.writers, 1, each(fresh, store.Insert))
			if err != nil {
				return err
			}
			rows += done
		}
		return m.newModel(rows).check(store, store.All())
	})
}

// timeBareSync measures the floor under a synced commit, with the calls that WorkTable's log makes.
func (m *meter) timeBareSync() (err error) {
	const recordBytes = 128
	ops, name := max(m.Ops/1000, 10), filepath.Join(m.Dir, "bare")
	if err := vfs.WriteFile(vfs.OS, name, make([]byte, ops*recordBytes)); err != nil {
		return err
	}
	file, err := vfs.OS.OpenWrite(name)
	if err != nil {
		return err
	}
	record := slices.Repeat([]byte{1}, recordBytes)
	_, err = m.timeSome(bareSync, ops, 1, 1, func(n, _ int) error {
		_, err := file.WriteAt(record, int64(n*recordBytes))
		return errors.Join(err, file.Sync())
	})
	return errors.Join(err, file.Close())
}

func insertInMemory(m *meter) error {
	if m.Engine != engines.WorkTable {
		return nil
	}
	table, err := engines.Tables[m.Engine]()
	if err != nil {
		return err
	}
	rows := m.source.Rows(0, m.Rows)
	runtime.GC()
	return m.timeOnce(singleLoad, func() error { return each(rows, table.Insert)(0, len(rows)) })
}

func reportDisk(w io.Writer, o outcome) {
	o.printFigures(w, append(timeLines(load, oneWriter, bareSync, manyWriters, getByID, getByRef, openAsClosed, openTidied),
		line{closedBytes, trial.Bytes}, line{tidiedBytes, trial.Bytes}))
	const ours, pebble, bolt, sqlite = engines.WorkTable, engines.Pebble, engines.Bolt, engines.SQLite
	size := func(metric string) string {
		return "of sqlite's, " + trial.AtMost(o.speedup(metric, sqlite, ours), 1, trial.Percent)
	}
	printTargets(w, [][]string{
		{load, both(o.speed(load, ours, pebble, 2.5), o.speed(load, ours, sqlite, 6))},
		{oneWriter, o.speed(oneWriter, ours, pebble, 1)},
		{manyWriters, o.speed(manyWriters, ours, pebble, 1.2)},
		{"get after reopen", o.speed(getByID, ours, bolt, 4)},
		{closedBytes, size(closedBytes)},
		{tidiedBytes, size(tidiedBytes)},
	})
}

func reportReopen(w io.Writer, o outcome) {
	o.printFigures(w, append(timeLines(singleLoad, load, openAsClosed, openTidied), line{tidiedBytes, trial.Bytes}))
	inserting := min(o.ours(singleLoad), o.ours(load)*float64(o.rows))
	var lines [][]string
	for _, metric := range []string{openTidied, openAsClosed} {
		lines = append(lines, []string{metric, both(
			"inserting "+trial.AtLeast(inserting/o.ours(metric), 5, trial.Times),
			o.speed(metric, engines.WorkTable, engines.Rebuilt, 2),
		)})
	}
	printTargets(w, lines)
}
