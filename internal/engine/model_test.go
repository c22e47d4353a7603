package engine

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

var modelSeeds = flag.Int("seeds", 12, "how many seeds TestModel runs")

// The model's tables. Deleting an owner deletes its documents, unless a pin holds one of them.
const (
	owners = iota
	documents
	pins
	loose // refers to nothing, so its deletes are single-row writes
	modelTables
)

// A modelState is what the database should hold. Its maps are copied before they are changed.
type modelState struct {
	tables   [modelTables]map[uint64]item
	revision uint64 // of documents
}

func (s *modelState) put(table int, it item) {
	if table == documents {
		it.Rev = s.revision + 1
	}
	s.tables[table][it.ID] = it
}

func (s *modelState) remove(table int, id uint64) {
	delete(s.tables[table], id)
	for _, it := range s.tables[documents] {
		if table == owners && it.Parent == id {
			delete(s.tables[documents], it.ID)
		}
	}
}

func (s modelState) clone() modelState {
	for i, table := range s.tables {
		s.tables[i] = maps.Clone(table)
	}
	return s
}

func (s modelState) duplicate(table int) error {
	names := map[string]bool{}
	for _, it := range s.tables[table] {
		if names[it.Name] {
			return errs.ErrDuplicate
		}
		names[it.Name] = true
	}
	return nil
}

func (s modelState) orphan() error {
	for _, table := range []int{documents, pins} {
		for _, it := range s.tables[table] {
			if _, ok := s.tables[table-1][it.Parent]; !ok && it.Parent != 0 {
				return errs.ErrReference
			}
		}
	}
	return nil
}

// committedAfter returns the state with the revision that a commit from before to it takes.
func (s modelState) committedAfter(before modelState) modelState {
	same := func(a, b item) bool { return a.Rev == b.Rev }
	if !maps.EqualFunc(s.tables[documents], before.tables[documents], same) {
		s.revision++
	}
	return s
}

type model struct {
	t       *testing.T
	rng     *rand.Rand
	keys    uint64
	db      *DB
	state   modelState
	earlier []modelState
	open    []func(finish bool) // views and loops that were begun on earlier states
	follow  []func()            // each checks a waiter or a watcher
}

func (m *model) randomItem() item {
	n := m.rng.Uint64N
	it := item{ID: 1 + n(m.keys), Group: n(5), Note: n(100), Name: strconv.FormatUint(n(2*m.keys), 4)[1:]}
	if m.keys > 50 {
		it.Name = strconv.FormatUint(n(100*m.keys), 4)
	}
	if n(2) == 0 {
		it.Parent = 1 + n(m.keys)
	}
	for range []int{0, 1, 2, 3, 3, 30}[n(6)] {
		it.Tags = append(it.Tags, uint16(n(40)))
	}
	return it
}

func (m *model) randomQuery(table int) modelQuery {
	for {
		query := randomQuery(m.rng, table, m.randomItem)
		hasOrder := m.db.tables[table].plan.Indexes[query.index].Backend != schema.Hash
		if hasOrder || query.in != nil || len(query.steps) == 1 && query.steps[0].relation == keyplan.Eq {
			return query
		}
	}
}

func (m *model) same(what string, query modelQuery, got, want []string) {
	m.t.Helper()
	if !slices.Equal(got, want) {
		m.t.Fatalf("%s of %v:\n got %q\nwant %q", what, query, got, want)
	}
}

func (m *model) checkPoints(scope Scope, state modelState, table int) {
	h := itemsOf(scope, table)
	for range 4 {
		probe, named := m.randomItem(), item{}
		for _, it := range state.tables[table] {
			if it.Name == probe.Name {
				named = it
			}
		}
		wantEqual(m.t, "Get", h.get(probe.ID).encode(), state.tables[table][probe.ID].encode())
		wantEqual(m.t, "Get by name", h.getByName(probe.Name).encode(), named.encode())
	}
}

// check compares one random query, read in every way.
func (m *model) check(scope Scope, state modelState, table int) {
	m.checkPoints(scope, state, table)
	query := m.randomQuery(table)
	q, want := query.on(scope), query.rows(state)
	m.same("rows", query, slices.Collect(q.Each), want)
	wantEqual(m.t, "Count", q.Count(), len(want))

	cut, offset, limit := q, m.rng.IntN(3), m.rng.IntN(4)
	cut.Offset(offset)
	cut.Limit(limit)
	m.same("a few rows", query, slices.Collect(cut.Each), want[min(offset, len(want)):min(offset+limit, len(want))])

	var paged []string
	for token, more := "", true; more && len(paged) <= len(want); more = token != "" {
		rows, next, err := q.Page(token, 1+m.rng.IntN(1+len(want)))
		must(m.t, err)
		paged, token = append(paged, rows...), next
	}
	m.same("pages", query, paged, want)

	if query.canCount() {
		var lines []string
		for value, rows := range q.Counts {
			lines = append(lines, countLine(value, rows))
		}
		m.same("Counts", query, lines, query.counts(state))
	}
}

// randomWrite returns a write, the state that it leads to, and why it must be refused if so.
func (m *model) randomWrite(state modelState, table int) (write func(Scope) error, next modelState, refusal error) {
	next = state.clone()
	it, query := m.randomItem(), m.randomQuery(table)
	old, exists := state.tables[table][it.ID]
	if !exists {
		refusal = errs.ErrNotFound
	}
	switch kind := m.rng.IntN(20); {
	case kind < 3:
		write = func(s Scope) error { return itemsOf(s, table).remove(it.ID) }
		next.remove(table, it.ID)
	case kind < 6: // one that moves no key
		write = func(s Scope) error {
			return itemsOf(s, table).modify(it.ID, func(was item) item { return was.noting(it.Note) })
		}
		if exists {
			next.put(table, old.noting(it.Note))
		}
	case kind < 7:
		write, refusal = func(s Scope) error { _, err := query.on(s).Delete(); return err }, nil
		for _, row := range query.rows(state) {
			next.remove(table, decode(row).ID)
		}
	case kind < 10: // each row takes the next one's name, and sometimes the last takes a random one
		rows, names := query.rows(state), map[uint64]string{}
		for i, row := range rows {
			names[decode(row).ID] = decode(rows[(i+1)%len(rows)]).Name
		}
		if len(rows) > 0 && kind == 9 {
			names[decode(rows[len(rows)-1]).ID] = it.Name
		}
		change := func(was item) item { return was.named(names[was.ID]).inGroup((was.Group + it.Group) % 5) }
		write, refusal = func(s Scope) error { _, err := query.on(s).Modify(changing(change)); return err }, nil
		for _, row := range rows {
			next.put(table, change(decode(row)))
		}
	case kind < 12:
		var batch []item
		for id := uint64(1); id <= m.keys; id++ {
			if _, taken := state.tables[table][id]; !taken && m.rng.IntN(3) == 0 {
				fresh := m.randomItem().under(0)
				fresh.ID = id
				batch = append(batch, fresh)
				next.put(table, fresh)
			}
		}
		write, refusal = func(s Scope) error { return itemsOf(s, table).insertAll(batch) }, nil
	default:
		mode := []Mode{Insert, Upsert, Upsert, Update}[kind%4]
		write = func(s Scope) error { return itemsOf(s, table).write(mode, it) }
		next.put(table, it)
		if mode != Update {
			refusal = nil
		}
		if mode == Insert && exists {
			refusal = errs.ErrDuplicate
		}
	}
	return write, next, errors.Join(refusal, next.duplicate(table))
}

// settle checks a write's outcome, and reports whether it went ahead. If it has several faults, any will do.
func (m *model) settle(got, refusal error) bool {
	m.t.Helper()
	for _, kind := range []error{errs.ErrNotFound, errs.ErrDuplicate, errs.ErrReference, errRollBack, context.Canceled} {
		if errors.Is(got, kind) && errors.Is(refusal, kind) {
			return false
		}
	}
	if got != nil || refusal != nil {
		m.t.Fatalf("got error %v, want %v", got, refusal)
	}
	return true
}

// readDuringCommit has the next commit, if there is one, looked at from outside at each of its steps.
func (m *model) readDuringCommit(next *modelState, table int) (stop func()) {
	live := m.db.Live()
	steps := map[pausePoint]func(){
		beforePublication:  func() { m.check(live, m.state, table) },
		afterAnnouncement:  func() { m.checkPoints(live, m.state, table) },
		afterCommitInstant: func() { m.checkPoints(live, *next, table) },
		afterPublication:   func() { m.check(live, *next, table) },
	}
	for point, step := range steps {
		paused[point].Store(&step)
	}
	return func() {
		for point := range steps {
			paused[point].Store(nil)
		}
	}
}

func (m *model) writeAlone(table int) {
	write, next, refusal := m.randomWrite(m.state, table)
	defer m.readDuringCommit(&next, table)()
	if m.settle(write(m.db.Live()), errors.Join(refusal, next.orphan())) {
		m.state = next.committedAfter(m.state)
	}
}

func (m *model) transact(table int) {
	var refusal error
	next, stop := m.state, func() {}
	ctx, cancel := context.WithCancel(m.t.Context())
	defer cancel()
	err := m.db.Transact(ctx, nil, func(tx Scope) error {
		var loops []func(bool)
		for range m.rng.IntN(12) {
			if m.rng.IntN(4) == 0 {
				table = m.rng.IntN(modelTables)
			}
			write, after, refused := m.randomWrite(next, table)
			if m.settle(write(tx), refused) {
				next = after
			}
			m.check(tx, next, table)
			switch m.rng.IntN(6) {
			case 0:
				loops = append(loops, m.beginLoop(tx, next, table))
			case 1:
				m.check(m.db.Live(), m.state, table)
			}
			for _, loop := range loops {
				loop(false)
			}
		}
		if m.rng.IntN(5) == 0 {
			cancel()
			tx.tx.cancel()
			beside(func() { m.writeAlone(table) })
			m.check(tx, next, table)
			m.check(tx, next, m.rng.IntN(modelTables))
			refusal = context.Canceled
		}
		for _, loop := range loops {
			loop(true)
		}
		if refusal != nil {
			return nil
		}
		stop, refusal = m.readDuringCommit(&next, table), next.orphan()
		if m.rng.IntN(5) == 0 {
			refusal = errRollBack
			return refusal
		}
		return nil
	})
	stop()
	if m.settle(err, refusal) {
		m.state = next.committedAfter(m.state)
	}
}

// beginLoop starts a loop in batches of one, and returns a function that takes it a row further or to its end.
func (m *model) beginLoop(scope Scope, state modelState, table int) func(finish bool) {
	query := m.randomQuery(table)
	query.oddOnly = false
	q := query.on(scope)
	c := q.handle.Open(new(q.span()), q.desc, 1)
	var got []string
	return func(finish bool) {
		if !finish {
			c.size = 1
			got = append(got, c.Next()...)
			return
		}
		defer c.Close()
		m.same("a loop beside writes", query, append(got, c.collect()...), query.rows(state))
	}
}

func (m *model) beginView() func(finish bool) {
	view, state := m.db.View(), m.state
	return func(finish bool) {
		m.check(view, state, m.rng.IntN(modelTables))
		wantEqual(m.t, "a view's revision", itemsOf(view, documents).Revision(), state.revision)
		if finish {
			if m.rng.IntN(3) == 0 {
				m.open = append(m.open, m.beginFork(view, state))
			}
			view.CloseView()
		}
	}
}

// beginPast returns a function that reads the documents as they were after an earlier commit.
func (m *model) beginPast() func(finish bool) {
	state := m.earlier[m.rng.IntN(len(m.earlier))]
	past, err := itemsOf(m.db.Live(), documents).ViewAt(m.t.Context(), state.revision)
	must(m.t, err)
	return func(finish bool) {
		m.check(past, state, documents)
		wantEqual(m.t, "rows of the past", itemsOf(past, documents).Len(), len(state.tables[documents]))
		if !finish {
			return
		}
		fork, state := past.Fork(), state.clone()
		defer fork.Rollback()
		past.CloseView()
		for range 6 {
			next, it := state.clone(), m.randomItem()
			next.put(documents, it)
			if m.settle(itemsOf(fork, documents).upsert(it), next.duplicate(documents)) {
				state = next
			}
			m.check(fork, state, documents)
		}
	}
}

// beginFork returns a function that writes and reads in a fork of the scope, which shows the state.
func (m *model) beginFork(of Scope, state modelState) func(finish bool) {
	fork, table := of.Fork(), m.rng.IntN(modelTables)
	var loops []func(bool)
	return func(finish bool) {
		for range m.rng.IntN(8) {
			if m.rng.IntN(4) == 0 {
				table = m.rng.IntN(modelTables)
			}
			write, after, refused := m.randomWrite(state, table)
			if m.settle(write(fork), refused) {
				state = after
			}
			m.check(fork, state, table)
			if m.rng.IntN(8) == 0 {
				loops = append(loops, m.beginLoop(fork, state, table))
			}
			for _, loop := range loops {
				loop(false)
			}
		}
		wantEqual(m.t, "a fork's rows", itemsOf(fork, table).Len(), len(state.tables[table]))
		if finish {
			for _, loop := range loops {
				loop(true)
			}
			fork.Rollback()
		}
	}
}

// beginWaiter starts an Await that never ends. What it last read must always be what it would read now.
func (m *model) beginWaiter(ctx context.Context) {
	query, limit := m.randomQuery(m.rng.IntN(modelTables)), []int{1, 3, Unlimited}[m.rng.IntN(3)]
	var seen atomic.Pointer[[]string] // a timer may start a run, and nothing orders that after the last check
	go func() {
		wantError(m.t, "Await", m.db.Await(ctx, func(s Scope) (bool, error) {
			q := query.on(s)
			q.Limit(limit)
			seen.Store(new(slices.Collect(q.Each)))
			return false, nil
		}), context.Canceled)
	}()
	m.follow = append(m.follow, func() {
		want := query.rows(m.state)
		m.same("Await", query, *seen.Load(), want[:min(limit, len(want))])
	})
}

// beginWatcher keeps a copy of a query's rows. That of documents is built from the table's whole history.
func (m *model) beginWatcher(ctx context.Context) {
	query, rows := m.randomQuery(m.rng.IntN(modelTables)), map[uint64]string{}
	apply := func(c Change) bool {
		if c.Kind != Synced {
			id := decode(max(c.Old, c.New)).ID
			wantEqual(m.t, "a change's old row", c.Old, rows[id])
			rows[id] = c.New
		}
		return true
	}
	go func() {
		if q := query.on(m.db.Live()); query.table == documents {
			wantError(m.t, "WatchFrom", q.WatchFrom(ctx, 0, apply), context.Canceled)
		} else {
			wantError(m.t, "Watch", q.Watch(ctx, false, apply), context.Canceled)
		}
	}()
	sorted := func(rows iter.Seq[string]) []string {
		return slices.DeleteFunc(slices.Sorted(rows), func(row string) bool { return row == "" })
	}
	m.follow = append(m.follow, func() {
		m.same("Watch", query, sorted(maps.Values(rows)), sorted(slices.Values(query.rows(m.state))))
	})
}

func (m *model) step(ctx context.Context) {
	m.earlier = append(m.earlier, m.state)
	switch table, kind := m.rng.IntN(modelTables), m.rng.IntN(43); {
	case kind < 20:
		m.writeAlone(table)
	case kind < 26:
		m.transact(table)
	case kind < 29:
		m.open = append(m.open, m.beginView())
	case kind < 32:
		m.open = append(m.open, m.beginLoop(m.db.Live(), m.state, table))
	case kind < 37 && len(m.open) > 0:
		i := m.rng.IntN(len(m.open))
		m.open[i](true)
		m.open = slices.Delete(m.open, i, i+1)
	case kind == 37:
		must(m.t, repackNow(m.db, table))
	case kind == 42:
		m.open = append(m.open, m.beginPast())
	case kind >= 40:
		m.open = append(m.open, m.beginFork(m.db.Live(), m.state))
	case kind == 38:
		m.beginWaiter(ctx)
	default:
		m.beginWatcher(ctx)
	}
	if len(m.open) > 0 {
		m.open[m.rng.IntN(len(m.open))](false)
	}
	time.Sleep(10 * busyPause)
	synctest.Wait()
	for _, check := range m.follow {
		check()
	}
}

// TestModel runs random calls against plain maps. The tables are small for some seeds, so that keys
// collide, and for others larger than a batch.
func TestModel(t *testing.T) {
	for seed := range uint64(*modelSeeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				backend := func(table *schema.Table) {
					for i := range table.Indexes {
						if seed%4 == 1 {
							table.Indexes[i].Backend = schema.BTree
						}
					}
					if seed%2 == 0 {
						table.Indexes[byName].Backend = schema.Hash
					}
				}
				m := &model{t: t, rng: rand.New(rand.NewPCG(seed, 1)), keys: []uint64{6, 20, 150}[seed%3]}
				m.db = newTestDB(t, planOf("Owner"), planOf("Document", refersTo("Owner", true), withHistory),
					planOf("Pin", refersTo("Document", false)), planOf("Loose", backend))
				for i := range m.state.tables {
					m.state.tables[i] = map[uint64]item{}
				}
				for i := 0; i < 200 && !t.Failed(); i++ {
					m.step(t.Context())
				}
				for i := 0; i < len(m.open); i++ { // a view may leave a fork behind
					m.open[i](true)
				}
				for _, table := range m.db.tables {
					wantEqual(t, "versions kept for no reader", table.Stats().Retained, 0)
				}
			})
		})
	}
}
