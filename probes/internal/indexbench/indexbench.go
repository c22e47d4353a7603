// Package indexbench measures bare indexes that map keys to links, with no rows behind them.
package indexbench

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"

	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/internal/trial"
)

// The kinds of key.
const (
	Dense  = "dense"  // 64-bit numbers that count from 1
	Random = "random" // 64-bit numbers from the whole range
	Text   = "string" // 16 random hexadecimal digits
)

const scanLength = 100

// A Key comes in both forms, so that no index is charged for a conversion.
type Key struct {
	Number uint64 // unused for Text
	Bytes  string // a number is big-endian
}

// An Index maps keys to links. It may keep a key's bytes.
type Index interface {
	Insert(key Key, link uint32)
	Get(key Key) (link uint32, ok bool)
	Delete(key Key)
	Len() int
}

// An Ordered index can also add up the links of the first limit keys from a key on.
type Ordered interface {
	Scan(from Key, limit int) (sum uint64)
}

// A Backend makes an index for a kind of key, or nil if it cannot hold that kind.
type Backend struct {
	Name string
	New  func(kind string) Index
}

// Measure fills an index with size keys, reads it ops times, deletes a quarter and scans. It checks
// the look-ups and deletes itself. The checksum covers the scans, and is 0 for an index with no order.
func Measure(backend Backend, kind string, size, ops int) (metrics trial.Metrics, checksum uint64, err error) {
	empty := trial.Heap()
	index := backend.New(kind)
	if index == nil {
		return nil, 0, nil
	}
	metrics = trial.Metrics{"insert": Fill(index, kind, size)}
	metrics["bytes"] = (trial.Heap() - empty) / float64(size)

	picks := items.Picks(1, ops, size)
	keys, wrong := KeysOf(kind, picks), 0
	metrics["get"] = trial.PerOp(ops, func() {
		for i, key := range keys {
			if link, ok := index.Get(key); !ok || int(link) != picks[i] {
				wrong++
			}
		}
	})
	if wrong > 0 {
		return nil, 0, fmt.Errorf("%d of %d look-ups gave the wrong link", wrong, ops)
	}

	doomed := KeysOf(kind, items.Distinct(2, size/4+1, size))
	metrics["delete"] = trial.PerOp(len(doomed), func() {
		for _, key := range doomed {
			index.Delete(key)
		}
	})
	if got, want := index.Len(), size-len(doomed); got != want {
		return nil, 0, fmt.Errorf("%d keys are left after the deletes, want %d", got, want)
	}

	// Scans come last, since one makes a persistent tree copy its nodes at the next write.
	if ordered, ok := index.(Ordered); ok {
		starts := keys[:ops/scanLength+1]
		metrics["scan"] = trial.PerOp(len(starts), func() {
			for _, key := range starts {
				checksum += ordered.Scan(key, scanLength)
			}
		})
		if checksum == 0 { // which would pass for an index with no order, and be compared with no other
			return nil, 0, errors.New("the scans found nothing")
		}
	}
	return metrics, checksum, nil
}

// Fill inserts size keys, each with its number as its link, and returns the nanoseconds of one insert.
func Fill(index Index, kind string, size int) (nanos float64) {
	all := make([]int, size)
	for n := range all {
		all[n] = n
	}
	keys := KeysOf(kind, all)
	runtime.GC()
	return trial.PerOp(size, func() {
		for link, key := range keys {
			index.Insert(key, uint32(link))
		}
	})
}

// KeysOf returns the keys with the picked numbers.
func KeysOf(kind string, picks []int) []Key {
	keys := make([]Key, len(picks))
	if kind == Text {
		for i, ref := range items.Refs(picks) {
			keys[i].Bytes = ref
		}
		return keys
	}
	var text strings.Builder
	text.Grow(8 * len(picks))
	var bytes [8]byte
	for i, id := range (items.Source{Random: kind == Random}).IDs(picks) {
		binary.BigEndian.PutUint64(bytes[:], id)
		keys[i] = Key{id, items.Pack(&text, bytes[:])}
	}
	return keys
}

// Legend says how the figures were taken.
const Legend = `One goroutine; look-ups, scans and deletes are uniformly random. congee and arctic are safe for
concurrent use as measured; the B-tree and the map take no lock, and hold numbers as numbers. A scan gives links
and no keys.`

// Print writes the results of the named backends as a table.
func Print(w io.Writer, names []string, results trial.Results) {
	table := trial.NewTable("index", "insert", "get", "get, against the map", "scan of 100", "delete", "bytes a key")
	for _, name := range names {
		if of := results[name]; len(of) > 0 {
			table.Add(name, of["insert"].Format(trial.Nanos), of["get"].Format(trial.Nanos),
				trial.Times(trial.Ratio(of["get"], results[mapName]["get"])), of["scan"].Format(trial.Nanos),
				of["delete"].Format(trial.Nanos), trial.Number(of["bytes"].Median()))
		}
	}
	table.Print(w)
}
