package main

import (
	"context"
	"fmt"
	"math/rand/v2"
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
	// A run is passes of as many overwrites as there are rows.
	longRun, shortRun = 8, 2
)

// overwrite makes one run. It reports each pass's greatest size on disk, and the heap after it.
func (p *probe) overwrite(passes, burst int, opts ...wt.Option) (trial.Metrics, error) {
	m := trial.Metrics{}
	err := p.with(func(db *items.DB) error {
		if err := db.Compact(context.Background()); err != nil {
			return err
		}
		random, picks := rand.New(rand.NewPCG(1, 0)), make([]int, burstRows)
		before, count := db.Stats(), 0
		for pass := range passes {
			for ; count < (pass+1)*p.rows; count += len(picks) {
				for i := range picks {
					if picks[i] = random.IntN(p.rows - burst + 1); i%burst > 0 {
						picks[i] = picks[i-1] + 1
					}
				}
				last := time.Now()
				for _, row := range source.Revised(picks, uint8(pass)) {
					if err := db.Item.Update(row); err != nil {
						return err
					}
					now := time.Now()
					m["stall"], last = max(m["stall"], float64(now.Sub(last))), now
				}
				if disk := fmt.Sprint("disk", pass); count%(16*burstRows) == 0 || m[disk] == 0 {
					m[disk] = max(m[disk], float64(db.Stats().DiskBytes))
				}
			}
			m[fmt.Sprint("heap", pass)] = trial.Heap()
		}
		after := db.Stats()
		m["amplification"] = float64(after.BytesWritten-before.BytesWritten) / float64(count*rowBytes)
		m["checkpoints"], m["merges"] = float64(after.Checkpoints), float64(after.Compactions-before.Compactions)
		m["preempted"] = float64(persist.StoreOf(db).Stats().Preemptions)
		return nil
	}, append(opts, wt.WithSyncInterval(100*time.Millisecond))...)
	return m, err
}

func (p *probe) overwrites() error {
	fmt.Fprint(p.out, "### Sustained overwrites by one writer, synced every 100 ms\n\nA pass is as many updates as there are rows.\n\n")
	scattered, err := p.overwrite(longRun, 1)
	if err != nil {
		return err
	}
	bursts, err := p.overwrite(longRun, burstRows)
	if err != nil {
		return err
	}
	table := trial.NewTable("default settings", "scattered", fmt.Sprintf("in bursts of %d neighbours", burstRows))
	add := func(label, metric string, unit trial.Unit) {
		table.Add(label, unit(scattered[metric]), unit(bursts[metric]))
	}
	for pass := range longRun {
		add(fmt.Sprint("most on disk in pass ", pass+1), fmt.Sprint("disk", pass), trial.Bytes)
	}
	for pass := 1; pass < longRun; pass += 2 {
		add(fmt.Sprint("heap after pass ", pass+1), fmt.Sprint("heap", pass), trial.Bytes)
	}
	add("written / row bytes", "amplification", trial.Times)
	add("longest stall", "stall", trial.Nanos)
	table.Print(p.out)

	// The limit is tight, so that the log reaches it while a merge runs.
	const checkpointBytes, hardLimit = 2 << 20, 4 << 20
	tight := func(name string, tuning persist.Tuning) trial.Contender {
		tuning.HardLimit = hardLimit
		return trial.Contender{Name: name, Run: func() (trial.Metrics, error) {
			return p.overwrite(shortRun, burstRows, wt.WithCheckpointBytes(checkpointBytes), tuned(tuning))
		}}
	}
	contenders := []trial.Contender{tight("with preemption", persist.Tuning{}), tight("without", persist.Tuning{NoPreemption: true})}
	results, err := trial.Run((p.trials+1)/2, contenders...)
	if err != nil {
		return err
	}
	table = trial.NewTable("hard limit of "+trial.Bytes(hardLimit), "checkpoints", "merges", "preempted", "written / row bytes", "longest stall")
	for _, c := range contenders {
		r := results[c.Name]
		table.Add(c.Name, r["checkpoints"].Format(trial.Number), r["merges"].Format(trial.Number), r["preempted"].Format(trial.Number),
			r["amplification"].Format(trial.Times), r["stall"].Format(trial.Nanos))
	}
	table.Print(p.out)
	return nil
}
