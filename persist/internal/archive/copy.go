package archive

import (
	"context"

	"github.com/worktable/worktable/persist/history"
	"github.com/worktable/worktable/persist/internal/format"
)

// A Copy writes a table's archives again, for another store or another generation of the table.
type Copy struct {
	From, To format.Dir
	NextFile *uint64
	// Convert, if not nil, takes a row of a commit to the new table's form.
	Convert func(revision uint64, row string) (string, error)
}

// Archives appends consecutive archives of one table to those of another, which is in no published
// manifest. Each copy expires when its original would have.
func (c Copy) Archives(ctx context.Context, from, to *format.Table, archives []format.Archive) error {
	for _, a := range archives {
		w := newWriter(c.To, c.NextFile)
		w.now = a.Extended
		r := w.newRecorder(to, a.First-1)
		err := eachBlock(c.From, from, a, func(_ format.Block, commits []history.Commit, _ format.Filter) error {
			for _, commit := range commits {
				if err := c.commit(ctx, r, commit); err != nil {
					return err
				}
			}
			return nil
		})
		if err == nil {
			err = r.finish()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c Copy) commit(ctx context.Context, r *recorder, commit history.Commit) (err error) {
	if c.Convert != nil {
		var converted []history.Change
		for _, change := range commit.Changes {
			if change, err = change.Map(func(row string) (string, error) { return c.Convert(commit.Revision, row) }); err != nil {
				return err
			}
			converted = r.appendByKey(converted, change)
		}
		commit.Changes = converted
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return r.add(commit)
}
