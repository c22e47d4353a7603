package index

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/artfork/capacity"
	"github.com/worktable/worktable/wal/errs"
)

const width = 6

func keyOf(n int) string { return fmt.Sprintf("%0*d", width, n) }

// eachBackend gives every backend's test an index of the even keys below 200, each with its number as its link.
func eachBackend(t *testing.T, test func(*testing.T, Backend, Map)) {
	for _, name := range Names() {
		if !Named(name).Ordered {
			continue
		}
		t.Run(name, func(t *testing.T) {
			m := New(name, width)
			for n := 0; n < 200; n += 2 {
				m.Insert(keyOf(n), uint32(n))
			}
			test(t, Named(name), m)
		})
	}
}

func TestBackendsAreWhatTheySay(t *testing.T) {
	codes := map[uint32]bool{}
	eachBackend(t, func(t *testing.T, b Backend, m Map) {
		_, ordered := m.(Ordered)
		_, tree := m.(Tree)
		_, appender := m.(Appender)
		if ordered != b.Ordered || tree != b.KeepsTopology() || tree != (b.ExportSorted != nil) || appender != (ordered && !tree) {
			t.Errorf("ordered %v, a tree %v, an appender %v; described as %+v", ordered, tree, appender, b)
		}
		if ordered == (b.FileCode == 0) || ordered && codes[b.FileCode] {
			t.Errorf("file code %d is missing, needless or taken", b.FileCode)
		}
		codes[b.FileCode] = true
	})
	if _, ok := Lookup("skiplist"); ok {
		t.Error("found a backend that there is not")
	}
}

func TestDefaultHoldsItsKeys(t *testing.T) {
	for width := range 40 {
		for _, unique := range []bool{true, false} {
			if b := Named(Default(unique, width)); !b.Holds(width) || !b.Ordered {
				t.Errorf("width %d, unique %v: the default is %s", width, unique, b.Name)
			}
		}
	}
}

func TestPointOperations(t *testing.T) {
	eachBackend(t, func(t *testing.T, _ Backend, m Map) {
		var got []string
		note := func(link uint32, ok bool) { got = append(got, fmt.Sprint(link, ok)) }
		note(m.Insert(keyOf(4), 9))
		note(m.Set(keyOf(4), 7))
		note(m.Get(keyOf(4)))
		note(m.Delete(keyOf(4)))
		note(m.Get(keyOf(4)))
		want := []string{"4 true", "4 true", "7 true", "7 true", "0 false"}
		if !slices.Equal(got, want) || m.Len() != 99 || m.Stats().Entries != 99 || !m.HasRoom() {
			t.Errorf("got %q and %+v, want %q and 99 entries", got, m.Stats(), want)
		}
	})
}

func TestAScanOfLinksLeavesTheKeyAtTheLimit(t *testing.T) {
	eachBackend(t, func(t *testing.T, _ Backend, m Map) {
		for _, c := range []struct {
			desc  bool
			limit int
			links []uint32
			key   string
		}{
			{false, 0, nil, ""},
			{false, 2, []uint32{8, 10}, keyOf(10)},
			{false, 3, []uint32{8, 10, 12}, keyOf(12)},
			{false, 4, []uint32{8, 10, 12}, ""},
			{true, 1, []uint32{12}, keyOf(12)},
			{true, 4, []uint32{12, 10, 8}, ""},
		} {
			var out artfork.Batch
			out.LinksOnly = true
			m.(Ordered).Scan(artfork.Range{Low: keyOf(8), High: keyOf(14), Desc: c.desc}, c.limit, &out)
			if !slices.Equal(out.Links, c.links) || string(out.Keys) != c.key {
				t.Errorf("%+v: got %v and %q", c, out.Links, out.Keys)
			}
		}
	})
}

func TestTopologyComesBack(t *testing.T) {
	eachBackend(t, func(t *testing.T, b Backend, m Map) {
		if !b.KeepsTopology() {
			return
		}
		var stream bytes.Buffer
		if err := m.(Tree).Export(&stream); err != nil {
			t.Fatal(err)
		}
		if tree, err := b.Import(bytes.NewReader(stream.Bytes()), width); err != nil || tree.Len() != m.Len() {
			t.Fatalf("import gave %v", err)
		}
		if tree, err := b.Import(bytes.NewReader(stream.Bytes()[:40]), width); tree != nil || !errors.Is(err, errs.ErrCorrupt) {
			t.Errorf("a short stream gave %v", err)
		}
		if _, err := b.Import(&stream, width+1); b.MaxWidth > 0 && !errors.Is(err, errs.ErrCorrupt) {
			t.Errorf("a stream of another width gave %v", err)
		}
	})
}

func TestLoweredLimitFillsTheTrees(t *testing.T) {
	defer capacity.Lower(64 << 10)()
	eachBackend(t, func(t *testing.T, b Backend, m Map) {
		for n := 0; n < 20_000 && m.HasRoom(); n++ {
			m.Insert(keyOf(n), 0)
		}
		if m.HasRoom() == b.KeepsTopology() {
			t.Errorf("room: %v, at %+v", m.HasRoom(), m.Stats())
		}
	})
}
