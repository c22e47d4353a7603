package treetest

import (
	"bytes"
	"flag"
	"io"
	"strings"
	"testing"

	"github.com/worktable/worktable/artfork"
)

var entries = flag.Int("entries", 1_000_000, "size of the benchmarks' trees")

// Benchmark times each operation on a tree of -entries entries. Key i is key(i), and all are
// of one length. Writes go in the order of i, and reads in a scattered order.
func (s Subject[T]) Benchmark(b *testing.B, key func(i uint64) string) {
	benchEntries := *entries
	// Keys lie in the order of their use, so that fetching one is no cache miss.
	packed := func(stride uint64) func(i int) string {
		var keys strings.Builder
		for i := range uint64(benchEntries) {
			keys.WriteString(key(i * stride % uint64(benchEntries)))
		}
		all, width := keys.String(), len(key(0))
		return func(i int) string { return all[i%benchEntries*width:][:width] }
	}
	at, scattered := packed(1), packed(648391)
	fill := func() T {
		tree := s.New()
		for i := range benchEntries {
			tree.Insert(at(i), uint32(i))
		}
		return tree
	}
	perEntry := func(b *testing.B) {
		b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*benchEntries), "ns/entry")
	}
	tree := fill()
	exported := Exported(b, tree)

	b.Run("fill", func(b *testing.B) {
		for b.Loop() {
			fill()
		}
		perEntry(b)
		b.ReportMetric(float64(tree.Stats().Bytes)/float64(benchEntries), "B/entry")
	})
	b.Run("drain", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			full := fill()
			b.StartTimer()
			for i := range benchEntries {
				full.Delete(scattered(i))
			}
		}
		perEntry(b)
	})
	b.Run("get", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			tree.Get(scattered(i))
		}
	})
	b.Run("scan100", func(b *testing.B) {
		var batch artfork.Batch
		for i := 0; b.Loop(); i++ {
			batch.Reset()
			tree.Scan(artfork.Range{Low: scattered(i)}, 100, &batch)
		}
	})
	b.Run("links100", func(b *testing.B) {
		var batch artfork.Batch
		for i := 0; b.Loop(); i++ {
			batch.Reset()
			batch.LinksOnly = true
			tree.Scan(artfork.Range{Low: scattered(i)}, 100, &batch)
		}
	})
	b.Run("export", func(b *testing.B) {
		for b.Loop() {
			if err := tree.Export(io.Discard); err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric(float64(len(exported))/float64(benchEntries), "B/entry")
	})
	b.Run("import", func(b *testing.B) {
		for b.Loop() {
			if _, err := s.Import(bytes.NewReader(exported)); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// Scramble maps numbers one to one onto random-looking ones.
func Scramble(i uint64) uint64 {
	i *= 0x9e3779b97f4a7c15
	i = (i ^ i>>32) * 0xd6e8feb86659fd93
	return i ^ i>>32
}
