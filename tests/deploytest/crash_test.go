package deploytest

import (
	"errors"
	"testing"
	"time"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/deploytest/one"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

// hasUserAfterPowerCuts checks that the user with the key 1 is on disk.
func hasUserAfterPowerCuts(t *testing.T, disk *simfs.FS) {
	t.Helper()
	for seed := range uint64(8) {
		with(t, one.OpenDB, disk.PowerCut(seed), func(db *one.DB) { equal(t, db.User.ByID().Eq(1).Count(), 1) })
	}
}

func TestPowerCutUndoesNothingThatAReadOnlyOpenHasShownAfterAKill(t *testing.T) {
	disk := firstStore(t)
	var killed *simfs.FS
	with(t, one.OpenDB, disk, func(db *one.DB) {
		disk.SetHook(func(c simfs.Call) error {
			if c.Op == simfs.Sync {
				killed = disk.Kill()
			}
			return nil
		})
		must(t, errorOf(db.User.Insert(one.User{ID: 1})))
		disk.SetHook(nil)
	})
	with(t, one.OpenDB, killed, func(db *one.DB) { equal(t, db.User.ByID().Eq(1).Count(), 1) }, wt.ReadOnly())
	hasUserAfterPowerCuts(t, killed)
}

func TestPowerCutKeepsNoDropWithoutTheCommitsBeforeIt(t *testing.T) {
	disk := secondStore(t)
	with(t, one.OpenDB, disk, func(db *one.DB) {
		must(t, errors.Join(errorOf(db.User.Insert(one.User{ID: 1})), db.DropTable("Team")))
		hasUserAfterPowerCuts(t, disk)
	}, wt.WithSyncInterval(time.Hour), wt.AllowDrop("Order.Team"))
}
