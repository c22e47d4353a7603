package main

import (
	"io"
	"runtime"
	"slices"

	"github.com/worktable/worktable/probes/internal/bare"
	"github.com/worktable/worktable/probes/peers/internal/engines"
)

var ycsbSuite = suite{
	name:  "ycsb",
	title: "YCSB, in memory",
	legend: `A row is 1 KiB: a 24-byte key and ten fields of 100 bytes. One goroutine; Zipfian choice of rows with constant 0.99,
scattered over the keys, and favouring the newest in D. An update replaces one field, and a read looks at one field
of the row that it gets. A scan covers 1 to 100 rows. The peers keep pointers to the caller's strings, while WorkTable
copies the whole row at each write. The workloads run in the order A, B, C, F, D, E on one table.`,
	engines: []string{engines.WorkTable, engines.Maps, engines.StateDB, engines.MemDB},
	steps:   []func(*meter) error{measureYCSB},
	report:  reportYCSB,
}

const ycsbLoad = "load"

func measureYCSB(m *meter) error {
	table, err := engines.RecordTables[m.Engine]()
	if err != nil {
		return err
	}
	maker := bare.NewMaker(m.Rows)
	if err := m.timeYCSB(ycsbLoad, table, maker.Load()); err != nil {
		return err
	}
	for _, w := range bare.Workloads {
		if err := m.timeYCSB(w.Name, table, maker.Operations(w, m.Ops/5)); err != nil {
			return err
		}
	}
	return nil
}

func (m *meter) timeYCSB(name string, table bare.Records, ops []bare.Op) error {
	runtime.GC()
	return m.timeAll(name, len(ops), func(_, _ int) (err error) {
		m.Checksums[name], err = bare.Perform(table, ops)
		return err
	})
}

func reportYCSB(w io.Writer, o outcome) {
	var metrics []string
	for _, each := range bare.Workloads {
		metrics = append(metrics, each.Name)
	}
	slices.Sort(metrics)
	metrics = append(metrics, ycsbLoad)
	o.printFigures(w, timeLines(metrics...))
	o.printRatios(w, metrics...)
}
