package raftstore

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/worktable/worktable/runtime/raftstore/internal/disk"
)

// newRaftLogger returns a logger of the kind that Raft takes, which passes everything to logger. Once running
// has ended, Raft's failures are those of its own shutdown.
func newRaftLogger(running context.Context, logger *slog.Logger) hclog.Logger {
	bridge := hclog.NewInterceptLogger(&hclog.LoggerOptions{Output: io.Discard, Level: hclog.Off})
	bridge.RegisterSink(&slogSink{running: running, logger: logger})
	return bridge
}

type slogSink struct {
	running context.Context
	logger  *slog.Logger
	repeats repeats
}

// Raft warns of routine events, such as an election. Its errors are mostly about a peer that is down.
var slogLevels = map[hclog.Level]slog.Level{
	hclog.Trace: slog.LevelDebug,
	hclog.Debug: slog.LevelDebug,
	hclog.Info:  slog.LevelInfo,
	hclog.Warn:  slog.LevelInfo,
	hclog.Error: slog.LevelWarn,
}

func (s *slogSink) Accept(_ string, from hclog.Level, message string, args ...any) {
	ctx, level := context.Background(), slogLevels[from]
	if !s.logger.Enabled(ctx, level) {
		return
	}
	attributes := make([]any, len(args))
	for i, arg := range args {
		attributes[i] = arg
		switch value := arg.(type) {
		case hclog.Format:
			attributes[i] = fmt.Sprintf(fmt.Sprint(value[0]), value[1:]...)
		case fmt.Stringer:
			attributes[i] = value.String()
		case error:
			if value.Error() == disk.ErrJoining.Error() { // only its text has crossed the wire
				level = slog.LevelInfo
			}
		}
	}
	if level == slog.LevelWarn && (s.running.Err() != nil || !s.repeats.allow(message)) {
		level = slog.LevelDebug
	}
	s.logger.Log(ctx, level, "raft: "+message, attributes...)
}

// repeats keeps a lasting fault from filling the log.
type repeats struct {
	mu   sync.Mutex
	last map[string]time.Time
}

const repeatInterval = time.Minute

// allow reports whether it is time to log a message again.
func (r *repeats) allow(message string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if last, logged := r.last[message]; logged && time.Since(last) < repeatInterval {
		return false
	}
	if r.last == nil {
		r.last = map[string]time.Time{}
	}
	r.last[message] = time.Now()
	return true
}

// complain logs a lasting fault that only an operator can end.
func (n *Node[C, R]) complain(message string, cause error) {
	if n.machine.complaints.allow(message) {
		n.config.Logger.Error("raftstore: "+message, "node", n.config.ID, "cause", cause)
	}
}
