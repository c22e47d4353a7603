package persist

import (
	"context"
	"log/slog"
)

// DefaultLogger is for whoever was given no logger. It passes warnings and errors to slog.Default(), as
// that is at the time, and keeps routine events out of a program's output.
func DefaultLogger() *slog.Logger { return slog.New(warnings{slog.Default}) }

type warnings struct{ to func() *slog.Logger }

func (w warnings) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.to().Enabled(ctx, level)
}

func (w warnings) Handle(ctx context.Context, r slog.Record) error {
	return w.to().Handler().Handle(ctx, r)
}

func (w warnings) WithAttrs(attrs []slog.Attr) slog.Handler {
	return warnings{func() *slog.Logger { return slog.New(w.to().Handler().WithAttrs(attrs)) }}
}

func (w warnings) WithGroup(name string) slog.Handler {
	return warnings{func() *slog.Logger { return w.to().WithGroup(name) }}
}
