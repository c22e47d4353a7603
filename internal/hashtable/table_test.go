package hashtable

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"unsafe"
)

type entry struct {
	hash uint64
	link uint32
}

func (t *Table) has(e entry) bool { return slices.Contains(slices.Collect(t.Links(e.hash)), e.link) }

func TestABucketIsOneCacheLine(t *testing.T) {
	if size := unsafe.Sizeof(bucket{}); size != bucketBytes {
		t.Errorf("a bucket takes %d bytes", size)
	}
}

func TestModel(t *testing.T) {
	// The masks crowd the entries into fewer shards, buckets and tags, so that chains get long.
	for _, mask := range []uint64{^uint64(0), ^uint64(63), 0xffff0000_00000100, 0x00000c00_00000300, 0} {
		rng := rand.New(rand.NewPCG(1, mask))
		table, model := New(), []entry{}
		for step := range 6000 {
			link := rng.Uint32N(uint32(1 + step*step/100))
			switch at := rng.IntN(len(model) + 1); {
			case at == len(model) || rng.IntN(10) < 7-4*(step/1000%2):
				model = append(model, entry{rng.Uint64() & mask, link})
				table.Add(model[len(model)-1].hash, link)
			case rng.IntN(4) == 0:
				table.Replace(model[at].hash, model[at].link, link)
				model[at].link = link
			default:
				table.Remove(model[at].hash, NoLink-1) // which is not there
				table.Remove(model[at].hash, model[at].link)
				model = slices.Delete(model, at, at+1)
			}
			if step%500 != 0 {
				continue
			}
			for _, e := range model {
				if !table.has(e) || !table.has(entry{e.hash, table.First(e.hash)}) {
					t.Fatalf("mask %#x, step %d: %v is missing", mask, step, e)
				}
			}
		}
		for _, e := range model {
			table.Remove(e.hash, e.link)
		}
		if entries, _ := table.Size(); entries != 0 || slices.ContainsFunc(model, table.has) {
			t.Errorf("mask %#x: entries are left, and %d are counted", mask, entries)
		}
		for i := range table.shards {
			if s := table.shards[i].Load(); len(s.overflowFree) != int(s.overflowUsed) {
				t.Errorf("mask %#x: %d of %d overflow buckets are free again", mask, len(s.overflowFree), s.overflowUsed)
			}
		}
	}
}

func TestRegularKeysSpreadEvenly(t *testing.T) {
	const keys = 30_000
	for name, hash := range map[string]func(n uint64) uint64{
		"numbers":      Word,
		"high numbers": func(n uint64) uint64 { return Word(n << 40) },
		"pairs":        func(n uint64) uint64 { return Combine(Lead(n/200), n%200) },
		"numbers and texts": func(n uint64) uint64 {
			return CombineText(Lead(n%200), string(binary.LittleEndian.AppendUint64(make([]byte, 8), n/200)))
		},
		"high numbers and texts": func(n uint64) uint64 {
			return CombineText(Lead(n%250<<56), string(append(make([]byte, 15), byte(n/250))))
		},
		"texts": func(n uint64) uint64 {
			return Text(string(binary.BigEndian.AppendUint64(make([]byte, n%9), n/9)))
		},
	} {
		table, wrong := New(), 0
		for n := range uint64(keys) {
			table.Add(hash(n), uint32(n))
		}
		for n := range uint64(keys) {
			if table.First(hash(n)) != uint32(n) || table.First(hash(keys+n)) != NoLink {
				wrong++
			}
		}
		if _, bytes := table.Size(); wrong > 5 || bytes > 10*keys {
			t.Errorf("%s: %d wrong links, and %d bytes", name, wrong, bytes)
		}
	}
}

func TestAnInsertCopiesOneShardAtMost(t *testing.T) {
	table := New()
	for n := range uint32(100_000) {
		hash := Word(uint64(n))
		before := table.shards[hash%shardCount].Load()
		table.Add(hash, n)
		if after := table.shards[hash%shardCount].Load(); after != before && len(after.buckets) > 4+int(n)/200 {
			t.Fatalf("insert %d made %d buckets", n, len(after.buckets))
		}
	}
}

func TestReadersFindWhatStaysWhileShardsGrowAndChainsChange(t *testing.T) {
	hash := func(n uint32) uint64 { return Word(uint64(n)) &^ 0x00003c00_0000003f } // one shard, with long chains
	table := New()
	var stable atomic.Uint32
	var done atomic.Bool
	var readers sync.WaitGroup
	for range 2 {
		readers.Go(func() {
			for !done.Load() {
				if n := stable.Load(); n > 0 {
					if link := 2 * rand.Uint32N(n); !table.has(entry{hash(link), link}) {
						t.Errorf("link %d is missing", link)
						return
					}
				}
			}
		})
	}
	for n := range uint32(20_000) {
		table.Add(hash(2*n+1), 2*n+1)
		table.Add(hash(2*n), 2*n)
		stable.Store(n + 1)
		if n >= 50 {
			table.Remove(hash(2*n-99), 2*n-99)
		}
	}
	done.Store(true)
	readers.Wait()
}
