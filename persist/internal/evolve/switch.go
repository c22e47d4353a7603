package evolve

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/worktable/worktable/persist/internal/format"
)

// evolve builds a shadow generation of each changed table, and switches to them all with one manifest.
func (o *opening) evolve(ctx context.Context, e evolution) error {
	start := time.Now()
	next, err := o.startManifest(ctx, e)
	if err != nil {
		return err
	}
	for _, r := range e.renames {
		if err := rename(next, r); err != nil {
			return err
		}
	}
	for i := range e.changes {
		c, name := &e.changes[i], e.changes[i].To.Table.Name
		if err := o.reviewHistory(ctx, c, next.Table(name)); err != nil {
			return err
		}
		if c.onlyNamesProgram() {
			t := next.Table(name).Clone()
			t.Schema, t.Plan = c.To.Table, c.To
			next.Put(t)
			continue
		}
		shadow, err := o.buildShadow(ctx, *c, next.Table(name), next.NextGeneration(name))
		if err != nil {
			return err
		}
		next.Put(shadow)
	}
	e.changes = slices.DeleteFunc(slices.Clone(e.changes), func(c tableChange) bool { return c.onlyNamesProgram() })
	for _, plan := range e.created {
		t, err := next.AddTable(plan)
		if err != nil {
			return err
		}
		t.Renamed = renamesBefore(plan.Table.Name, o.Renames)
	}
	if err := e.fitReferences(next); err != nil {
		return err
	}
	finish := o.publish
	if len(e.once) > 0 {
		finish = o.runOnce
	}
	if err := finish(ctx, e, next); err != nil {
		return err
	}
	if len(e.once) > 0 || o.foldsLog { // which may have replaced files that no manifest ever named
		if err := o.store.Tidy(); err != nil { // the next open tries again
			o.store.Logger.Warn("cannot delete an obsolete file", "error", err)
		}
	}
	for _, r := range e.renames {
		o.store.Logger.Info("renamed table", "dir", o.store.Dir.Path, "from", r.From, "to", r.To)
	}
	for _, c := range e.changes {
		o.store.Logger.Info("changed table", "dir", o.store.Dir.Path, "table", c.To.Table.Name, "version", c.To.Table.Version,
			"rows_rewritten", c.RewritesRows(), "took", time.Since(start))
	}
	return nil
}

// startManifest returns a copy of the manifest to change. The log holds rows in their old form, so none of a
// changed table may be left in it.
func (o *opening) startManifest(ctx context.Context, e evolution) (*format.Manifest, error) {
	inLog := func(c tableChange) bool { return (!c.onlyNamesProgram() || c.checksHistory()) && o.inLog(c.id) }
	if len(e.once) == 0 && !slices.ContainsFunc(e.changes, inLog) {
		return o.store.Manifest().Clone(), nil
	}
	if o.store.Manifest().Format < format.Version {
		return o.foldLog(ctx)
	}
	err := o.host.Checkpoint(ctx)
	return o.store.Manifest().Clone(), err
}

// publish is the switch.
func (o *opening) publish(ctx context.Context, e evolution, next *format.Manifest) error {
	if err := cmp.Or(o.checkReferences(ctx, e, next), ctx.Err()); err != nil {
		return err
	}
	if err := o.releaseFoldedLog(next); err != nil {
		return err
	}
	// The empty commit must be of a table that the old manifest has too. Without one, no copy has any rows to lose.
	if old := o.store.Manifest().Tables; len(e.once) > 0 && len(old) > 0 {
		return o.store.PublishAsCommit(next, old[0].ID)
	}
	return o.store.Publish(next)
}
