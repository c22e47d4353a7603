package disk

import (
	"errors"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	boltdb "github.com/hashicorp/raft-boltdb/v2"
)

// Formats 1 and 2 were written by raft-boltdb. It and the store take turns at one file.
func TestStoreKeepsTheFormatOfRaftBoltDB(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(t.TempDir(), logName)
	entryAt := func(index uint64) *raft.Log {
		return &raft.Log{Index: index, Term: 7, Data: make([]byte, 1+index*37%5000), Extensions: keyOf(index), AppendedAt: time.Unix(1e9, int64(index)).UTC()}
	}
	first, last := uint64(1), uint64(0)
	for turn := range uint64(5) {
		var s plainStore
		if turn%2 == 0 {
			theirs, err := boltdb.NewBoltStore(path)
			check(err)
			s = theirs
		} else {
			ours, err := openBolt(path)
			check(err)
			s = ours.(checkedStore).plainStore
		}
		if _, err := s.Get(keyOf(turn)); err == nil || !isAbsent(err) {
			t.Fatalf("turn %d: a missing value gives %v", turn, err)
		}
		check(s.Set(keyOf(turn), keyOf(turn+100)))
		for earlier := range turn {
			if value, err := s.Get(keyOf(earlier)); !reflect.DeepEqual(value, keyOf(earlier+100)) {
				t.Fatalf("turn %d: value %d is %x, %v", turn, earlier, value, err)
			}
		}
		var entries []*raft.Log
		for range 300 {
			last++
			entries = append(entries, entryAt(last))
		}
		check(errors.Join(s.StoreLogs(entries), s.DeleteRange(0, first+99), s.DeleteRange(last-49, last)))
		first, last = first+100, last-50
		gotFirst, err := s.FirstIndex()
		check(err)
		if gotLast, err := s.LastIndex(); gotFirst != first || gotLast != last {
			t.Fatalf("turn %d: the log is from %d to %d (%v), want %d to %d", turn, gotFirst, gotLast, err, first, last)
		}
		if err := s.GetLog(last+1, new(raft.Log)); !errors.Is(err, raft.ErrLogNotFound) {
			t.Fatalf("turn %d: a deleted entry gives %v", turn, err)
		}
		read := make([]raft.Log, last-first+1)
		for i := range read {
			check(s.GetLog(first+uint64(i), &read[i]))
		}
		check(s.Close()) // the entries must outlast it
		for i, got := range read {
			if !reflect.DeepEqual(&got, entryAt(first+uint64(i))) {
				t.Fatalf("turn %d: entry %d has changed", turn, first+uint64(i))
			}
		}
	}
}
