package raftstore

import (
	"context"
	"fmt"
	"io"
	"log/slog"

	"github.com/hashicorp/go-hclog"
)

// newRaftLogger returns a logger of the kind that Raft takes, which passes everything to logger.
func newRaftLogger(logger *slog.Logger) hclog.Logger {
	bridge := hclog.NewInterceptLogger(&hclog.LoggerOptions{Output: io.Discard, Level: hclog.Off})
	bridge.RegisterSink(slogSink{logger})
	return bridge
}

type slogSink struct{ logger *slog.Logger }

var slogLevels = map[hclog.Level]slog.Level{
	hclog.Trace: slog.LevelDebug,
	hclog.Debug: slog.LevelDebug,
	hclog.Info:  slog.LevelInfo,
	hclog.Warn:  slog.LevelWarn,
	hclog.Error: slog.LevelError,
}

func (s slogSink) Accept(_ string, from hclog.Level, message string, args ...any) {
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
		}
	}
	s.logger.Log(ctx, level, "raft: "+message, attributes...)
}
