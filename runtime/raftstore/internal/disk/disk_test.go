package disk

import (
	"errors"
	"io"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

func TestRecoverKeepsOnlyLogThatLeadsUpToSnapshot(t *testing.T) {
	const index, term = 5, 2
	for name, log := range map[string]struct{ first, last, term, wantLast uint64 }{
		"ends before it":   {1, 4, 1, 0},
		"has another term": {1, 8, 1, 0},
		"ends with it":     {1, 5, term, 5},
		"goes on after it": {1, 8, term, 8},
		"starts after it":  {6, 8, 3, 8},
	} {
		t.Run(name, func(t *testing.T) {
			must := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			path := t.TempDir()
			open := func() *Dir {
				d, err := Open(path, "a", hclog.NewNullLogger())
				must(err)
				return d
			}
			d := open()
			for i := log.first; i <= log.last; i++ {
				must(d.Log.StoreLog(&raft.Log{Index: i, Term: log.term}))
			}
			sink, err := d.Snapshots.Create(raft.SnapshotVersionMax, index, term, raft.Configuration{}, 1, nil)
			must(err)
			must(errors.Join(sink.Close(), d.Close()))

			d = open()
			must(d.Recover(func(*raft.Log) error { return nil }, func(io.Reader) error { return nil }))
			last, err := d.Log.LastIndex()
			must(errors.Join(err, d.Close()))
			if last != log.wantLast {
				t.Fatalf("the log ends at %d, want %d", last, log.wantLast)
			}
		})
	}
}
