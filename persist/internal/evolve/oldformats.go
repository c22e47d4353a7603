package evolve

import (
	"context"

	"github.com/worktable/worktable/persist/internal/archive"
	"github.com/worktable/worktable/persist/internal/format"
)

// foldLog stands in for the checkpoint before a change to a store of an earlier format. A checkpoint would
// upgrade the store, and then a refused change would lock out the only program that fits it. So the log goes
// into the next manifest, and is sealed only when that is about to be published.
func (o *opening) foldLog(ctx context.Context) (*format.Manifest, error) {
	next := o.store.Manifest().Clone()
	if err := o.applyTail(ctx, o.store.Tail, next); err != nil {
		return nil, err
	}
	o.store.Tail, o.foldsLog = nil, true
	return next, archive.Record(ctx, o.store, o.store.Log.Files(), next)
}

// releaseFoldedLog comes just before the switch.
func (o *opening) releaseFoldedLog(next *format.Manifest) (err error) {
	if o.foldsLog {
		next.Ahead = 0
		next.Log, err = o.store.Log.Seal()
	}
	return err
}
