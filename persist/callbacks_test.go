package persist

import (
	"errors"
	"io"
	"testing"
	"testing/synctest"

	"github.com/worktable/worktable/wal"
)

func TestCallbackThatStartsAJobDoesNotWaitForItself(t *testing.T) {
	r := partRig(t)
	var refusals []error
	r.opts.Progress = func(p Progress) {
		if p.Task == "checkpoint" && refusals == nil {
			refusals = []error{r.Checkpoint(t.Context()), r.Verify(t.Context()), r.Backup(t.Context(), io.Discard), r.Close()}
		}
	}
	r.open().put(1)
	r.checkpoint()
	if len(refusals) == 0 {
		t.Fatal("there was no callback")
	}
	for _, err := range refusals {
		fails(t, err, errors.ErrUnsupported, "progress function")
	}
	r.reopen()
}

func TestCallbackThatWritesAtTheLogsLimitDoesNotWaitForItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := partRig(t)
		var written []error
		r.opts.Progress = func(p Progress) {
			if p.Task == "checkpoint" && written == nil {
				_, err := r.Log().Append(wal.Record{Op: wal.Counter, Table: r.TableID(0)})
				written = append(written, err)
			}
		}
		r.open().put(1)
		r.Log().SetLimit(1)
		r.checkpoint()
		if len(written) != 1 || written[0] != nil {
			t.Errorf("the callback's writes gave %v", written)
		}
		r.close()
	})
}
