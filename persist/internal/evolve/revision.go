package evolve

import (
	"encoding/binary"
	"slices"

	"github.com/worktable/worktable/persist/internal/store"
	"github.com/worktable/worktable/persist/internal/table"
	"github.com/worktable/worktable/persist/keyplan"
)

// maxFoundRevision leaves revisions to give, whatever a field held before it became the revision.
const maxFoundRevision = 1 << 62

// inLog reports whether the log's tail has anything of a stored table.
func (o *opening) inLog(id uint32) bool {
	return o.store.Tail.Of(id) != nil || o.store.LastAtOpen[id].Revision > store.LastCommitsOf(o.store.Manifest())[id].Revision
}

func revisionOf(plan *keyplan.Plan, row string) uint64 {
	return binary.LittleEndian.Uint64([]byte(row[plan.RevisionOffset(row):][:8]))
}

// carryRevisions gives a shadow that has its rows the revision, and the history if that still reads the same.
func (sh *shadow) carryRevisions() error {
	from, to := sh.From.Table, sh.To.Table
	sh.next.Past = sh.old.Past // also without a revision field, for the day that one comes back
	sh.next.DropHistory()
	sameField := slices.Equal(from.Revision, to.Revision)
	if from.Revision == nil && to.Revision != nil && sh.old.Revision > 0 {
		sh.next.Revision++ // for the commits that had none, which a consumer must learn that it has missed
	}
	if to.History > 0 && sameField && !sh.RewritesRows() && sh.Same[0] == 0 {
		sh.next.Past = sh.old.Past
	}
	if len(to.Revision) == 0 || sameField && !sh.Migrates {
		return nil
	}
	// The rows may hold revisions that the table never gave, which it must not give now.
	rows := table.Reader{Dir: sh.w.Dir, Tick: func(int64) error { return sh.w.Tick(0) }}
	return rows.Scan(sh.next, nil, func(_ uint32, row string) error {
		if found := revisionOf(sh.To, row); found <= maxFoundRevision {
			sh.next.Revision = max(sh.next.Revision, found)
		}
		return nil
	})
}
