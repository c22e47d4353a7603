package main

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"

	"github.com/worktable/worktable/probes/internal/tables/items"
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

type ycsbKind uint8

const (
	ycsbRead ycsbKind = iota
	ycsbUpdate
	ycsbReadAndUpdate
	ycsbInsert
	ycsbScan
)

// A workload does its write for a share of its operations, and otherwise its read.
type workload struct {
	name        string
	read, write ycsbKind
	writeShare  float64
	newest      bool // the newest rows are the popular ones
}

// The workloads that insert come last, as in YCSB's own instructions.
var workloads = []workload{
	{"A: 50% updates", ycsbRead, ycsbUpdate, 0.5, false},
	{"B: 5% updates", ycsbRead, ycsbUpdate, 0.05, false},
	{"C: reads", ycsbRead, ycsbUpdate, 0, false},
	{"F: 50% read-modify-write", ycsbRead, ycsbReadAndUpdate, 0.5, false},
	{"D: 5% inserts, newest read", ycsbRead, ycsbInsert, 0.05, true},
	{"E: scans, 5% inserts", ycsbScan, ycsbInsert, 0.05, false},
}

const (
	ycsbLoad      = "load"
	ycsbFieldSize = 100
	zipfConstant  = 0.99
)

type ycsbOp struct {
	kind          ycsbKind
	field, length int
	key, value    string
	record        *engines.Record
}

// A ycsbMaker makes operations, the same ones in every process.
type ycsbMaker struct {
	random     *rand.Rand
	rows       int
	cumulative []float64 // the weight of each rank and all before it
	scattered  []int     // the row of each rank
}

func newYCSBMaker(rows int) *ycsbMaker {
	g := &ycsbMaker{random: rand.New(rand.NewPCG(1, 0)), cumulative: make([]float64, rows)}
	total := 0.0
	for rank := range g.cumulative {
		total += math.Pow(float64(rank+1), -zipfConstant)
		g.cumulative[rank] = total
	}
	g.scattered = g.random.Perm(rows)
	return g
}

func (g *ycsbMaker) rank() int {
	rank, _ := slices.BinarySearch(g.cumulative, g.random.Float64()*g.cumulative[len(g.cumulative)-1])
	return rank
}

func ycsbKey(n int) []byte { return fmt.Appendf(nil, "user%020d", items.Scramble(uint64(n))) }

func (g *ycsbMaker) value() string {
	var value [ycsbFieldSize]byte
	items.FillText(value[:], g.random.Uint64())
	return string(value[:])
}

func (g *ycsbMaker) insert() ycsbOp {
	record := &engines.Record{Key: string(ycsbKey(g.rows))}
	for field := range record.Fields {
		record.Fields[field] = g.value()
	}
	g.rows++
	return ycsbOp{kind: ycsbInsert, record: record}
}

func (g *ycsbMaker) operations(w workload, count int) []ycsbOp {
	var keys strings.Builder
	keys.Grow(count * len(ycsbKey(0)))
	ops := make([]ycsbOp, count)
	for i := range ops {
		op := ycsbOp{kind: w.read, field: g.random.IntN(len(engines.Record{}.Fields)), length: 1 + g.random.IntN(scanLength)}
		if g.random.Float64() < w.writeShare {
			if w.write == ycsbInsert {
				ops[i] = g.insert()
				continue
			}
			op.kind, op.value = w.write, g.value()
		}
		n := g.scattered[g.rank()]
		if w.newest {
			n = g.rows - 1 - g.rank()
		}
		op.key = items.Pack(&keys, ycsbKey(n))
		ops[i] = op
	}
	return ops
}

func measureYCSB(m *meter) error {
	table, err := engines.RecordTables[m.Engine]()
	if err != nil {
		return err
	}
	maker := newYCSBMaker(m.Rows)
	loading := make([]ycsbOp, m.Rows)
	for i := range loading {
		loading[i] = maker.insert()
	}
	if err := m.timeYCSB(ycsbLoad, table, loading); err != nil {
		return err
	}
	for _, w := range workloads {
		count := m.Ops / 5
		if w.read == ycsbScan {
			count /= 10
		}
		if err := m.timeYCSB(w.name, table, maker.operations(w, count)); err != nil {
			return err
		}
	}
	return nil
}

func (m *meter) timeYCSB(name string, table engines.Records, ops []ycsbOp) error {
	runtime.GC()
	return m.timeAll(name, len(ops), func(_, _ int) (err error) {
		var digests uint64
		for i := 0; i < len(ops) && err == nil; i++ {
			switch op := &ops[i]; op.kind {
			case ycsbRead:
				digests += table.Read(op.key, op.field)
			case ycsbReadAndUpdate:
				digests += table.Read(op.key, op.field)
				fallthrough
			case ycsbUpdate:
				err = table.Update(op.key, op.field, op.value)
			case ycsbInsert:
				err = table.Insert(op.record)
			case ycsbScan:
				digests += table.Scan(op.key, op.length, op.field)
			}
		}
		m.Checksums[name] = digests
		return err
	})
}

func reportYCSB(w io.Writer, o outcome) {
	var metrics []string
	for _, each := range workloads {
		metrics = append(metrics, each.name)
	}
	slices.Sort(metrics)
	metrics = append(metrics, ycsbLoad)
	o.printFigures(w, timeLines(metrics...))
	o.printRatios(w, metrics...)
}
