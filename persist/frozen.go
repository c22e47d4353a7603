package persist

import (
	"context"

	"github.com/worktable/worktable/persist/internal/frozen"
)

// WithFrozen is for reading a store that another process may be using. It calls read with options under
// which Open finds one state of the store, however often it is called: a prefix of the synced commits
// that has all those that were synced before. It takes no lock, and changes no file.
func WithFrozen(ctx context.Context, dir string, opts Options, read func(Options) error) error {
	config, path, err := opts.resolve(dir)
	if err != nil {
		return err
	}
	view, err := frozen.Take(ctx, config.FS, path)
	if err != nil {
		return err
	}
	defer view.Close()
	opts.FS, opts.ReadOnly = view, true
	return read(opts)
}
