package api

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"testing"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/inspect"
	"github.com/worktable/worktable/tests/fixture"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

func TestPageAndBackupShowNoCommitBeforeItsSync(t *testing.T) {
	for _, outcome := range []error{nil, simfs.ErrIO} {
		withHeldSyncs(t, func(t *testing.T, db *fixture.DB, disk slowDisk) {
			page := func() string {
				answer := httptest.NewRecorder()
				inspect.Handler(db).ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/api/rows?table=Account", nil))
				equal(t, answer.Code, http.StatusOK)
				return answer.Body.String()
			}
			before := page()
			written := begin(func() error { return everyWrite["insert"](db) })
			equal(t, page(), before)
			var backup bytes.Buffer
			backedUp := begin(func() error { return db.Backup(t.Context(), &backup) })
			equal(t, backup.Len(), 0)
			disk.endSync(outcome)
			isError(t, <-written, outcome)
			equal(t, page() == before, outcome != nil)
			if isError(t, <-backedUp, outcome); outcome == nil {
				noError(t, wt.Restore(t.Context(), &backup, t.TempDir()))
			}
		})
	}
}
