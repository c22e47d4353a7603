package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/worktable/worktable/probes/internal/trial"
)

// run gives each engine its trials, and fails if two engines answer differently.
func (e experiment) run(ctx context.Context, o options, progress io.Writer) (outcome, error) {
	result := outcome{experiment: e, engines: e.engines(o)}
	result.trials = cmp.Or(o.trials, e.trials)
	if o.trials > 0 {
		result.once = nil
	}
	agreed := agreement{}
	var contenders []trial.Contender
	for _, engine := range result.engines {
		turns := 0
		contenders = append(contenders, trial.Contender{Name: engine, Run: func() (trial.Metrics, error) {
			turns++
			if turns > 1 && slices.Contains(result.once, engine) {
				return nil, nil
			}
			start := time.Now()
			found, err := e.trial(ctx, engine, o)
			if err != nil {
				return nil, err
			}
			fmt.Fprintf(progress, "%s, %s, trial %d: %s took %.1f s\n", e.suite.name, e, turns, engine, time.Since(start).Seconds())
			return found.Metrics, agreed.check(engine, found.Checksums)
		}})
	}
	var err error
	result.results, err = trial.Run(result.trials, contenders...)
	return result, err
}

// trial runs the steps of the suite for one engine, in a directory that it removes afterwards.
func (e experiment) trial(ctx context.Context, engine string, o options) (all findings, err error) {
	dir, err := os.MkdirTemp(o.dir, "worktable-peers-")
	if err != nil {
		return all, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	all = newFindings()
	for step := range e.suite.steps {
		found, err := spawn(ctx, job{
			Suite: e.suite.name, Step: step, Engine: engine, Rows: e.rows, Keys: e.keys,
			Ops: int(o.ops), Limit: o.limit, Dir: dir, Profiles: o.profiles,
		})
		if err != nil {
			return all, err
		}
		maps.Copy(all.Metrics, found.Metrics)
		maps.Copy(all.Checksums, found.Checksums)
	}
	return all, nil
}

func spawn(ctx context.Context, j job) (found findings, err error) {
	self, err := os.Executable()
	if err != nil {
		return found, err
	}
	request, err := json.Marshal(j)
	if err != nil {
		return found, err
	}
	var complaint bytes.Buffer
	child := exec.CommandContext(ctx, self)
	child.Env = append(os.Environ(), jobVariable+"="+string(request))
	child.Stderr = &complaint
	answer, err := child.Output()
	if err != nil {
		return found, fmt.Errorf("%w: %s", err, bytes.TrimSpace(complaint.Bytes()))
	}
	err = json.Unmarshal(answer, &found)
	return found, err
}

// An agreement holds the first answer given for each checksum.
type agreement map[string]answer

type answer struct {
	engine   string
	checksum uint64
}

func (a agreement) check(engine string, checksums map[string]uint64) error {
	for name, checksum := range checksums {
		first, seen := a[name]
		if !seen {
			a[name] = answer{engine, checksum}
		} else if first.checksum != checksum {
			return fmt.Errorf("the checksum of %q is %#x, but that of %s was %#x", name, checksum, first.engine, first.checksum)
		}
	}
	return nil
}
