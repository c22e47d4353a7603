package wal

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/worktable/worktable/wal/vfs"
)

func openOnDisk(b *testing.B, opts Options) *Log {
	path := b.TempDir()
	must(b, Create(vfs.OS, path, origin))
	l, err := Open(vfs.OS, path, origin, opts, nil)
	must(b, err)
	b.Cleanup(func() { must(b, l.Close()) })
	return l
}

// BenchmarkQueue is the caller's side of Append, without waiting for the disk.
func BenchmarkQueue(b *testing.B) {
	l, r := openOnDisk(b, Options{SyncInterval: time.Second}), row(80)
	for i := 0; b.Loop(); i++ {
		if _, err := l.Append(r); err != nil {
			b.Fatal(err)
		}
		if i%25_000 == 0 {
			b.StopTimer()
			l.write()
			b.StartTimer()
		}
	}
}

func BenchmarkSyncedCommit(b *testing.B) {
	for _, c := range []struct{ writers, rows int }{{1, 1}, {64, 1}, {1, 10_000}} {
		b.Run(fmt.Sprintf("writers=%d/rows=%d", c.writers, c.rows), func(b *testing.B) {
			l, records := openOnDisk(b, Options{}), slices.Repeat([]Record{row(80)}, c.rows)
			var started atomic.Int64
			var wg sync.WaitGroup
			b.ResetTimer()
			for range c.writers {
				wg.Go(func() {
					for started.Add(1) <= int64(b.N) {
						id, err := l.AppendBatch(records)
						if err == nil {
							err = l.Settle(id)
						}
						if err != nil {
							b.Error(err)
							return
						}
					}
				})
			}
			wg.Wait()
		})
	}
}
