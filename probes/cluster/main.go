// Cluster measures a three-node raftstore: commands and linearizable reads a second, beside the
// rate at which the disk syncs, and the time from losing the leader to the next acknowledged write.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/worktable/worktable/probes/internal/trial"
)

type settings struct {
	dir       string
	clients   trial.Sizes
	period    time.Duration
	trials    int
	timeout   time.Duration
	failovers int
}

func main() {
	s := settings{clients: trial.Sizes{1, 16, 256}}
	flag.StringVar(&s.dir, "dir", "", "where the nodes keep their files (default: the temporary directory)")
	flag.Var(&s.clients, "clients", "numbers of concurrent clients")
	flag.DurationVar(&s.period, "period", 500*time.Millisecond, "length of a trial of throughput")
	flag.IntVar(&s.trials, "trials", 3, "trials of throughput")
	flag.DurationVar(&s.timeout, "timeout", 300*time.Millisecond, "election timeout in the trials of failover")
	flag.IntVar(&s.failovers, "failovers", 7, "trials of failover")
	flag.Parse()
	log.SetFlags(0)
	if err := s.run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func (s settings) run(w io.Writer) error {
	if s.trials < 1 || s.failovers < 1 || s.period <= 0 || s.timeout <= 0 {
		return errors.New("-trials, -failovers, -period and -timeout must be positive")
	}
	fmt.Fprintf(w, "%s\n\nThree nodes in one process, on loopback and one disk. A command inserts a row with 100 bytes of text.\n\n", trial.Machine())
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	defer cancel()
	err := withCluster(ctx, s.dir, 0, func(c *cluster, leader replica) error { return s.throughput(ctx, w, c, leader) })
	if err != nil {
		return err
	}
	return s.failover(ctx, w)
}

func (s settings) throughput(ctx context.Context, w io.Writer, c *cluster, leader replica) error {
	file, err := os.Create(filepath.Join(c.dir, "baseline"))
	if err != nil {
		return err
	}
	text, rows := strings.Repeat("x", 100), leader.db.Event.Len()
	var contenders []trial.Contender
	add := func(name string, clients int, calls *int, op func(client int) error) {
		contenders = append(contenders, trial.Contender{Name: name, Run: func() (trial.Metrics, error) {
			latencies, elapsed, err := drive(clients, s.period, op)
			*calls += len(latencies)
			return trial.Metrics{"rate": float64(len(latencies)) / elapsed.Seconds(), "p50": latencies.Median(), "p99": latencies.Quantile(0.99)}, err
		}})
	}
	const baseline = "a bare write and sync of one file"
	add(baseline, 1, new(int), func(int) error {
		_, err := file.WriteAt([]byte(text), 0)
		return errors.Join(err, file.Sync())
	})
	for _, clients := range s.clients {
		add(fmt.Sprintf("Propose, %d at a time", clients), clients, &rows, func(client int) error {
			_, err := leader.Propose(ctx, Event{Source: client, Text: text})
			return err
		})
	}
	for _, clients := range s.clients {
		add(fmt.Sprintf("Barrier and Get, %d at a time", clients), clients, new(int), func(int) error {
			err := leader.Barrier(ctx)
			if _, ok := leader.db.Event.Get(1); !ok {
				return errors.New("the first row is missing")
			}
			return err
		})
	}
	results, err := trial.Run(s.trials, contenders...)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	table := trial.NewTable("Operation", "Per second", "Against the bare sync", "Median latency", "99th percentile")
	for _, contender := range contenders {
		r := results[contender.Name]
		table.Add(contender.Name, r["rate"].Format(trial.Number), trial.Times(trial.Ratio(r["rate"], results[baseline]["rate"])),
			r["p50"].Format(trial.Nanos), r["p99"].Format(trial.Nanos))
	}
	table.Print(w)
	return c.checkRows(ctx, leader, rows)
}

// drive has each client repeat op for a period, and returns the nanoseconds that every call took.
func drive(clients int, period time.Duration, op func(client int) error) (latencies trial.Sample, elapsed time.Duration, err error) {
	samples, failures := make([]trial.Sample, clients), make([]error, clients)
	start := time.Now()
	var running sync.WaitGroup
	for client := range clients {
		running.Go(func() {
			for began := time.Now(); began.Sub(start) < period && failures[client] == nil; began = time.Now() {
				failures[client] = op(client)
				samples[client] = append(samples[client], float64(time.Since(began)))
			}
		})
	}
	running.Wait()
	return slices.Concat(samples...), time.Since(start), cmp.Or(failures...)
}

func (s settings) failover(ctx context.Context, w io.Writer) error {
	var lost, handed trial.Sample
	for range s.failovers {
		err := withCluster(ctx, s.dir, s.timeout, func(c *cluster, leader replica) (err error) {
			start := time.Now()
			if err := leader.TransferLeadership(ctx); err != nil {
				return err
			}
			former := leader
			if leader, err = c.write(ctx); err != nil {
				return err
			}
			if leader == former {
				return errors.New("TransferLeadership left the lead where it was")
			}
			handed = append(handed, float64(time.Since(start)))
			start = time.Now()
			if err := c.stop(leader); err != nil {
				return err
			}
			_, err = c.write(ctx)
			lost = append(lost, float64(time.Since(start)))
			return err
		})
		if err != nil {
			return err
		}
	}
	table := trial.NewTable(fmt.Sprintf("Until the next write, with an election timeout of %v", s.timeout), "Median", "Longest")
	table.Add("the leader stops", lost.Format(trial.Nanos), trial.Nanos(lost.Quantile(1)))
	table.Add("TransferLeadership", handed.Format(trial.Nanos), trial.Nanos(handed.Quantile(1)))
	table.Print(w)
	return nil
}
