package main

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"os"
	"time"

	wt "github.com/worktable/worktable/runtime"
)

// childVariable holds, as JSON, the job that makes this program a child.
const childVariable = "WORKTABLE_CRASH_CHILD"

type job struct {
	Dir          string
	NewSchema    bool
	SyncInterval time.Duration
}

// A message is a line of a child's JSON log, which the store writes to as well.
type message struct {
	Msg       string
	Writer, N uint32
}

const (
	msgOpening      = "opening"
	msgOpened       = "opened"
	msgPrepared     = "prepared"
	msgAcknowledged = "acknowledged"

	// These are the store's.
	msgCheckpoint = "checkpoint"
	msgCompaction = "compaction"
	msgDropped    = "dropped table"
)

// runChild makes transfers until it is killed. It returns only with an error.
func runChild(encoded string) error {
	var j job
	if err := json.Unmarshal([]byte(encoded), &j); err != nil {
		return err
	}
	failed := make(chan error)
	go func() { // the input ends if the parent dies
		_, _ = io.Copy(io.Discard, os.Stdin)
		failed <- io.ErrClosedPipe
	}()

	log := slog.New(slog.NewJSONHandler(os.Stdout, nil))
	log.Info(msgOpening)
	b, err := openBank(j.Dir, j.NewSchema, wt.WithSyncInterval(j.SyncInterval), wt.WithCheckpointBytes(32<<10), wt.WithLogger(log))
	if err != nil {
		return err
	}
	log.Info(msgOpened)
	if err := b.prepare(); err != nil {
		return err
	}
	log.Info(msgPrepared)
	rows, err := b.read()
	if err != nil {
		return err
	}
	for writer, made := range rows.made() {
		go func() { failed <- write(b, j, log, uint32(writer), made) }()
	}
	for {
		select {
		case err := <-failed:
			return err
		case <-time.After(10 * time.Millisecond):
			if err := b.store.Compact(context.Background()); err != nil {
				return err
			}
		}
	}
}

func write(b *bank, j job, log *slog.Logger, writer, n uint32) error {
	for {
		n++
		if err := b.transfer(writer, n); err != nil {
			return err
		}
		if j.SyncInterval > 0 {
			if n%50 != 0 {
				continue
			}
			if err := b.store.Sync(); err != nil {
				return err
			}
		}
		log.Info(msgAcknowledged, "writer", writer, "n", n)
	}
}
