package main

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/internal/trial"
	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/impl"
	"github.com/worktable/worktable/wal/vfs"
)

const (
	diskRate   = 16 << 20 // bytes a second
	steadyRows = 100      // in each commit
	steadyGap  = 2500 * time.Microsecond
	hotRows    = 1000
	// The steady writer takes a fifth of the disk, and so fills this much log in half a second.
	steadyCheckpointBytes = 2 << 20
)

var errNothingToPreempt = errors.New("the compaction did not outlast a checkpoint's worth of log")

// A slowDisk takes writes one at a time, at diskRate.
type slowDisk struct {
	vfs.FS
	mu   sync.Mutex
	free time.Time // when the writes so far are done
}

func (d *slowDisk) Create(name string) (vfs.File, error) {
	file, err := d.FS.Create(name)
	return slowFile{file, d}, err
}

func (d *slowDisk) OpenWrite(name string) (vfs.File, error) {
	file, err := d.FS.OpenWrite(name)
	return slowFile{file, d}, err
}

type slowFile struct {
	vfs.File
	disk *slowDisk
}

func (f slowFile) WriteAt(b []byte, offset int64) (int, error) {
	d := f.disk
	d.mu.Lock()
	wait := max(time.Until(d.free), 0) + time.Duration(len(b))*time.Second/diskRate
	d.free = time.Now().Add(wait)
	d.mu.Unlock()
	time.Sleep(wait)
	return f.File.WriteAt(b, offset)
}

// writeSteadily commits at a fixed rate until it is told to stop and has caught up. It returns the longest
// that one commit took, and the furthest that it fell behind.
func writeSteadily(db *items.DB, stop <-chan struct{}) (stall, backlog time.Duration, err error) {
	rows := source.Rows(0, hotRows)
	for n, due := 0, time.Now(); err == nil; n, due = n+1, due.Add(steadyGap) {
		if wait := time.Until(due); wait > 0 {
			select {
			case <-stop:
				return stall, backlog, nil
			case <-time.After(wait):
			}
		}
		start := time.Now()
		err = db.Update(func(tx *items.DBTx) (err error) {
			for _, row := range rows[n*steadyRows%hotRows:][:steadyRows] {
				row.Price = uint64(n)
				err = errors.Join(err, tx.Item.Update(row))
			}
			return err
		})
		stall, backlog = max(stall, time.Since(start)), max(backlog, time.Since(due))
	}
	return 0, 0, err
}

func (p *probe) compactOnSlowDisk(tuning persist.Tuning) (m trial.Metrics, err error) {
	if err := p.with(p.fragment, tuned(persist.Tuning{Manual: true})); err != nil {
		return nil, err
	}
	tuning.HardLimit = 2 * steadyCheckpointBytes
	slow := impl.StoreOption(func(o *persist.Options) { o.FS, o.Tuning = &slowDisk{FS: vfs.OS}, tuning })
	err = p.with(func(db *items.DB) error {
		var compactErr error
		compacted := make(chan struct{})
		go func() {
			defer close(compacted)
			m, compactErr = cost(db, db.Compact)
		}()
		stall, backlog, err := writeSteadily(db, compacted)
		<-compacted
		m["stall"], m["backlog"], m["preempted"] = float64(stall), float64(backlog), float64(persist.StoreOf(db).Stats().Preemptions)
		if m["written"] < steadyCheckpointBytes || !tuning.NoPreemption && m["preempted"] == 0 {
			err = errors.Join(err, fmt.Errorf("%w: it took %s, and %v merges were preempted; use more rows", errNothingToPreempt, trial.Nanos(m["time"]), m["preempted"]))
		}
		return errors.Join(err, compactErr)
	}, slow, wt.WithCheckpointBytes(steadyCheckpointBytes), wt.WithSyncInterval(100*time.Millisecond))
	return m, err
}

// preemption measures the load that preemption is for: a merge that lasts far longer than the log takes to fill.
func (p *probe) preemption() error {
	contender := func(name string, tuning persist.Tuning) trial.Contender {
		return trial.Contender{Name: name, Run: func() (trial.Metrics, error) { return p.compactOnSlowDisk(tuning) }}
	}
	with, without := contender("with preemption", persist.Tuning{}), contender("without", persist.Tuning{NoPreemption: true})
	results, err := trial.Run((p.trials+1)/2, with, without)
	if err != nil {
		return err
	}
	fmt.Fprintf(p.out, "### A full compaction on a disk of %s a second\n\nOne writer commits %d rows every %v. The log's hard limit is %s.\n\n",
		trial.Bytes(diskRate), steadyRows, steadyGap, trial.Bytes(2*steadyCheckpointBytes))
	table := trial.NewTable("", with.Name, without.Name)
	add := func(label, metric string, unit trial.Unit) {
		table.Add(label, results[with.Name][metric].Format(unit), results[without.Name][metric].Format(unit))
	}
	add("longest stall", "stall", trial.Nanos)
	add("most that the writer fell behind", "backlog", trial.Nanos)
	add("the compaction took", "time", trial.Nanos)
	add("merges preempted", "preempted", whole)
	table.Print(p.out)
	fmt.Fprintf(p.out, "Longest stall, without / with: %s\n\n", trial.AtLeast(trial.Ratio(results[without.Name]["stall"], results[with.Name]["stall"]), 3, trial.Times))
	return nil
}
