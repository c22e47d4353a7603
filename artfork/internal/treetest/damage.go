package treetest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/wal/errs"
)

// Stream frames the contents of one block as a whole topology.
func Stream(block string) []byte {
	stream := append(binary.LittleEndian.AppendUint32(nil, uint32(len(block))), block...)
	return append(stream, 0, 0, 0, 0)
}

// sample returns the topology of a tree that deletes have left with about two thirds of count keys.
func (s Subject[T]) sample(t testing.TB, keys Keys, count int) []byte {
	tree, list := s.New(), keys.Distinct(seeded(count), count)
	for i, key := range list {
		tree.Insert(key, uint32(i))
	}
	for _, key := range list[:count/3] {
		tree.Delete(key)
	}
	return Exported(t, tree)
}

// Refuses checks that a block is refused as corrupt, for the given reason.
func (s Subject[T]) Refuses(t *testing.T, block, reason string) {
	t.Helper()
	_, err := s.Import(bytes.NewReader(Stream(block)))
	if !errors.Is(err, errs.ErrCorrupt) || !strings.Contains(err.Error(), reason) {
		t.Errorf("importing %.60q gave %v, want ErrCorrupt with %q", block, err, reason)
	}
}

// soundOrRefused checks that a stream is either refused or gives a tree that works.
func (s Subject[T]) soundOrRefused(t *testing.T, stream []byte) {
	tree, err := s.Import(bytes.NewReader(stream))
	if err != nil {
		if !errors.Is(err, errs.ErrCorrupt) {
			t.Fatalf("%v does not match ErrCorrupt", err)
		}
		return
	}
	entries := Entries(tree, artfork.Range{}, math.MaxInt)
	if len(entries) != tree.Len() {
		t.Fatalf("a scan gives %d entries of %d", len(entries), tree.Len())
	}
	for i, entry := range entries {
		if i > 0 && entries[i-1].Key >= entry.Key {
			t.Fatalf("%q comes before %q", entries[i-1].Key, entry.Key)
		}
		if link, ok := tree.Delete(entry.Key); !ok || link != entry.Link {
			t.Fatalf("Delete(%q) = %d, %v, want %d", entry.Key, link, ok, entry.Link)
		}
		if i%2 == 0 {
			tree.Insert(entry.Key, entry.Link)
		}
	}
	s.Reopen(t, tree)
}

// SurvivesDamage cuts topologies at each byte, and flips a bit in each.
func (s Subject[T]) SurvivesDamage(t *testing.T, keys Keys) {
	for _, count := range []int{0, 1, 12, 40, 90} {
		stream := s.sample(t, keys, count)
		for i := 0; i < len(stream); i += slowdown | 1 {
			if _, err := s.Import(bytes.NewReader(stream[:i])); !errors.Is(err, errs.ErrCorrupt) {
				t.Fatalf("a stream cut at byte %d of %d gave %v", i, len(stream), err)
			}
			damaged := slices.Clone(stream)
			damaged[i] ^= 1 << (i % 8)
			s.soundOrRefused(t, damaged)
		}
	}
}

// Streams checks a topology of many blocks: Import stops at its end, and I/O errors come through.
func (s Subject[T]) Streams(t *testing.T, keys Keys) {
	stream := s.sample(t, keys, 20000)
	in := bytes.NewReader(append(slices.Clone(stream), "rest"...))
	tree, err := s.Import(iotest.HalfReader(in))
	if err != nil || in.Len() != len("rest") {
		t.Fatalf("Import gave %v and left %d bytes", err, in.Len())
	}
	broken := errors.New("broken")
	_, err = s.Import(io.MultiReader(bytes.NewReader(stream[:len(stream)/2]), iotest.ErrReader(broken)))
	if !errors.Is(err, broken) || errors.Is(err, errs.ErrCorrupt) {
		t.Errorf("a failed read gave %v", err)
	}
	reader, writer := io.Pipe()
	reader.CloseWithError(broken)
	if err := tree.Export(writer); !errors.Is(err, broken) {
		t.Errorf("a failed write gave %v", err)
	}
}

// Fuzz imports arbitrary input, both as it is and framed, which spares the fuzzer the block length.
func (s Subject[T]) Fuzz(f *testing.F, keys Keys) {
	for _, count := range []int{0, 1, 4, 12, 40, 90} {
		stream := s.sample(f, keys, count)
		f.Add(stream)
		f.Add(stream[4 : len(stream)-4])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s.soundOrRefused(t, data)
		s.soundOrRefused(t, Stream(string(data)))
	})
}
