package persist

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/persist/index"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fails checks that an error is of a kind and mentions some texts.
func fails(t testing.TB, err, kind error, texts ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got %v, want %v", err, kind)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Fatalf("%q does not mention %q", err, text)
		}
	}
}

// part is the row of the tests: a primary key, a unique and a non-unique index, and a payload.
type part struct {
	id, code, group uint64
	note            string
}

func (p part) encode() string {
	var b []byte
	for _, v := range []uint64{p.id, p.code, p.group} {
		b = binary.LittleEndian.AppendUint64(b, v)
	}
	return string(binary.AppendUvarint(b, uint64(len(p.note)))) + p.note
}

func partTable(name string, primary, secondary schema.Backend) *schema.Table {
	number := &schema.Type{Kind: schema.Uint64}
	return &schema.Table{
		Name: name, Version: 1, Persist: true, Auto: true,
		Row: &schema.Type{Kind: schema.Struct, Fields: []schema.Field{
			{Name: "ID", Type: number}, {Name: "Code", Type: number}, {Name: "Group", Type: number},
			{Name: "Note", Type: &schema.Type{Kind: schema.String}},
		}},
		Indexes: []schema.Index{
			{Name: "ID", Fields: [][]string{{"ID"}}, Backend: primary, Unique: true, Persist: true},
			{Name: "Code", Fields: [][]string{{"Code"}}, Backend: secondary, Unique: true, Persist: true},
			{Name: "Group", Fields: [][]string{{"Group"}}, Backend: secondary, Persist: true},
		},
	}
}

// gathered is a Loader that keeps what it gets.
type gathered struct {
	mu       sync.Mutex
	links    uint32
	auto     uint64
	rows     map[uint32]string
	indexes  map[int]map[string]uint32
	lastKey  map[int]string
	problems []string

	topologies map[int]string
}

func (g *gathered) Begin(links uint32, auto uint64) {
	g.links, g.auto, g.topologies = links, auto, map[int]string{}
	g.rows, g.indexes, g.lastKey = map[uint32]string{}, map[int]map[string]uint32{}, map[int]string{}
}

func (g *gathered) Row(link uint32, row string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if _, twice := g.rows[link]; twice || link >= g.links {
		g.problems = append(g.problems, fmt.Sprintf("link %d of %d comes twice or is out of range", link, g.links))
	}
	g.rows[link] = strings.Clone(row)
}

func (g *gathered) Loaded([]uint32) {}

func (g *gathered) Index(number int, entries index.Map) {
	if t, ok := entries.(index.Tree); ok {
		var topology strings.Builder
		if err := t.Export(&topology); err != nil {
			panic(err)
		}
		g.mu.Lock()
		g.topologies[number] = topology.String()
		g.mu.Unlock()
	}
	var all artfork.Batch
	entries.(index.Ordered).Scan(artfork.Range{}, entries.Len(), &all)
	for i, link := range all.Links {
		g.entry(number, string(all.Key(i)), link)
	}
}

func (g *gathered) entry(index int, key string, link uint32) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.indexes[index] == nil {
		g.indexes[index] = map[string]uint32{}
	} else if key <= g.lastKey[index] {
		g.problems = append(g.problems, fmt.Sprintf("index %d is out of order at %q", index, key))
	}
	key = strings.Clone(key)
	g.indexes[index][key], g.lastKey[index] = link, key
}

// A rig drives a store with one table of parts, beside a model of that table.
type rig struct {
	*Store
	t      testing.TB
	sim    *simfs.FS
	path   string
	opts   Options
	plan   *keyplan.Plan
	random *rand.Rand
	model  map[uint32]part
	serial uint64    // the greatest key given
	loaded *gathered // by the last open
}

// newRig uses a simulated file system, tiny pages and segments, and no background work.
func newRig(t testing.TB, description *schema.Table) *rig {
	plan, err := keyplan.Compile(description)
	ok(t, err)
	r := &rig{t: t, path: filepath.FromSlash("/store"), plan: plan, random: rand.New(rand.NewPCG(1, 2)), model: map[uint32]part{}}
	r.opts.Tuning = Tuning{Manual: true, KeepLog: true, PageRows: 8, SegmentBytes: 4 << 10}
	r.use(simfs.New(1))
	t.Cleanup(func() {
		if r.Store != nil {
			_ = r.Close() // tests that care have closed it
		}
	})
	return r
}

func partRig(t testing.TB) *rig {
	description := partTable("Part", schema.Congee, schema.Arctic)
	description.Indexes[2].Backend = schema.BTree
	return newRig(t, description)
}

func (r *rig) use(sim *simfs.FS) { r.sim, r.opts.FS = sim, sim }

// tryOpen opens the store and compares it with the model. Only an error of Open is returned.
func (r *rig) tryOpen() error {
	r.t.Helper()
	got := new(gathered)
	s, err := Open(r.t.Context(), r.path, []Table{{Plan: r.plan, Loader: got}}, r.opts)
	if err == nil {
		r.Store, r.loaded = s, got
		r.compare(got)
	}
	return err
}

func (r *rig) compare(got *gathered) {
	r.t.Helper()
	rows := map[uint32]string{}
	for link, p := range r.model {
		rows[link] = p.encode()
	}
	if len(got.problems) > 0 || !maps.Equal(got.rows, rows) || got.auto != r.serial {
		r.t.Fatalf("loaded %d rows and counter %d, want other rows (%d) or counter %d; %v", len(got.rows), got.auto, len(rows), r.serial, got.problems)
	}
	var entries keyplan.Entries
	for i, x := range r.plan.Indexes {
		want := map[string]uint32{}
		for link, row := range rows {
			ok(r.t, x.Entries(&entries, row))
			for k := 0; x.Persist && k < entries.Len(); k++ {
				want[strings.Clone(entries.At(k))] = link
			}
		}
		if !maps.Equal(got.indexes[i], want) {
			r.t.Fatalf("index %s has %d entries that are not the %d of the rows", x.Name, len(got.indexes[i]), len(want))
		}
	}
}

func (r *rig) open() *rig {
	r.t.Helper()
	ok(r.t, r.tryOpen())
	return r
}

func (r *rig) close() {
	r.t.Helper()
	ok(r.t, r.Close())
	if n := r.sim.OpenFiles(); n > 0 {
		r.t.Fatalf("%d files are still open", n)
	}
}

// reopen verifies, closes and opens the store.
func (r *rig) reopen() {
	r.t.Helper()
	ok(r.t, r.Verify(r.t.Context()))
	r.close()
	r.open()
}

func (r *rig) checkpoint() {
	r.t.Helper()
	ok(r.t, r.Checkpoint(r.t.Context()))
}

// commit logs the model's state of some links as one commit.
func (r *rig) commit(links ...uint32) error {
	records := make([]wal.Record, len(links))
	for i, link := range links {
		records[i] = wal.Record{Op: wal.Remove, Table: r.TableID(0), Link: link}
		if p, live := r.model[link]; live {
			records[i].Op, records[i].Row = wal.Set, p.encode()
		}
	}
	id, err := r.Log().AppendBatch(records)
	if err != nil {
		return err
	}
	return r.Log().Settle(id)
}

func (r *rig) note() string { return fmt.Sprintf("%016x%016x", r.random.Uint64(), r.random.Uint64()) }

// put gives each link a row with a new note: its own row, or else one with new keys.
func (r *rig) put(links ...uint32) {
	r.t.Helper()
	for _, link := range links {
		p, live := r.model[link]
		if !live {
			r.serial++
			p = part{id: r.serial, code: r.serial * 0x9e3779b97f4a7c15, group: r.random.Uint64N(20)}
		}
		p.note = r.note()
		r.model[link] = p
	}
	ok(r.t, r.commit(links...))
}

func (r *rig) remove(links ...uint32) {
	r.t.Helper()
	for _, link := range links {
		delete(r.model, link)
	}
	ok(r.t, r.commit(links...))
}

// churn makes random commits of every kind on links below span.
func (r *rig) churn(commits int, span uint32) {
	r.t.Helper()
	for range commits {
		a, b := r.random.Uint32N(span), r.random.Uint32N(span)
		first, hasFirst := r.model[a]
		second, hasSecond := r.model[b]
		switch choice := r.random.IntN(4); {
		case choice == 0 && hasFirst:
			r.remove(a)
		case choice == 1 && hasFirst && hasSecond && a != b:
			first.code, second.code, first.group = second.code, first.code, r.random.Uint64N(20)
			r.model[a], r.model[b] = first, second
			ok(r.t, r.commit(a, b))
		default:
			r.put(a)
		}
	}
}

// fragment leaves many segments in which a fifth of the pages are dead.
func (r *rig) fragment() {
	r.t.Helper()
	r.put(every(1, 2000)...)
	r.checkpoint()
	r.put(every(40, 2000)...)
	r.checkpoint()
}

// every returns the multiples of step below end.
func every(step, end uint32) (links []uint32) {
	for link := uint32(0); link < end; link += step {
		links = append(links, link)
	}
	return links
}

// contents returns the files in the rig's directory.
func (r *rig) contents() map[string]string {
	r.t.Helper()
	names, err := r.opts.FS.List(r.path)
	ok(r.t, err)
	files := map[string]string{}
	for _, name := range names {
		data, err := vfs.ReadFile(r.opts.FS, filepath.Join(r.path, name))
		ok(r.t, err)
		files[name] = string(data)
	}
	return files
}

func (r *rig) names() []string { return slices.Sorted(maps.Keys(r.contents())) }

func (r *rig) diskBytes() (n int64) {
	for _, data := range r.contents() {
		n += int64(len(data))
	}
	return n
}

func (r *rig) write(name, data string) {
	r.t.Helper()
	_, err := vfs.MkdirAll(r.opts.FS, r.path)
	ok(r.t, err)
	ok(r.t, vfs.WriteFile(r.opts.FS, filepath.Join(r.path, name), []byte(data)))
}

// unchanged checks that the directory is as it was.
func (r *rig) unchanged(before map[string]string) {
	r.t.Helper()
	if now := r.contents(); !maps.Equal(now, before) {
		r.t.Fatalf("the files have changed: %v, were %v", slices.Sorted(maps.Keys(now)), slices.Sorted(maps.Keys(before)))
	}
}

// refused checks that Open gives ErrCorrupt with some texts, and changes nothing.
func (r *rig) refused(texts ...string) {
	r.t.Helper()
	before := r.contents()
	fails(r.t, r.tryOpen(), errs.ErrCorrupt, texts...)
	r.unchanged(before)
}

func flipped(data string, at int) string {
	b := []byte(data)
	b[at] ^= 1 << (at % 8)
	return string(b)
}
