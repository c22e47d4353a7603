package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/worktable/worktable/probes/internal/bare"
	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/internal/trial"
	"github.com/worktable/worktable/probes/peers/internal/engines"
)

var errMissing = errors.New("a row that was inserted is missing")

// A model is what a table of items should hold: the revision of each row, by row number.
// Engines that were stopped after different numbers of writes are each held against a model of their own.
type model struct {
	source    items.Source
	revisions []uint8
}

const deleted = math.MaxUint8

func (m *meter) newModel(rows int) model { return model{m.source, make([]uint8, rows)} }

func (m model) set(picks []int, revision uint8) {
	for _, n := range picks {
		m.revisions[n] = revision
	}
}

// check compares a table with the model: the digests of all its rows, a sample of whole rows through
// both unique indexes, and some groups. It also sees that both unique keys are enforced.
func (m model) check(table engines.Items, digests uint64) error {
	var (
		all    uint64
		groups [16]uint64
		kept   engines.Item
	)
	for n, revision := range m.revisions {
		if revision != deleted {
			digest := m.source.Digest(n, revision)
			all += digest
			if group := m.source.Numbers(n, revision).Group; group < uint64(len(groups)) {
				groups[group] += digest
			}
		}
	}
	if digests != all {
		return fmt.Errorf("the checksum of all rows is %#x, want %#x", digests, all)
	}
	for group, want := range groups {
		if got := table.Group(uint64(group)); got != want {
			return fmt.Errorf("the checksum of group %d is %#x, want %#x", group, got, want)
		}
	}
	for _, n := range items.Picks(0, 1000, len(m.revisions)) {
		row, want := m.source.Row(n, m.revisions[n]), engines.Item{}
		if m.revisions[n] != deleted {
			want, kept = row, row
		}
		byID, _ := table.Get(row.ID)
		byRef, _ := table.GetByRef(row.Ref)
		if byID != want || byRef != want {
			return fmt.Errorf("row %d is %+v by ID and %+v by Ref, want %+v", n, byID, byRef, want)
		}
	}
	sameID, sameRef := m.source.Row(len(m.revisions), 0), m.source.Row(len(m.revisions), 0)
	sameID.ID, sameRef.Ref = kept.ID, kept.Ref
	if table.Insert(sameID) == nil || table.Insert(sameRef) == nil {
		return errors.New("a duplicate key was accepted")
	}
	return nil
}

// timeGets times ops random reads by primary key and as many by unique string.
func (m *meter) timeGets(table engines.Items, ops int) error {
	idPicks, refPicks := items.Picks(1, ops, m.Rows), items.Picks(2, ops, m.Rows)
	ids, refs := m.source.IDs(idPicks), items.Refs(refPicks)
	byID, byRef := readEach(table.Get), readEach(table.GetByRef)
	// The engines that are fast enough for an indirect call to show have loops of their own.
	if loops, ok := table.(bare.Reads); ok {
		byID, byRef = loops.GetEach, loops.GetEachByRef
	}
	return cmp.Or(timeReads(m, getByID, ids, byID), timeReads(m, getByRef, refs, byRef), m.checkReads(getByID, idPicks), m.checkReads(getByRef, refPicks))
}

// checkReads needs no second engine to agree with. The rows must not have been updated yet.
func (m *meter) checkReads(name string, picks []int) error {
	var want uint64
	for _, n := range picks {
		want += m.source.Digest(n, 0)
	}
	if m.Checksums[name] != want {
		return fmt.Errorf("%s: the checksum of the rows is %#x, want %#x", name, m.Checksums[name], want)
	}
	return nil
}

func readEach[Key any](get func(Key) (engines.Item, bool)) func([]Key) uint64 {
	return func(keys []Key) (digests uint64) {
		for _, key := range keys {
			item, _ := get(key)
			digests += item.Digest()
		}
		return digests
	}
}

func timeReads[Key any](m *meter, name string, keys []Key, read func([]Key) uint64) error {
	var checksum uint64
	before, _ := trial.Allocated()
	err := m.timeAll(name, len(keys), func(_, _ int) error {
		checksum = read(keys)
		return nil
	})
	after, _ := trial.Allocated()
	// The meter's own few allocations round away.
	m.Metrics[name+allocations] = math.Round((after-before)/float64(len(keys))*100) / 100
	m.Checksums[name] = checksum
	return err
}
