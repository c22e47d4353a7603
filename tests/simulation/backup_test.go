package simulation

import (
	"bytes"
	"errors"
	"io/fs"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/tests/simulation/model"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

// A backup is the bytes of one, and the state that they hold.
type backup struct {
	bytes []byte
	state model.State
}

func (w *world) backUp() {
	var stream bytes.Buffer
	if w.agree("Backup", w.db.Backup(w.ctx, &stream), nil) {
		w.line.synced()
		w.backups = append(w.backups, backup{stream.Bytes(), w.state})
	}
}

// restore goes back to any backup, on a new disk. After a crash it restores again.
func (w *world) restore() {
	if len(w.backups) == 0 {
		w.backUp()
		return
	}
	n := w.IntN(len(w.backups))
	w.close()
	w.note("backup %d", n)
	w.disk, w.full, w.mayJump, w.state = simfs.New(w.Uint64()), false, true, w.backups[n].state
	w.line.restart(w.state)
	restore := func() error {
		return persist.RestoreWith(w.ctx, bytes.NewReader(w.backups[n].bytes), storeDir, persist.Options{FS: w.disk})
	}
	c := w.prepareCrash(150)
	w.agree("Restore", restore(), nil)
	if w.disk.SetHook(nil); c.disk != nil {
		w.disk = c.disk
		w.count("crash: during Restore")
		if err := restore(); !errors.Is(err, fs.ErrExist) {
			w.must(err, "Restore after a crash")
		}
	}
	w.launch(w.state.Release)
}
