package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/internal/trial"
)

// jobVariable holds a child's job, as JSON. The child answers with its findings on standard output.
const jobVariable = "WORKTABLE_PEERS_JOB"

// A job is one step of one engine's trial.
type job struct {
	Suite, Engine, Keys string
	Step, Rows, Ops     int
	Limit               time.Duration
	Dir, Profiles       string
}

type findings struct {
	Metrics   trial.Metrics
	Checksums map[string]uint64 // the same for every engine
}

func newFindings() findings { return findings{trial.Metrics{}, map[string]uint64{}} }

// serveIfChild does the job of a child process and exits. In the parent it returns at once.
func serveIfChild() {
	request := os.Getenv(jobVariable)
	if request == "" {
		return
	}
	if err := serve(request); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}

func serve(request string) (err error) {
	m := &meter{findings: newFindings()}
	if err := json.Unmarshal([]byte(request), &m.job); err != nil {
		return err
	}
	m.source.Random = m.Keys == random
	if m.Profiles != "" {
		stop, startErr := m.startProfile()
		if startErr != nil {
			return startErr
		}
		defer func() { err = errors.Join(err, stop()) }()
	}
	at := slices.IndexFunc(plan, func(e experiment) bool { return e.suite.name == m.Suite })
	if err := plan[at].suite.steps[m.Step](m); err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(m.findings)
}

func (j job) startProfile() (stop func() error, err error) {
	if err := os.MkdirAll(j.Profiles, 0o755); err != nil {
		return nil, err
	}
	file, err := os.Create(filepath.Join(j.Profiles, fmt.Sprintf("%s-%s-%s-%d-%d.prof", j.Suite, j.Engine, j.Keys, j.Rows, j.Step+1)))
	if err != nil {
		return nil, err
	}
	return func() error {
		pprof.StopCPUProfile()
		return file.Close()
	}, pprof.StartCPUProfile(file)
}

// A meter times the phases of a job. A phase is given ranges of operations that were made beforehand,
// and loops over them itself, so that measuring adds nothing to an operation.
type meter struct {
	job
	findings
	source items.Source
}

// A span performs the operations numbered from from up to, but without, to.
type span func(from, to int) error

// The clock is read once in this many operations.
const stride = 128

// timeOnce records how long a call takes, under a label for the profiler.
func (m *meter) timeOnce(name string, call func() error) (err error) {
	pprof.Do(context.Background(), pprof.Labels("phase", name), func(context.Context) {
		m.Metrics[name] = trial.PerOp(1, func() { err = call() })
	})
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// timeAll records the time of one operation, out of ops.
func (m *meter) timeAll(name string, ops int, run span) error {
	err := m.timeOnce(name, func() error { return run(0, ops) })
	m.Metrics[name] /= float64(ops)
	return err
}

// timeSome is timeAll for operations that may be slow. The workers take strides of them in order until
// the time limit has passed, so exactly the first done are performed.
func (m *meter) timeSome(name string, ops, workers, stride int, run span) (done int, err error) {
	var next atomic.Int64
	err = m.timeOnce(name, func() error {
		start, failures := time.Now(), make([]error, workers)
		var group sync.WaitGroup
		for worker := range workers {
			group.Go(func() {
				for {
					from := int(next.Add(int64(stride))) - stride
					if from >= ops {
						return
					}
					if err := run(from, min(from+stride, ops)); err != nil || time.Since(start) > m.Limit {
						failures[worker] = err
						return
					}
				}
			})
		}
		group.Wait()
		return errors.Join(failures...)
	})
	done = min(int(next.Load()), ops)
	m.Metrics[name] /= float64(done)
	return done, err
}

// timeInTurns times several kinds of operation that are compared with each other. They take turns at a tenth
// of their operations each, so that a change in the machine's speed meets them all.
func (m *meter) timeInTurns(ops, workers int, kinds map[string]span) error {
	const turns = 10
	runtime.GC()
	samples := map[string]trial.Sample{}
	for turn := range turns {
		start, end := turn*ops/turns, (turn+1)*ops/turns
		for name, run := range kinds {
			_, err := m.timeSome(name, end-start, workers, (end-start+workers-1)/workers, func(from, to int) error { return run(start+from, start+to) })
			if err != nil {
				return err
			}
			samples[name] = append(samples[name], m.Metrics[name])
		}
	}
	for name, sample := range samples {
		// The mean, since a median could leave out the turns in which garbage is collected.
		m.Metrics[name] = 0
		for _, nanos := range sample {
			m.Metrics[name] += nanos / turns
		}
	}
	return nil
}

// timeEach times operations one by one until the time limit has passed, and records the tail of their
// latencies. Each includes one reading of the clock.
func (m *meter) timeEach(name string, ops int, run span) (done int, err error) {
	latencies := make(trial.Sample, ops)
	clear(latencies) // takes the page faults now
	start := time.Now()
	for before := time.Duration(0); done < ops && before <= m.Limit; done++ {
		if err := run(done, done+1); err != nil {
			return done, fmt.Errorf("%s: %w", name, err)
		}
		after := time.Since(start)
		latencies[done], before = float64(after-before), after
	}
	m.Metrics[name+" p99"] = latencies[:done].Quantile(0.99)
	m.Metrics[name+" p99.9"] = latencies[:done].Quantile(0.999)
	return done, nil
}

// each turns an operation into a span. The indirect call that it adds is lost in the cost of a write.
func each[Op any](ops []Op, perform func(Op) error) span {
	return func(from, to int) error {
		for _, op := range ops[from:to] {
			if err := perform(op); err != nil {
				return err
			}
		}
		return nil
	}
}
