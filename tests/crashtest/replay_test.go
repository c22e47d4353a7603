package crashtest

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/keyplan"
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

	rows, last := map[uint64]string{}, uint64(0) // "" for a deleted row
	for c, err := range s.Changes(ctx, position, 0) {
		if err != nil {
			return err
		}
		if c.Revision != last && c.Previous != last {
			return fmt.Errorf("revision %d follows revision %d", c.Revision, last)
		}
		last = c.Revision
		for _, change := range c.Changes {
			id := plan.AutoValue(cmp.Or(change.After, change.Before))
			if change.Before != rows[id] || change.After != "" && revisionOf(change.After) != last {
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
		if rows[id] != row {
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
