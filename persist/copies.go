package persist

import (
	"context"

	"github.com/worktable/worktable/persist/internal/verify"
)

// This file has what a continuous copy needs of a store besides its pins.

// Checked says how much of a store's files has passed its checksums. The zero value is nothing.
type Checked = verify.Checked

// CheckGrowth checks the checksums of what a pin has beyond what was checked before.
func (s *Store) CheckGrowth(ctx context.Context, p *Pin, before Checked) (Checked, error) {
	ctx = s.files.UntilClose(ctx)
	checked, err := verify.Growth(ctx, s.files.Dir, p.pinned, before)
	if err != nil && ctx.Err() != nil {
		return before, ctx.Err() // after Close, what looks like damage may be the log's close mark
	}
	return checked, err
}

// WriteStamp keeps a short text in the store's directory, under a name that is not that of a store's file.
func (s *Store) WriteStamp(name, text string) error { return s.files.WriteStamp(name, text) }

// ReadStamp returns what WriteStamp kept in this very directory. A copy of the directory has no stamps.
func (s *Store) ReadStamp(name string) (text string, ok bool) { return s.files.ReadStamp(name) }
