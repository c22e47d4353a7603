package convert

import (
	"context"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/worktable/worktable/persist/keyplan"
)

// Two things in a row are only as good as the program that wrote it: the keys that its methods gave,
// and the bytes of marshalers and codecs, which other code may not read. So the description names that
// program, and a change from another one runs the new code on every row.

// distrustCode makes a change compute every method key again, and rebuild the indexes on them.
// certain says that the rows are rewritten in any case.
func (c *Change) distrustCode(certain bool) {
	// A migration encodes each row anew, which runs the methods.
	c.recomputes = c.To.Reencode != nil && !c.Migrates && (certain || c.From.Table.Program != c.To.Table.Program)
	c.rewrites = certain || c.recomputes || c.step.row.checks
	c.uncertain, c.sameIfTrusted = c.rewrites && !certain, slices.Clone(c.Same)
	for i, x := range c.To.Indexes {
		if c.recomputes && (x.UsesMethod() || !x.Unique && c.To.Indexes[0].UsesMethod()) {
			c.Same[i] = -1
		}
	}
}

// A Scan visits rows, each of which is good only during the call.
type Scan func(visit func(row string) error) error

// reviewBatch is about how many bytes of rows a goroutine takes at a time.
const reviewBatch = 64 << 10

// Review spares a change the rewriting of rows and indexes that turn out to be right as they are. It calls
// scan at most once, to visit every stored row, and fails as Convert would. It must come before the change is shared.
func (c *Change) Review(scan Scan, workers int) error {
	if !c.uncertain {
		return nil
	}
	var mu sync.Mutex
	rewrites, same := false, slices.Clone(c.sameIfTrusted)
	err := inParallel(scan, workers, func(rows []string) error {
		converter := c.Converter()
		for _, row := range rows {
			fresh, err := converter.Convert(row)
			if err != nil {
				return err
			}
			if fresh == row {
				continue
			}
			mu.Lock()
			rewrites = true
			for i, x := range c.To.Indexes {
				if same[i] >= 0 && (!x.SameFields(row, fresh) || !x.Unique && !c.To.Indexes[0].SameFields(row, fresh)) {
					same[i] = -1
				}
			}
			mu.Unlock()
		}
		return nil
	})
	if err == nil {
		c.uncertain, c.rewrites, c.Same = false, rewrites, same
	}
	return err
}

// inParallel hands the rows to work in batches. With one worker it starts no goroutine.
func inParallel(scan Scan, workers int, work func(rows []string) error) error {
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(workers - 1)
	var batch []string
	size := 0
	err := scan(func(row string) error {
		batch, size = append(batch, strings.Clone(row)), size+len(row)
		if size < reviewBatch {
			return nil
		}
		rows := batch
		batch, size = nil, 0
		if group.TryGo(func() error { return work(rows) }) {
			return context.Cause(failed)
		}
		return work(rows)
	})
	if err == nil {
		err = work(batch)
	}
	if failure := group.Wait(); failure != nil {
		return failure
	}
	return err
}

// SpotCheck returns a converter that changes nothing, but tries a row's values on the program that has
// checked them before. The plan must be named. The result is nil if the table has no such values.
func SpotCheck(plan *keyplan.Plan) *Converter {
	if len(plan.Readers) == 0 {
		return nil
	}
	return (&Change{From: plan, To: plan, step: newStep(plan.Unnamed(), plan, Rules{})}).Converter()
}
