package archive

import (
	"slices"

	"github.com/worktable/worktable/persist/history"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
)

// Check checks every byte of an archive against its checksum, and that its rows are well-formed and
// pass their filters. It ticks once for each byte.
func Check(dir format.Dir, t *format.Table, a format.Archive, tick func(int64) error) error {
	k := keys{table: t}
	return eachBlock(dir, t, a, func(b format.Block, commits []history.Commit, filter format.Filter) error {
		for _, c := range commits {
			lacks := slices.ContainsFunc(c.Changes, func(c history.Change) bool { return !filter.MayHave(k.hash(c)) })
			if lacks && t.Unicode == keyplan.UnicodeVersion {
				return errs.Corrupt(dir.Join(a.Name()), 0, "a filter lacks a key of revision %d", c.Revision)
			}
		}
		return tick(b.Bytes())
	})
}

// EachRow visits every row in a table's archives, before and after each change.
func EachRow(dir format.Dir, t *format.Table, visit func(revision uint64, row string) error) error {
	for _, a := range t.Archives {
		err := eachBlock(dir, t, a, func(_ format.Block, commits []history.Commit, _ format.Filter) error {
			for _, c := range commits {
				for _, change := range c.Changes {
					if _, err := change.Map(func(row string) (string, error) { return row, visit(c.Revision, row) }); err != nil {
						return err
					}
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func eachBlock(dir format.Dir, t *format.Table, a format.Archive, visit func(format.Block, []history.Commit, format.Filter) error) error {
	in, err := dir.OpenArchive(a)
	if err != nil {
		return err
	}
	defer in.Close()
	for b := (format.Block{}); b.End.Before(format.After(a.Last)); {
		b, err = in.Next(b)
		if err != nil {
			return err
		}
		commits, err := in.Commits(b, t.Plan)
		if err != nil {
			return err
		}
		filter, err := in.Filter(b)
		if err == nil {
			err = visit(b, commits, filter)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
