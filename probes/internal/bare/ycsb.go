package bare

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/worktable/worktable/probes/internal/tables/items"
)

type ycsbKind uint8

const (
	ycsbRead ycsbKind = iota
	ycsbUpdate
	ycsbReadAndUpdate
	ycsbInsert
	ycsbScan
)

// A Workload does its write for a share of its operations, and otherwise its read.
type Workload struct {
	Name        string
	read, write ycsbKind
	writeShare  float64
	newest      bool // the newest rows are the popular ones
}

// Workloads are those of YCSB. The ones that insert come last, as in YCSB's own instructions.
var Workloads = []Workload{
	{"A: 50% updates", ycsbRead, ycsbUpdate, 0.5, false},
	{"B: 5% updates", ycsbRead, ycsbUpdate, 0.05, false},
	{"C: reads", ycsbRead, ycsbUpdate, 0, false},
	{"F: 50% read-modify-write", ycsbRead, ycsbReadAndUpdate, 0.5, false},
	{"D: 5% inserts, newest read", ycsbRead, ycsbInsert, 0.05, true},
	{"E: scans, 5% inserts", ycsbScan, ycsbInsert, 0.05, false},
}

const (
	ycsbFieldSize = 100
	zipfConstant  = 0.99
)

// An Op is one operation of a workload.
type Op struct {
	kind          ycsbKind
	field, length int
	key, value    string
	record        *Record
}

// A Maker makes operations, the same ones in every process.
type Maker struct {
	random     *rand.Rand
	rows       int
	cumulative []float64 // the weight of each rank and all before it
	scattered  []int     // the row of each rank
}

// NewMaker returns a maker for a table that is loaded with so many rows.
func NewMaker(rows int) *Maker {
	g := &Maker{random: rand.New(rand.NewPCG(1, 0)), cumulative: make([]float64, rows)}
	total := 0.0
	for rank := range g.cumulative {
		total += math.Pow(float64(rank+1), -zipfConstant)
		g.cumulative[rank] = total
	}
	g.scattered = g.random.Perm(rows)
	return g
}

func (g *Maker) rank() int {
	rank, _ := slices.BinarySearch(g.cumulative, g.random.Float64()*g.cumulative[len(g.cumulative)-1])
	return rank
}

func ycsbKey(n int) []byte { return fmt.Appendf(nil, "user%020d", items.Scramble(uint64(n))) }

func (g *Maker) value() string {
	var value [ycsbFieldSize]byte
	items.FillText(value[:], g.random.Uint64())
	return string(value[:])
}

func (g *Maker) insert() Op {
	record := &Record{Key: string(ycsbKey(g.rows))}
	for field := range record.Fields {
		record.Fields[field] = g.value()
	}
	g.rows++
	return Op{kind: ycsbInsert, record: record}
}

// Load returns the inserts that fill the table. It comes before any workload.
func (g *Maker) Load() []Op {
	ops := make([]Op, len(g.scattered))
	for i := range ops {
		ops[i] = g.insert()
	}
	return ops
}

// Operations returns count operations of a workload, or a tenth of that if it scans.
func (g *Maker) Operations(w Workload, count int) []Op {
	if w.read == ycsbScan {
		count /= 10
	}
	var keys strings.Builder
	keys.Grow(count * len(ycsbKey(0)))
	ops := make([]Op, count)
	for i := range ops {
		op := Op{kind: w.read, field: g.random.IntN(len(Record{}.Fields)), length: 1 + g.random.IntN(ScanLength)}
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

// Perform carries out operations until one fails, and returns the sum of the digests that they read.
func Perform(table Records, ops []Op) (digests uint64, err error) {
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
	return digests, err
}
