package engine

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

// With a pause between writes the history fills the disk as archives, and without one as log.
func TestHistoryThatFillsTheDiskExpiresAndWritesResume(t *testing.T) {
	const kept, diskBytes = 6 * time.Second, 1 << 20
	brief := func(t *schema.Table) { t.History, t.Indexes = kept, t.Indexes[:1] }
	for _, pause := range []time.Duration{0, kept / 100} {
		for _, restarts := range []bool{false, true} {
			t.Run(fmt.Sprint("pause ", pause, ", restarts ", restarts), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					d, random := newDeployment(t, withHistory, brief), rand.NewChaCha8([32]byte{})
					d.opts.Tuning.Manual, d.opts.Logger = false, slog.New(slog.DiscardHandler)
					must(t, d.start(withHistory, brief))
					d.disk.SetFree(diskBytes)
					fill := func() (writes int) {
						for name := make([]byte, 16<<10); writes < 200; writes++ {
							_, _ = random.Read(name) // which never fails
							if err := d.upsert(newItem(1).named(string(name))); err != nil {
								wantError(t, "a write", err, simfs.ErrFull)
								return writes
							}
							time.Sleep(pause)
						}
						t.Fatal("the disk was never full")
						return writes
					}
					writes := fill()
					changes, err := d.historyOf(1)
					must(t, err)
					wantEqual(t, "changes on the full disk", len(changes), writes)
					if restarts {
						_ = d.db.Close() // which may report that it could not tidy
						d.db = nil
						time.Sleep(kept)
						must(t, d.start(withHistory, brief))
					} else {
						time.Sleep(kept)
					}
					time.Sleep(kept / 2)
					if again := fill(); again < writes*3/4 {
						t.Errorf("the disk took %d writes, and %d after they had expired", writes, again)
					}
					time.Sleep(2 * kept)
				})
			})
		}
	}
}

func TestStoreWithRevisionsOpensOnAFullDiskUnderASyncInterval(t *testing.T) {
	d := newDeployment(t, withHistory)
	d.note(t, 2)
	d.stop()
	d.disk.SetFree(0)
	d.opts.SyncInterval = time.Hour
	must(t, d.start(withHistory))
	d.resumes(t, 0, 2)
}
