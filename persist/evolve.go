package persist

import (
	"context"
	"fmt"
	"reflect"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/wal/errs"
)

// reconcile brings the stored tables in line with the declared ones. It returns, for each declared
// table, the stored table to load, or nil if there is none.
func (s *Store) reconcile(context.Context) ([]*format.Table, error) {
	next, stored := s.manifest.Clone(), make([]*format.Table, len(s.declared))
	for i, declared := range s.declared {
		var err error
		description := declared.Plan.Table
		switch stored[i] = next.Table(description.Name); {
		case stored[i] != nil && !reflect.DeepEqual(stored[i].Schema, description):
			err = fmt.Errorf("%w: table %s differs from the stored one", errs.ErrSchema, description.Name)
		case stored[i] == nil && description.Persist && !s.opts.ReadOnly:
			stored[i], err = next.AddTable(declared.Plan)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(next.Tables) == len(s.manifest.Tables) {
		return stored, nil
	}
	return stored, s.attempt(func() error { return s.publish(next) })
}
