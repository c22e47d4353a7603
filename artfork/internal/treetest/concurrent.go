package treetest

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/worktable/worktable/artfork"
)

const workers = 4

type method int

const (
	get method = iota
	insert
	set
	remove
)

type call struct {
	method method
	key    string
	link   uint32
}

// A binding is the state of one key, and what every point operation returns: the state before it.
type binding struct {
	link    uint32
	present bool
}

func (c call) apply(tree Tree) (b binding) {
	switch c.method {
	case get:
		b.link, b.present = tree.Get(c.key)
	case insert:
		b.link, b.present = tree.Insert(c.key, c.link)
	case set:
		b.link, b.present = tree.Set(c.key, c.link)
	case remove:
		b.link, b.present = tree.Delete(c.key)
	}
	return b
}

func (c call) after(before binding) binding {
	switch {
	case c.method == remove:
		return binding{}
	case c.method == set, c.method == insert && !before.present:
		return binding{c.link, true}
	}
	return before
}

// randomCall leans to adding and to removing in turn, so that nodes keep growing and shrinking.
func randomCall(rng *rand.Rand, keys []string, step int, link uint32) call {
	methods := []method{get, insert, insert, set, set, set, set, remove}
	if step/(2*len(keys))%2 == 1 {
		methods = []method{get, insert, remove, remove, remove, remove, remove, remove, remove, remove}
	}
	return call{methods[rng.IntN(len(methods))], keys[rng.IntN(len(keys))], link}
}

var register = porcupine.Model{
	Partition: func(history []porcupine.Operation) (parts [][]porcupine.Operation) {
		byKey := map[string][]porcupine.Operation{}
		for _, op := range history {
			key := op.Input.(call).key
			byKey[key] = append(byKey[key], op)
		}
		for _, part := range byKey {
			parts = append(parts, part)
		}
		return parts
	},
	Init: func() any { return binding{} },
	Step: func(state, input, output any) (bool, any) {
		return output == state, input.(call).after(state.(binding))
	},
}

// inParallel runs each worker on a thread of its own, so that the OS also interleaves them mid-operation.
func inParallel(n int, work func(worker int)) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(max(n, runtime.NumCPU())))
	var group sync.WaitGroup
	var ready atomic.Int64
	for worker := range n {
		group.Go(func() {
			for ready.Add(1); ready.Load() < int64(n); {
				runtime.Gosched()
			}
			work(worker)
		})
	}
	group.Wait()
}

// Linearizable checks a history in which all workers race on the same count keys.
func (s Subject[T]) Linearizable(t *testing.T, keys Keys, count int) {
	const steps = 8000 / slowdown
	for seed := range *seeds {
		tree, list := s.New(), keys.Distinct(seeded(seed), count)
		history := make([]porcupine.Operation, workers*steps)
		var clock atomic.Int64
		inParallel(workers, func(worker int) {
			rng := seeded(seed*workers + worker)
			for step := range steps {
				id := worker*steps + step
				c := randomCall(rng, list, step, uint32(id))
				start := clock.Add(1)
				result := c.apply(tree)
				history[id] = porcupine.Operation{Return: clock.Add(1), Call: start, ClientId: worker, Input: c, Output: result}
			}
		})
		if !porcupine.CheckOperations(register, history) {
			t.Fatalf("seed %d: the history is not linearizable", seed)
		}
		s.Reopen(t, tree)
	}
}

// Churn has writers grow and shrink the nodes around a few entries that stay. Each writer owns its
// keys, so it knows every result. Readers must always see the stable entries, and scans only real
// entries, in order.
func (s Subject[T]) Churn(t *testing.T, keys Keys, count int) {
	const steps, stableEvery = 40000 / slowdown, 16
	tree, list := s.New(), keys.Distinct(seeded(0), count)
	// A key's link is its place in the list, plus a multiple of the list's length.
	var stable []string
	owned := make([][]string, workers)
	places := map[string]uint32{}
	for i, key := range list {
		places[key] = uint32(i)
		if i%stableEvery == 0 {
			stable = append(stable, key)
			tree.Insert(key, uint32(i))
		} else {
			owned[i%(workers+1)%workers] = append(owned[i%(workers+1)%workers], key)
		}
	}
	slices.Sort(stable)
	genuine := func(key string, link uint32) bool {
		place, known := places[key]
		return known && link%uint32(count) == place
	}

	var finished atomic.Int64
	inParallel(workers+2, func(worker int) {
		rng := seeded(worker)
		if worker >= workers {
			for ok := true; ok; ok = finished.Load() < workers && !t.Failed() {
				readBesideWriters(t, tree, rng, list, stable, genuine)
			}
			return
		}
		defer finished.Add(1)
		state := map[string]binding{}
		for step := range steps {
			c := randomCall(rng, owned[worker], step, 0)
			c.link = places[c.key] + uint32(step*count)
			if got := c.apply(tree); got != state[c.key] {
				t.Errorf("%+v gave %+v, want %+v", c, got, state[c.key])
				return
			}
			state[c.key] = c.after(state[c.key])
			if key := stable[step%len(stable)]; step%8 == 0 {
				tree.Set(key, places[key]+uint32(step*count))
			}
		}
	})
	s.Reopen(t, tree)
}

func readBesideWriters(t *testing.T, tree Tree, rng *rand.Rand, all, stable []string, genuine func(string, uint32) bool) {
	for range 8 {
		walk, levels := artfork.Walk{Key: all[rng.IntN(len(all))]}, 0
		for more := true; more && levels < 20; levels++ {
			_, more = tree.Step(&walk, nil)
		}
		key := stable[rng.IntN(len(stable))]
		if link, ok := tree.Get(key); !ok || !genuine(key, link) {
			t.Errorf("Get(%q) = %d, %v for a stable key", key, link, ok)
		}
	}
	r := artfork.Range{Desc: rng.IntN(2) == 0}
	if rng.IntN(2) == 0 {
		r.Low, r.High = all[rng.IntN(len(all))], all[rng.IntN(len(all))]
	}
	inRange := func(key string) bool { return key >= r.Low && (r.High == "" || key < r.High) }
	entries := Entries(tree, r, len(all)+1)
	if rng.IntN(2) == 0 {
		entries = entriesByLinks(t, tree, r, 1+rng.IntN(len(all)/2), all)
	}
	if r.Desc {
		slices.Reverse(entries)
	}
	missing := slices.DeleteFunc(slices.Clone(stable), func(key string) bool { return !inRange(key) })
	for i, entry := range entries {
		if !inRange(entry.Key) || !genuine(entry.Key, entry.Link) || i > 0 && entries[i-1].Key >= entry.Key {
			t.Errorf("a scan gave %q, link %d: out of range, out of order, or never stored", entry.Key, entry.Link)
		}
		if len(missing) > 0 && missing[0] == entry.Key {
			missing = missing[1:]
		}
	}
	if len(missing) > 0 {
		t.Errorf("a scan missed the stable key %q", missing[0])
	}
}

// entriesByLinks reads a range without keys, so many links at a time. A link names its key in all.
func entriesByLinks(t *testing.T, tree Tree, r artfork.Range, limit int, all []string) (entries []Entry) {
	for {
		var batch artfork.Batch
		batch.LinksOnly = true
		tree.Scan(r, limit, &batch)
		for _, link := range batch.Links {
			entries = append(entries, Entry{all[link%uint32(len(all))], link})
		}
		if len(batch.Links) < limit {
			return entries
		}
		switch last := entries[len(entries)-1].Key; {
		case string(batch.Keys) != last:
			t.Errorf("a scan of links stopped at key %q, but its last link is that of %q", batch.Keys, last)
			return entries
		case !r.Desc:
			r.Low = last + "\x00"
		case last == "":
			return entries
		default:
			r.High = last
		}
	}
}
