package disk

import (
	"bytes"
	"errors"
	"reflect"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/worktable/worktable/wal/errs"
)

type memoryStore struct{ *raft.InmemStore }

func (memoryStore) Close() error { return nil }

// FuzzState reads a node's state behind a good checksum, and as it lies in the store.
func FuzzState(f *testing.F) {
	f.Add([]byte(`{"cluster":{"founders":1,"random":3},"joining":true,"running":7,"forgotten":{"7":100}}`))
	f.Add(withTrailer(0, []byte("{}")))
	f.Fuzz(func(t *testing.T, data []byte) {
		if back, err := withoutTrailer(0, withTrailer(0, data)); err != nil || !bytes.Equal(back, data) {
			t.Fatalf("it came back as %q: %v", back, err)
		}
		plain := memoryStore{raft.NewInmemStore()}
		log, snapshots := checkedStore{plain}, raft.NewInmemSnapshotStore()
		for _, store := range []Store{log, plain} {
			if err := store.Set([]byte(stateKey), data); err != nil {
				t.Fatal(err)
			}
			state, err := loadState(log, snapshots)
			if errors.Is(err, errs.ErrCorrupt) {
				continue
			}
			state.Forget(7, 200)
			err = errors.Join(err, saveState(log, state))
			if again, againErr := loadState(log, snapshots); err != nil || againErr != nil || !reflect.DeepEqual(again, state) {
				t.Fatalf("%+v came back as %+v: %v, %v", state, again, err, againErr)
			}
		}
	})
}
