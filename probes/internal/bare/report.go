package bare

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/worktable/worktable/probes/internal/indexbench"
	"github.com/worktable/worktable/probes/internal/trial"
)

// The kinds of primary key.
const (
	random   = indexbench.Random
	dense    = indexbench.Dense
	replaced = "replaced" // dense, after a tenth of the rows were deleted and as many new ones inserted
)

// KeyNames are the values of Options.Keys, and the report's columns.
var KeyNames = []string{random, dense, replaced}

// A work is a kind of row in the report.
type work struct{ name, title string }

func (w work) format(figure float64) string {
	if w == rowBytes {
		return trial.Number(figure)
	}
	return trial.Nanos(figure)
}

var (
	getByRef    = work{"string", "Get by string"}
	getByID     = work{"get", "Get by primary key"}
	getChain    = work{"chain", "Get, each key depending on the last row"}
	getInView   = work{"view", "Get in a view"}
	getInTx     = work{"tx", "Get in a transaction"}
	getByUUID   = work{"keys", "Get by UUID"}
	getByPair   = work{"keys", "Get by two integers"}
	getByName   = work{"keys", "Get by an integer and a string"}
	getAbsent   = work{"absent", "Get of an absent key"}
	getMany     = work{"many", "GetMany, 100 keys at a time"}
	scan        = work{"scan", "Scan of 100 rows"}
	scanWritten = work{"scan", "Scan, with an update before every 20th"}
	sum         = work{"sum", "Sum of a field, for each row"}
	update      = work{"update", "Update"}
	insert      = work{"insert", "Insert"}
	remove      = work{"delete", "Delete"}
	bulk        = work{"bulk", "InsertMany, for each row"}
	rowBytes    = work{"bytes", "Bytes a row"}
	collection  = work{"gc", "GC cycle"}
	churned     = work{"gc", "GC cycle, all rows updated"}
	numberTree  = work{"tree", "Bare tree, scan of 100 numbers"}
	stringTree  = work{"tree", "Bare tree, scan of 100 strings"}
	ycsbC       = work{"ycsb", "YCSB C"}
	ycsbA       = work{"ycsb", "YCSB A"}
	ycsbE       = work{"ycsb", "YCSB E"}

	works = []work{
		getByRef, getByID, getChain, getInView, getInTx, getByUUID, getByPair, getByName, getAbsent, getMany, scan, scanWritten,
		sum,
		update, insert, remove, bulk, rowBytes, collection, churned, numberTree, stringTree, ycsbC, ycsbA, ycsbE,
	}
)

// WorkNames returns the values of Options.Work.
func WorkNames() (names []string) {
	for _, w := range works {
		names = append(names, w.name)
	}
	return slices.Compact(names)
}

// A row of the report compares WorkTable with one peer.
type row struct {
	work work
	rows int
	peer string
}

const (
	small, large = 10_000, 1_000_000
	ycsbRows     = 100_000
	bTree        = "btree"
	plainGet     = "plain Get"
	mapsByMethod = "maps behind a method"
	prototype    = "stripped prototype"
	byInteger    = "an integer"
)

// targets are the greatest ratios wanted, for every kind of key.
var targets = map[row]float64{
	{getByRef, large, "maps"}: 1.15, {getByRef, small, "maps"}: 1.2,
	{getByID, large, "maps"}: 1.15, {getByID, small, "maps"}: 1.2,
	{getInView, large, plainGet}: 1.5, {getInView, small, plainGet}: 1.5,
	{getInTx, large, plainGet}: 1.5, {getInTx, small, plainGet}: 1.5,
	{getByUUID, large, byInteger}: 1.3, {getByUUID, small, byInteger}: 1.3,
	{getByPair, large, byInteger}: 1.3, {getByPair, small, byInteger}: 1.3,
	{getByName, large, byInteger}: 1.3, {getByName, small, byInteger}: 1.3,
	{getAbsent, large, "maps"}: 1, {getAbsent, small, "maps"}: 1.2,
	{getMany, large, "maps"}: 0.55,
	{scan, large, "maps"}:    1.15, {scan, large, "statedb"}: 1,
	{scan, small, "maps"}: 2.8, {scan, small, "statedb"}: 1,
	{sum, large, "maps"}:    0.25,
	{update, large, "maps"}: 1.5, {update, small, "maps"}: 2.4,
	{insert, large, "maps"}: 0.95, {remove, large, "maps"}: 1.05,
	{rowBytes, large, "maps"}: 1, {collection, large, "maps"}: 1.0 / 15,
	{churned, large, "maps"}:   1.0 / 15,
	{numberTree, large, bTree}: 2, {stringTree, large, bTree}: 2,
	{ycsbC, ycsbRows, "maps"}: 1.3, {ycsbA, ycsbRows, "maps"}: 3,
}

// Options says what to measure. An empty list of work or keys means all.
type Options struct {
	Work, Keys trial.Names
	Rows       trial.Sizes
	Ops        trial.Size // point operations in a round
	Rounds     int        // turns that each table takes at each kind of operation
	Trials     int        // large tables that each engine builds, to time its writes
	Processor  bool       // time is that of the processors, for a machine that has other work
}

// Defaults are options that take about two minutes.
func Defaults() Options {
	return Options{Rows: []int{large, small}, Ops: 100_000, Rounds: 7, Trials: 1}
}

func (o Options) wants(some ...work) bool {
	return len(o.Work) == 0 || slices.ContainsFunc(some, func(w work) bool { return slices.Contains(o.Work, w.name) })
}

const legend = `Each cell is WorkTable's figure over the peer's, then both figures, which are medians. Less is better. One
goroutine runs a bare loop over prepared keys, picked at random. Tables take turns at reads. For writes, bytes and
the GC cycle, each is alone on the heap. "Replaced" keys are dense ones after a tenth of the rows were deleted and
as many new ones inserted. YCSB has string keys and rows of 1 KiB. A bare tree gives links, and no keys.`

// Run measures WorkTable beside maps, and on reads beside more engines, and writes the report.
func Run(w io.Writer, o Options, more ...Engine) error {
	if err := cmp.Or(trial.CheckNames("work", o.Work, WorkNames()), trial.CheckNames("keys", o.Keys, KeyNames)); err != nil {
		return err
	}
	if slices.Min(append([]int{int(o.Ops)}, o.Rows...)) < ScanLength || len(o.Rows) == 0 || o.Rounds < 1 || o.Trials < 1 {
		return fmt.Errorf("-rows and -ops must be at least %d, and -rounds and -trials at least 1", ScanLength)
	}
	if o.Processor && math.IsNaN(trial.ProcessorTime()) {
		return errors.New("this system does not tell the processors' time")
	}
	if len(o.Keys) == 0 {
		o.Keys = KeyNames
	}
	start := time.Now()
	b := bench{Options: o, cells: map[row]map[string]cell{}}
	for _, rows := range o.Rows {
		for _, keys := range o.Keys {
			if err := b.measure(rows, keys, more); err != nil {
				return fmt.Errorf("%s rows, %s keys: %w", trial.Count(rows), keys, err)
			}
		}
	}
	if err := b.ycsb(min(ycsbRows, slices.Max(o.Rows))); err != nil {
		return err
	}
	fmt.Fprintf(w, "%s\n\n%s\n\n", trial.Machine(), legend)
	b.print(w)
	fmt.Fprintf(w, "Every answer checked out. The run took %s.\n", time.Since(start).Round(time.Second))
	return nil
}

type bench struct {
	Options
	order []row
	cells map[row]map[string]cell // by kind of key
}

type cell struct{ ours, theirs float64 }

// record takes a work's figures from the results of WorkTable and its peers.
func (b *bench) record(w work, rows int, keys string, results trial.Results) {
	if !b.wants(w) {
		return
	}
	for peer, metrics := range results {
		if _, measured := metrics[w.title]; peer == Ours.Name || !measured {
			continue
		}
		r := row{w, rows, peer}
		if b.cells[r] == nil {
			b.cells[r], b.order = map[string]cell{}, append(b.order, r)
		}
		b.cells[r][keys] = cell{results[Ours.Name][w.title].Median(), metrics[w.title].Median()}
	}
}

func (b *bench) print(w io.Writer) {
	slices.SortFunc(b.order, func(x, y row) int {
		return cmp.Or(slices.Index(works, x.work)-slices.Index(works, y.work), y.rows-x.rows, strings.Compare(x.peer, y.peer))
	})
	table := trial.NewTable(slices.Concat([]string{"Work", "Rows", "Peer"}, b.Keys, []string{"Target"})...)
	for _, r := range b.order {
		texts := []string{r.work.title, trial.Count(r.rows), r.peer}
		for _, keys := range b.Keys {
			text := ""
			if c, ok := b.cells[r][keys]; ok {
				text = fmt.Sprintf("%s (%s / %s)", trial.Times(c.ours/c.theirs), r.work.format(c.ours), r.work.format(c.theirs))
			}
			texts = append(texts, text)
		}
		table.Add(append(texts, b.verdict(r))...)
	}
	table.Print(w)
}

// verdict holds the kind of key that does worst against its target.
func (b *bench) verdict(r row) (text string) {
	worst := math.Inf(-1)
	target := targets[r]
	for _, c := range b.cells[r] {
		if ratio := c.ours / c.theirs; target > 0 && ratio/target > worst {
			worst, text = ratio/target, trial.AtMost(ratio, target, trial.Times)
		}
	}
	return text
}
