package treetest

import (
	"bytes"
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tidwall/btree"

	"github.com/worktable/worktable/artfork"
)

var seeds = flag.Int("seeds", 1, "how many seeds each model test runs")

// Coverage records what model runs have reached.
type Coverage struct {
	grown, shrunk map[string]bool // node kinds that an insert, or a delete, has made
	holes, spills bool
}

// Require fails the test unless inserts made every node kind, deletes made all but the largest, and
// topologies with holes and spilled key bytes were exported.
func (c *Coverage) Require(t *testing.T, kinds ...string) {
	t.Helper()
	for i, kind := range kinds {
		if !c.grown[kind] {
			t.Errorf("no insert made a %s", kind)
		}
		if i < len(kinds)-1 && !c.shrunk[kind] {
			t.Errorf("no node shrank to a %s", kind)
		}
	}
	if !c.holes || !c.spills {
		t.Errorf("exported holes: %v; exported spilled key bytes: %v", c.holes, c.spills)
	}
}

// Model checks random operations against a B-tree, while the tree twice fills to size entries and
// empties again. A twin, reopened now and then, gets the same writes and must keep the same topology,
// which it only can if import restores holes and free lists exactly. Size must be under half the
// number of possible keys.
func (s Subject[T]) Model(t *testing.T, keys Keys, size int, reached *Coverage) {
	if reached.grown == nil {
		reached.grown, reached.shrunk = map[string]bool{}, map[string]bool{}
	}
	for seed := range *seeds {
		t.Logf("seed %d", seed)
		size := min(size, 4000/slowdown)
		m := model[T]{Subject: s, t: t, rng: seeded(seed), keys: keys, tree: s.New(), twin: s.New(), reached: reached}
		for _, target := range []int{size, size / 8, size, 0} {
			for step := 0; m.oracle.Len() != target; step++ {
				m.write(m.oracle.Len() < target)
				m.read(m.anyKey())
				if step%(4*slowdown) == 0 {
					m.scan(artfork.Range{Low: m.bound(), High: m.bound(), Desc: m.rng.IntN(2) == 0}, m.rng.IntN(40))
				}
				if step%(size/3+1) == 0 {
					m.audit()
				}
			}
			m.audit()
		}
	}
}

type model[T Tree] struct {
	Subject[T]
	t          *testing.T
	rng        *rand.Rand
	keys       Keys
	tree, twin T
	oracle     btree.Map[string, uint32]
	nodes      map[string]int // as of the last write
	reached    *Coverage
}

func (m *model[T]) presentKey() string {
	if m.oracle.Len() == 0 {
		return m.keys(m.rng)
	}
	key, _, _ := m.oracle.GetAt(m.rng.IntN(m.oracle.Len()))
	return key
}

// anyKey returns a key that is present, random, or one byte off a present one.
func (m *model[T]) anyKey() string {
	key := []byte(m.presentKey())
	switch choice := m.rng.IntN(3); {
	case choice == 0:
		return m.keys(m.rng)
	case choice == 1 && len(key) > 0:
		key[m.rng.IntN(len(key))] += byte(m.rng.IntN(2)*2 - 1)
	}
	return string(key)
}

func (m *model[T]) bound() string {
	key := m.anyKey()
	switch m.rng.IntN(6) {
	case 0:
		return ""
	case 1:
		return key[:m.rng.IntN(len(key)+1)]
	case 2:
		return key + "\x00"
	case 3:
		return key + "\xff\xff"
	}
	return key
}

func (m *model[T]) write(growing bool) {
	link := []uint32{0, math.MaxUint32 - 1, m.rng.Uint32N(1000), m.rng.Uint32N(math.MaxUint32)}[m.rng.IntN(4)]
	key, adding := m.keys(m.rng), growing == (m.rng.IntN(5) > 0)
	if m.rng.IntN(8) == 0 {
		key = m.anyKey()
	} else if !adding {
		key = m.presentKey()
	}
	want, present := m.oracle.Get(key)
	name, apply, made := "Delete", func(tree T) (uint32, bool) { return tree.Delete(key) }, m.reached.shrunk
	switch {
	case !adding:
		m.oracle.Delete(key)
	case m.rng.IntN(2) == 0:
		name, apply, made = "Set", func(tree T) (uint32, bool) { return tree.Set(key, link) }, m.reached.grown
		m.oracle.Set(key, link)
	default:
		name, apply, made = "Insert", func(tree T) (uint32, bool) { return tree.Insert(key, link) }, m.reached.grown
		if !present {
			m.oracle.Set(key, link)
		}
	}
	for _, tree := range []T{m.tree, m.twin} {
		if got, ok := apply(tree); got != want || ok != present {
			m.t.Fatalf("%s(%.60q) = %d, %v, want %d, %v", name, key, got, ok, want, present)
		}
	}
	m.read(key)

	stats := m.tree.Stats()
	if stats.Entries != m.oracle.Len() {
		m.t.Fatalf("%d entries after %s(%.60q), want %d", stats.Entries, name, key, m.oracle.Len())
	}
	for kind, count := range stats.Nodes {
		made[kind] = made[kind] || count > m.nodes[kind]
	}
	m.nodes = stats.Nodes
}

func (m *model[T]) read(key string) {
	want, present := m.oracle.Get(key)
	for _, tree := range []T{m.tree, m.twin} {
		if got, ok := tree.Get(key); got != want || ok != present {
			m.t.Fatalf("Get(%.60q) = %d, %v, want %d, %v", key, got, ok, want, present)
		}
	}
}

func (m *model[T]) scan(r artfork.Range, limit int) {
	// Scan appends, so it must leave this entry alone.
	var batch artfork.Batch
	batch.Add("earlier", 7)
	want := entriesOf(&batch)
	collect := func(key string, link uint32) bool {
		if key == r.High && r.High != "" && r.Desc {
			return true
		}
		if len(want) > limit || key < r.Low || r.High != "" && key >= r.High {
			return false
		}
		want = append(want, Entry{key, link})
		return true
	}
	switch {
	case !r.Desc:
		m.oracle.Ascend(r.Low, collect)
	case r.High == "":
		m.oracle.Reverse(collect)
	default:
		m.oracle.Descend(r.High, collect)
	}
	m.tree.Scan(r, limit, &batch)
	if got := entriesOf(&batch); !slices.Equal(got, want) || len(batch.Keys) != int(batch.Ends[len(got)-1]) {
		m.t.Fatalf("scan of [%.60q, %.60q), desc %v, limit %d, gave %d entries that are not the %d wanted",
			r.Low, r.High, r.Desc, limit, len(got)-1, len(want)-1)
	}

	wantLinks, wantKey := batch.Links[1:], ""
	if limit > 0 && len(wantLinks) == limit {
		wantKey = want[limit].Key
	}
	var links artfork.Batch
	links.LinksOnly = true
	m.tree.Scan(r, limit, &links)
	if !slices.Equal(links.Links, wantLinks) || string(links.Keys) != wantKey {
		m.t.Fatalf("a scan of the links of [%.60q, %.60q), desc %v, limit %d, gave %d links and key %.60q, want %d and %.60q",
			r.Low, r.High, r.Desc, limit, len(links.Links), links.Keys, len(wantLinks), wantKey)
	}
}

func (m *model[T]) audit() {
	m.scan(artfork.Range{}, math.MaxInt)
	m.scan(artfork.Range{Desc: true}, math.MaxInt)
	if !bytes.Equal(Exported(m.t, m.tree), Exported(m.t, m.twin)) {
		m.t.Fatal("an imported tree and its original differ after the same writes")
	}
	m.twin = m.Reopen(m.t, m.tree)
	m.reached.holes = m.reached.holes || m.Holes(m.tree) > 0
	m.reached.spills = m.reached.spills || m.Spills(m.tree) > 0
}
