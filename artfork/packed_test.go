package artfork_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/artfork/arctic"
	"github.com/worktable/worktable/artfork/congee"
)

func TestSortedExportEqualsThatOfTheTree(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for round := range 300 {
		// Each byte has its own number of values, which gives shared prefixes and every kind of node.
		width, entries := 1+round%artfork.MaxPacked, make([]artfork.Packed, []int{0, 1, 2, 40, 1500}[round%5])
		for at := range width {
			values := []int{1, 1, 2, 4, 15, 16, 17, 47, 48, 49, 256}[random.IntN(11)]
			for i := range entries {
				entries[i].Key[at], entries[i].Link = byte(255-random.IntN(values)), uint32(i)
			}
		}
		given := slices.Clone(entries)
		artfork.SortPacked(entries)
		for i, e := range entries {
			if e != given[e.Link] || i > 0 && bytes.Compare(entries[i-1].Key[:], e.Key[:]) > 0 {
				t.Fatalf("round %d: entry %d is changed, repeated or out of order", round, i)
			}
			given[e.Link].Link++
		}

		entries = slices.CompactFunc(entries, func(a, b artfork.Packed) bool { return a.Key == b.Key })
		words, texts := congee.New(width), arctic.New()
		for _, e := range entries {
			words.Insert(string(e.Key[:width]), e.Link)
			texts.Insert(string(e.Key[:width]), e.Link)
		}
		var got, want bytes.Buffer
		err := errors.Join(congee.ExportSorted(&got, width, entries), arctic.ExportSorted(&got, width, entries), words.Export(&want), texts.Export(&want))
		if err != nil || !bytes.Equal(got.Bytes(), want.Bytes()) {
			t.Fatalf("round %d: the topologies of %d keys of %d bytes differ: %v", round, len(entries), width, err)
		}
	}
}
