package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime/metrics"
	"time"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/internal/trial"
	wt "github.com/worktable/worktable/runtime"
)

const (
	// Overwrites come in bursts of neighbouring rows, which leaves segments part dead and so makes work
	// for merges. Scattered ones change every page, and the old segments are simply dropped.
	burstRows = 256
	// Disk and heap rise and fall with each checkpoint, so a run is reported in a few long spans.
	spans = 4
)

// liveHeap is what the last garbage collection found. Forcing one would let the checkpoint catch up.
func liveHeap() float64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return float64(sample[0].Value.Uint64())
}

// A pattern says which rows a run overwrites, and with what.
type pattern struct {
	burst int  // of neighbouring rows
	moves bool // the non-unique key changes
}

var scattered, inBursts, moving = pattern{burst: 1}, pattern{burst: burstRows}, pattern{burst: 1, moves: true}

// overwrite makes one run. It reports the greatest size of the files and the heap in each span.
func (p *probe) overwrite(passes int, how pattern, opts ...wt.Option) (trial.Metrics, error) {
	m := trial.Metrics{}
	err := p.with(func(db *items.DB) error {
		if err := db.Compact(context.Background()); err != nil {
			return err
		}
		m["idle heap"] = trial.Heap()
		random, picks := rand.New(rand.NewPCG(1, 0)), make([]int, burstRows)
		before, start, count := db.Stats(), time.Now(), 0
		var stall time.Duration
		for pass := range passes {
			disk, heap := fmt.Sprint("disk", pass*spans/passes), fmt.Sprint("heap", pass*spans/passes)
			for ; count < (pass+1)*p.rows; count += len(picks) {
				for i := range picks {
					picks[i] = random.IntN(p.rows - how.burst + 1)
					if i%how.burst > 0 {
						picks[i] = picks[i-1] + 1
					}
				}
				last := time.Now()
				for _, row := range source.Revised(picks, uint8(pass)) {
					if how.moves {
						row.Group = random.Uint64N(items.Groups)
					}
					if err := db.Item.Update(row); err != nil {
						return err
					}
					now := time.Now()
					stall, last = max(stall, now.Sub(last)), now
				}
				if count%(32*burstRows) == 0 || m[disk] == 0 {
					size, err := p.diskBytes("*")
					if err != nil {
						return err
					}
					m[disk], m[heap] = max(m[disk], size), max(m[heap], liveHeap())
				}
			}
		}
		for span := range spans {
			m["disk"], m["heap"] = max(m["disk"], m[fmt.Sprint("disk", span)]/p.fresh), max(m["heap"], m[fmt.Sprint("heap", span)]/m["idle heap"])
		}
		after := db.Stats()
		m["stall"], m["rate"] = float64(stall), float64(count)/time.Since(start).Seconds()
		m["amplification"] = float64(after.BytesWritten-before.BytesWritten) / float64(count*rowBytes)
		m["checkpoints"], m["merges"] = float64(after.Checkpoints-before.Checkpoints), float64(after.Compactions-before.Compactions)
		if logged := after.LastEvent - before.LastEvent; logged != uint64(count) {
			return fmt.Errorf("%w: %d updates logged %d commits", errNoWork, count, logged)
		}
		if m["checkpoints"] == 0 { // the bounds are on what checkpoints and merges leave behind
			m["disk"], m["heap"] = math.NaN(), math.NaN()
		}
		m["preempted"] = float64(persist.StoreOf(db).Stats().Preemptions)
		return nil
	}, append(opts, wt.WithSyncInterval(100*time.Millisecond))...)
	return m, err
}

func whole(n float64) string { return trial.Count(int(n)) }

// figures are what every run reports.
var figures = []struct {
	label, metric string
	unit          trial.Unit
}{
	{"most disk / the store", "disk", func(v float64) string { return trial.AtMost(v, 3, trial.Times) }},
	{"most heap / the idle table", "heap", func(v float64) string { return trial.AtMost(v, 1.3, trial.Times) }},
	{"checkpoints", "checkpoints", whole},
	{"merges", "merges", whole},
	{"merges preempted", "preempted", whole},
	{"updates a second", "rate", whole},
	{"written / row bytes", "amplification", trial.Times},
	{"longest stall", "stall", trial.Nanos},
}

// A sustainedRun is one column of a table of overwrites.
type sustainedRun struct {
	name   string
	how    pattern
	tuning persist.Tuning
}

func (p *probe) overwrites() error {
	return p.sustain("Sustained overwrites",
		sustainedRun{name: "scattered", how: scattered},
		sustainedRun{name: fmt.Sprintf("in bursts of %d neighbours", burstRows), how: inBursts},
		sustainedRun{"in bursts, without preemption", inBursts, persist.Tuning{NoPreemption: true}})
}

func (p *probe) moves() error {
	return p.sustain("Overwrites that move the non-unique key", sustainedRun{name: "scattered", how: moving})
}

func (p *probe) sustain(title string, runs ...sustainedRun) error {
	fmt.Fprintf(p.out, "### %s, by one writer, synced every 100 ms\n\nA pass is as many updates as there are rows.\n\n", title)
	header, results := []string{"default settings"}, []trial.Metrics{}
	for _, run := range runs {
		m, err := p.overwrite(p.passes, run.how, tuned(run.tuning))
		if err != nil {
			return err
		}
		header, results = append(header, run.name), append(results, m)
	}
	table := trial.NewTable(header...)
	add := func(label, metric string, unit trial.Unit) {
		cells := []string{label}
		for _, m := range results {
			cells = append(cells, unit(m[metric]))
		}
		table.Add(cells...)
	}
	for _, what := range []string{"disk", "heap"} {
		for span := range spans {
			add(fmt.Sprintf("most %s in passes %d to %d", what, span*p.passes/spans+1, (span+1)*p.passes/spans), fmt.Sprint(what, span), trial.Bytes)
		}
	}
	for _, f := range figures {
		add(f.label, f.metric, f.unit)
	}
	table.Print(p.out)
	return nil
}
