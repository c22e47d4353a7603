package upkeep

import (
	"cmp"
	"context"
	"maps"
	"math"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/table"
	"github.com/worktable/worktable/wal/vfs"
)

// leastStepShare is how much smaller than a segment a step can get.
const leastStepShare = 8

// isFull reports whether a job failed for lack of space, and the store can go on.
func (k *Keeper) isFull(err error) bool {
	return vfs.IsFull(err) && k.store.Log.Fatal() == nil
}

// runInAnyRoom runs the checkpoint, and makes do with less each time that the disk is full. It takes
// smaller steps, then merges what they have left dead, then drops indexes if it may, and last of all tries
// to finish in one step, whatever room that leaves.
func (c *checkpointer) runInAnyRoom(ctx context.Context) error {
	usual, least := c.step, cmp.Or(c.store.Tuning.SegmentBytes, table.MinSegmentBytes)/leastStepShare
	for {
		written := c.store.Written()
		err := c.store.Attempt(func() error { return c.run(ctx) })
		if !c.isFull(err) || !c.keepsRoom {
			return err
		}
		if c.step > least {
			c.step = max(min(c.step, c.store.Written()-written)/2, least)
			continue
		}
		freed, err := c.freeSpace(ctx)
		switch {
		case err != nil && !c.isFull(err):
			return err
		case freed:
			c.step = usual
		default:
			c.step, c.keepsRoom = math.MaxInt64, false
		}
	}
}

// freeSpace merges away all dead pages or, if that frees none, drops the largest index.
func (c *checkpointer) freeSpace(ctx context.Context) (freed bool, err error) {
	before := c.compactions.Load()
	hasDead := func(s format.Segment) bool { return s.Dead() > 0 }
	for plan := c.firstMerge(hasDead); err == nil && plan != nil; plan = c.firstMerge(hasDead) {
		_, err = c.mergeUntil(ctx, plan, never)
	}
	freed = c.compactions.Load() > before
	if freed || !c.dropsIndexes || err != nil && !c.isFull(err) {
		return freed, err
	}
	var (
		owner   *format.Table
		largest int
		most    int64
	)
	for _, t := range c.store.Manifest().Tables {
		for i, x := range t.Indexes {
			if size := x.Bytes(); size > most {
				owner, largest, most = t, i, size
			}
		}
	}
	if owner == nil {
		return false, nil
	}
	_, err = c.dropIndex(owner, largest)
	return err == nil, err
}

// dropIndex gives up the files of an index, which is built from the rows until it has new ones.
func (k *Keeper) dropIndex(t *format.Table, number int) (*format.Table, error) {
	next, stale := k.store.Manifest().Clone(), t.Clone()
	stale.Indexes[number] = format.Index{Stale: true}
	next.Put(stale)
	if err := k.store.Attempt(func() error { return k.store.Publish(next) }); err != nil {
		return nil, err
	}
	k.store.Logger.Info("dropped an index's files to make room", "dir", k.store.Dir.Path, "table", t.Schema.Name, "index", t.Schema.Indexes[number].Name)
	return stale, nil
}

// checkRoom makes sure that a merge will fit once the next manifest is published. Dead pages come back
// only by copying the live ones beside them, so a step that filled the disk could leave no way on.
func (c *checkpointer) checkRoom() error {
	need := roomToMerge(c.next)
	if c.next.Log == c.end {
		if c.unpublished < need/2 {
			return nil // a small checkpoint is not worth the check
		}
		need -= c.logBytes
	}
	kept := maps.Collect(c.next.Files())
	for name, size := range c.store.Manifest().Files() {
		if _, ok := kept[name]; !ok {
			need -= size
		}
	}
	if need <= 0 || !c.keepsRoom {
		return nil
	}
	return c.store.CheckRoom(need)
}

// HasRoom reports whether so much more log would leave a checkpoint the room that it needs. An error other
// than a full disk is left for the writes themselves to meet.
func (k *Keeper) HasRoom(logBytes int64) bool {
	var segment int64
	for _, t := range k.store.Manifest().Tables {
		for _, s := range t.Segments {
			segment = max(segment, s.Size)
		}
	}
	return !vfs.IsFull(k.store.CheckRoom(logBytes + segment + segment/2))
}

// roomToMerge returns the most that emptying one segment writes, in the tables whose dead pages are worth it.
func roomToMerge(m *format.Manifest) (need int64) {
	for _, t := range m.Tables {
		_, dead := t.PageBytes()
		for _, s := range t.Segments {
			if s.Dead() > 0 && dead >= s.Live/4 {
				need = max(need, s.Live+t.Directory.Size)
			}
		}
	}
	return need
}
