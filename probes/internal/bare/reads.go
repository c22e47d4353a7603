package bare

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/internal/trial"
)

// An answer performs the reads of one round, and returns a checksum.
type answer func(round int) uint64

type contender struct {
	name   string
	answer answer
}

// compare times the contenders in turns, and fails unless each gives the checksums that want does.
func (b *bench) compare(w work, rows int, keys string, ops int, want answer, contenders ...contender) error {
	if !b.wants(w) {
		return nil
	}
	wanted := make([]uint64, b.Rounds)
	for round := range wanted {
		if wanted[round] = want(round); wanted[round] == 0 {
			return fmt.Errorf("%s: the checksum is 0, which doing nothing gives too", w.title)
		}
	}
	var turns []trial.Contender
	for i, c := range contenders {
		round := 0
		turns = append(turns, trial.Contender{Name: c.name, Run: func() (trial.Metrics, error) {
			// Contenders that share a table start at different rounds, or one would warm the cache for the next.
			at := (round + i*b.Rounds/len(contenders)) % b.Rounds
			round++
			var checksum uint64
			nanos := b.timed(c.name, w, ops, func() { checksum = c.answer(at) })
			if checksum != wanted[at] {
				return nil, fmt.Errorf("%s: the checksum is %#x, and should be %#x", w.title, checksum, wanted[at])
			}
			return trial.Metrics{w.title: nanos}, nil
		}})
	}
	runtime.GC()
	results, err := trial.Run(b.Rounds, turns...)
	b.record(w, rows, keys, results)
	return err
}

// ofRound returns a round's share of the keys.
func ofRound[Key any](keys []Key, round, ops int) []Key { return keys[round*ops:][:ops] }

// filled returns a table of each engine, and the numbers of the rows that they hold.
func filled(engines []Engine, source items.Source, rows int, replace bool) (tables []Table, present []int, err error) {
	present = make([]int, rows)
	for n := range present {
		present[n] = n
	}
	var gone []int
	if replace {
		gone = items.Distinct(1, rows/10, rows)
		for i, n := range gone {
			present[n] = rows + i
		}
	}
	for _, engine := range engines {
		table, err := engine.NewTable()
		if err == nil {
			err = errors.Join(table.InsertEach(source.Rows(0, rows)), table.DeleteEach(source.IDs(gone)), table.InsertEach(source.Rows(rows, rows+len(gone))))
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", engine.Name, err)
		}
		tables = append(tables, table)
	}
	return tables, present, nil
}

// oneThereIn is how often a key among the absent ones is there after all, which shows that they were read.
const oneThereIn = 1000

// scansPerUpdate is too few for a small table to make a listing.
const scansPerUpdate = 20

func (b *bench) reads(rows int, keys string, more []Engine) error {
	source, engines := items.Source{Random: keys == random}, append([]Engine{Ours, ByHand}, more...)
	if keys == random { // the prototype has no short way for keys in sequence
		engines = append(engines, stripped(rows))
	}
	tables, present, err := filled(engines, source, rows, keys == replaced)
	if err != nil {
		return err
	}
	ours, maps := tables[0].(WorkTable), tables[1].(*Maps)

	// No round repeats another's keys, whose rows might still be in a cache. The strings are copies, as a
	// request's would be.
	points, scans := int(b.Ops), int(b.Ops)/20
	picks := items.Picks(2, b.Rounds*points, rows)
	missing := make([]int, len(picks))
	for i, pick := range picks {
		picks[i], missing[i] = present[pick], 2*rows+pick
		if i%points%oneThereIn == 0 {
			missing[i] = picks[i]
		}
	}
	ids, refs, absent := source.IDs(picks), items.Refs(picks), source.IDs(missing)
	digests := func(step int) answer {
		return func(round int) (sum uint64) {
			for i := 0; i < points; i += step {
				sum += source.Digest(ofRound(picks, round, points)[i], 0)
			}
			return sum
		}
	}
	prices := func(int) (sum uint64) {
		for _, n := range present {
			sum += source.Numbers(n, 0).Price
		}
		return sum
	}

	everyone := func(read func(t Table, round int) uint64) (all []contender) {
		for i, table := range tables {
			all = append(all, contender{engines[i].Name, func(round int) uint64 { return read(table, round) }})
		}
		return all
	}
	byID := func(name string, read func([]uint64) uint64) contender {
		return contender{name, func(round int) uint64 { return read(ofRound(ids, round, points)) }}
	}
	get := func(w work, contenders ...contender) error {
		return b.compare(w, rows, keys, points, digests(1), contenders...)
	}
	getters := everyone(func(t Table, round int) uint64 { return t.GetEach(ofRound(ids, round, points)) })
	scanners := everyone(func(t Table, round int) uint64 { return t.ScanEach(ofRound(ids, round, scans)) })
	// The updates change no value, so every engine still gives the same rows.
	rewritten := source.Revised(picks[:scans], 0)
	writingScanners := everyone(func(t Table, round int) (digests uint64) {
		for i, starts := 0, ofRound(ids, round, scans); i < scans; i += scansPerUpdate {
			if t.UpdateEach(rewritten[i:i+1]) != nil {
				return 0
			}
			digests += t.ScanEach(starts[i:min(i+scansPerUpdate, scans)])
		}
		return digests
	})
	return errors.Join(
		get(getByRef, everyone(func(t Table, round int) uint64 { return t.GetEachByRef(ofRound(refs, round, points)) })...),
		get(getByID, append(getters, byID(mapsByMethod, maps.CallGetEach))...),
		get(getChain, byID(Ours.Name, ours.GetChain), byID(ByHand.Name, maps.GetChain)),
		get(getInView, byID(Ours.Name, ours.GetEachInView), byID(plainGet, ours.GetEach)),
		get(getInTx, byID(Ours.Name, ours.GetEachInTransaction), byID(plainGet, ours.GetEach)),
		get(getMany, byID(Ours.Name, ours.GetMany), byID(ByHand.Name, maps.GetEach)),
		b.compare(getAbsent, rows, keys, points, digests(oneThereIn),
			everyone(func(t Table, round int) uint64 { return t.GetEach(ofRound(absent, round, points)) })...),
		b.compare(scan, rows, keys, scans, scanners[1].answer, scanners...),
		b.compare(sum, rows, keys, rows, prices,
			contender{Ours.Name, func(int) uint64 { return ours.SumPrices() }}, contender{ByHand.Name, func(int) uint64 { return maps.SumPrices() }}),
		b.compare(scanWritten, rows, keys, scans, scanners[1].answer, writingScanners...))
}
