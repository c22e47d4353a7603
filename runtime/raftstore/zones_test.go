package raftstore_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
	_ "time/tzdata"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/raftstore"
	"github.com/worktable/worktable/tests/released"
)

type appointment struct {
	At    time.Time
	Later map[string]*time.Time
}

// schedule does what depends on a zone's rules, to times from the command and from a row.
func schedule(tx *released.DBTx, a appointment) (string, error) {
	id, err := tx.Keyed.Insert(released.Keyed{At: a.At})
	if err != nil {
		return "", err
	}
	row, _ := tx.Keyed.Get(id)
	times := []time.Time{a.At, row.At, tx.Keyed.All().Collect()[0].At}
	for _, later := range a.Later {
		times = append(times, *later)
	}
	for _, t := range times {
		row.Tags = append(row.Tags, t.AddDate(0, 6, 0).String())
	}
	return "", tx.Keyed.Update(row)
}

// secondsOnly decodes to the local zone of each node.
var secondsOnly = raftstore.Codec[appointment]{
	Encode: func(a appointment) ([]byte, error) { return binary.AppendVarint(nil, a.At.Unix()), nil },
	Decode: func(data []byte) (appointment, error) {
		seconds, _ := binary.Varint(data)
		return appointment{At: time.Unix(seconds, 0)}, nil
	},
}

// A process in Berlin writes a log. One in Lagos, with the same offset in winter only, and one in
// Tokyo apply it again.
func TestReplicasInOtherZonesAreEqual(t *testing.T) {
	dir, ok := inChild()
	if !ok {
		t.Parallel()
		dir = t.TempDir()
		for _, zone := range []string{"Europe/Berlin", "Africa/Lagos", "Asia/Tokyo"} {
			runInChild(t, dir, "TEST_ZONE="+zone)
		}
		return
	}
	zone, err := time.LoadLocation(os.Getenv("TEST_ZONE"))
	must(t, err)
	time.Local = zone
	winter := time.Date(2026, 1, 15, 12, 0, 0, 0, time.Local)
	const summer = "2026-07-15 12:00:00 +0100 +0100"
	for name, codec := range map[string]raftstore.Codec[appointment]{"json": {}, "seconds": secondsOnly} {
		db := released.NewDB()
		node, err := raftstore.OpenWithCodec(db, schedule, codec, soloConfig(filepath.Join(dir, name)))
		leading(t, node, err)
		if db.Keyed.Len() == 0 {
			_, err = node.Propose(bounded(t), appointment{At: winter, Later: map[string]*time.Time{"": &winter}})
		}
		must(t, errors.Join(err, node.Close()))
		row, _ := db.Keyed.Get(1)
		for _, got := range append(row.Tags, fmt.Sprint(row.At.AddDate(0, 6, 0))) {
			if got != summer || len(row.Tags) < 3 {
				t.Errorf("%s: half a year later is %v, want %s", name, got, summer)
			}
		}
	}
	plain := released.NewDB()
	id, err := plain.Keyed.Insert(released.Keyed{At: winter})
	if row, _ := plain.Keyed.Get(id); err != nil || row.At != winter {
		t.Errorf("a table that is not replicated gave %v, %v", row.At, err)
	}
}

func TestDamageToNoteIsReportedByOpen(t *testing.T) {
	dir := t.TempDir()
	node, err := raftstore.OpenWithCodec(released.NewDB(), schedule, secondsOnly, soloConfig(dir))
	_, err = leading(t, node, err).Propose(bounded(t), appointment{At: time.Unix(1e9, 0)})
	must(t, errors.Join(err, node.Close()))
	path := filepath.Join(dir, "raft.db")
	data, err := os.ReadFile(path)
	must(t, errors.Join(err, os.WriteFile(path, bytes.ReplaceAll(data, []byte(`"1000000000"`), []byte(`"1000000001"`)), 0o600)))
	_, err = raftstore.OpenWithCodec(released.NewDB(), schedule, secondsOnly, soloConfig(dir))
	wantError(t, err, wt.ErrCorrupt, "wrong checksum")
}
