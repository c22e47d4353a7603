package crashtest

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
)

// replayAccounts checks that the kept changes lead to exactly the stored accounts. Since those match
// the model, no change can be missing, repeated or left over from a lost commit.
func replayAccounts(s *persist.Store) error {
	const position = 0 // in every program
	ctx := context.Background()
	at := slices.IndexFunc(s.Tables(), func(p *keyplan.Plan) bool { return p.Table.History > 0 })
	if at < 0 {
		return nil // it is being created
	}
	plan := s.Tables()[at]
	revisionOf := func(row string) uint64 { return binary.LittleEndian.Uint64([]byte(row[plan.RevisionOffset(row):])) }

	var start uint64 // the migration drops the history before it
	if plan.Table.Version > 1 {
		start = uint64(sort.Search(1<<62, func(after int) bool { return !isCompacted(s, position, uint64(after)) }))
	}
	rows, last := map[uint64]string{}, start // "" for a deleted row
	for c, err := range s.Changes(ctx, position, start) {
		if err != nil {
			return err
		}
		if c.Revision != last && c.Previous != last {
			return fmt.Errorf("revision %d follows revision %d", c.Revision, last)
		}
		last = c.Revision
		for _, change := range c.Changes {
			id := plan.AutoValue(cmp.Or(change.After, change.Before))
			before, known := rows[id]
			isOlder := !known && change.Before != "" && revisionOf(change.Before) <= start
			if change.Before != before && !isOlder || change.After != "" && revisionOf(change.After) != last {
				return fmt.Errorf("revision %d has a change to account %d that does not follow from those before", last, id)
			}
			rows[id] = change.After
		}
	}
	if last < s.Revisions(position).Present() {
		return fmt.Errorf("the history ends at revision %d of %d", last, s.Revisions(position).Present())
	}
	err := s.Scan(ctx, plan.Table.Name, func(_ *keyplan.Plan, row string) error {
		id := plan.AutoValue(row)
		if replayed, known := rows[id]; replayed != row && (known || revisionOf(row) > start) {
			return fmt.Errorf("the history does not lead to account %d", id)
		}
		delete(rows, id)
		return nil
	})
	for id, row := range rows {
		if err == nil && row != "" {
			err = fmt.Errorf("the history leads to account %d, which is not there", id)
		}
	}
	return err
}

func isCompacted(s *persist.Store, position int, after uint64) bool {
	for _, err := range s.Changes(context.Background(), position, after) {
		return errors.Is(err, errs.ErrCompacted)
	}
	return false
}
