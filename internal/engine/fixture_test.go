package engine

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/persist/index"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
)

// An item is the row of every table in these tests. It is encoded by hand, so they need no generated code.
type item struct {
	ID, Rev, Parent, Group, Note uint64
	Due                          time.Time
	Name                         string
	Tags                         []uint16
}

// The indexes of every table. Options add more.
const (
	byID = iota
	byName
	byGroup
	byTags
)

func newItem(id uint64) item { return item{ID: id, Name: fmt.Sprintf("n%07d", id)} }

func (it item) named(name string) item    { it.Name = name; return it }
func (it item) inGroup(group uint64) item { it.Group = group; return it }
func (it item) under(parent uint64) item  { it.Parent = parent; return it }
func (it item) noting(note uint64) item   { it.Note = note; return it }
func (it item) dueAt(due time.Time) item  { it.Due = due; return it }
func (it item) tagged(tags ...uint16) item {
	it.Tags = tags
	return it
}

func (it item) encode() string {
	le := binary.LittleEndian
	var row []byte
	for _, word := range []uint64{it.ID, it.Rev, it.Parent, it.Group, it.Note, uint64(it.Due.Unix())} {
		row = le.AppendUint64(row, word)
	}
	offset := int32(schema.UTCOffset)
	row = le.AppendUint32(le.AppendUint32(row, uint32(it.Due.Nanosecond())), uint32(offset))
	row = append(binary.AppendUvarint(row, uint64(len(it.Name))), it.Name...)
	row = binary.AppendUvarint(row, uint64(len(it.Tags)+1))
	for _, tag := range it.Tags {
		row = le.AppendUint16(row, tag)
	}
	return string(row)
}

func decode(encoded string) (it item) {
	le, row := binary.LittleEndian, []byte(encoded)
	for i, field := range []*uint64{&it.ID, &it.Rev, &it.Parent, &it.Group, &it.Note} {
		*field = le.Uint64(row[8*i:])
	}
	it.Due = time.Unix(int64(le.Uint64(row[40:])), int64(le.Uint32(row[48:]))).UTC()
	length, n := binary.Uvarint(row[56:])
	it.Name, row = string(row[56+n:][:length]), row[56+n+int(length):]
	_, n = binary.Uvarint(row)
	for row = row[n:]; len(row) > 0; row = row[2:] {
		it.Tags = append(it.Tags, le.Uint16(row))
	}
	return it
}

var itemCodec = &Codec{
	New:    func() any { return new(item) },
	Decode: func(encoded string, into any) { *into.(*item) = decode(encoded) },
}

type option func(*schema.Table)

func indexOn(field string) schema.Index {
	return schema.Index{Name: field, Fields: [][]string{{field}}, Backend: schema.Arctic}
}

func refersTo(table string, cascade bool) option {
	x := indexOn("Parent")
	x.Ref, x.Cascade = table, cascade
	return func(t *schema.Table) { t.Indexes = append(t.Indexes, x) }
}

func expiring(t *schema.Table) {
	x := indexOn("Due")
	x.Expire = true
	t.Indexes = append(t.Indexes, x)
}

func revised(t *schema.Table)     { t.Revision = []string{"Rev"} }
func withHistory(t *schema.Table) { t.Revision, t.History = []string{"Rev"}, time.Hour }
func automatic(t *schema.Table)   { t.Auto = true }
func persisted(t *schema.Table)   { t.Persist, t.Indexes[byID].Persist = true, true }

func planOf(name string, options ...option) *keyplan.Plan {
	row := &schema.Type{Kind: schema.Struct}
	for _, field := range []string{"ID", "Rev", "Parent", "Group", "Note"} {
		row.Fields = append(row.Fields, schema.Field{Name: field, Type: &schema.Type{Kind: schema.Uint64}})
	}
	row.Fields = append(row.Fields,
		schema.Field{Name: "Due", Type: &schema.Type{Kind: schema.Time}},
		schema.Field{Name: "Name", Type: &schema.Type{Kind: schema.String}},
		schema.Field{Name: "Tags", Type: &schema.Type{Kind: schema.Slice, Elem: &schema.Type{Kind: schema.Uint16}}})
	table := &schema.Table{Name: name, Version: 1, Row: row,
		Indexes: []schema.Index{indexOn("ID"), indexOn("Name"), indexOn("Group"), indexOn("Tags")}}
	table.Indexes[byID].Backend, table.Indexes[byID].Unique, table.Indexes[byName].Unique = schema.Congee, true, true
	for _, apply := range options {
		apply(table)
	}
	plan, err := keyplan.Compile(table)
	if err != nil {
		panic(err)
	}
	return plan
}

// newTestDB returns a database that is verified and closed when the test ends.
func newTestDB(t *testing.T, plans ...*keyplan.Plan) *DB {
	db := New(plans)
	for _, table := range db.tables {
		table.Codec = itemCodec
		table.startRevisions(0) // so that tests can name them
	}
	t.Cleanup(func() {
		if !t.Failed() { // a test that gave up may have left locks held
			must(t, errors.Join(db.Verify(context.Background()), db.Close()))
		}
	})
	return db
}

// newItems returns a database of one table.
func newItems(t *testing.T, options ...option) (*DB, items) {
	db := newTestDB(t, planOf("Item", options...))
	return db, itemsOf(db.Live(), 0)
}

// items is a Handle that takes and gives items.
type items struct{ *Handle }

func itemsOf(s Scope, table int) items { return items{new(s.Handle(table))} }

// openView returns one table of a view that is closed when the test ends.
func openView(t *testing.T, db *DB) items {
	view := db.View()
	t.Cleanup(view.CloseView)
	return itemsOf(view, 0)
}

// update is DB.Update for the first table.
func update(db *DB, fn func(tx items) error) error {
	return db.Update(func(s Scope) error { return fn(itemsOf(s, 0)) })
}

func word(value uint64) keyplan.Arg { return keyplan.Arg{Word: value} }

func (h items) write(mode Mode, rows ...item) error {
	for _, it := range rows {
		if _, err := h.Put(DraftOf(it.encode()), mode); err != nil {
			return err
		}
	}
	return nil
}

func (h items) upsert(rows ...item) error { return h.write(Upsert, rows...) }

// fill inserts the items from first to last.
func (h items) fill(first, last uint64) (err error) {
	for id := first; id <= last && err == nil; id++ {
		err = h.write(Insert, newItem(id))
	}
	return err
}

func (h items) insertAll(rows []item) error {
	return h.Transact(func(h Handle) error {
		return h.InsertAll(new(Scratch), len(rows), func(i int) (string, error) { return rows[i].encode(), nil }, func(int, uint64) {})
	})
}

func (h items) remove(id uint64) error {
	s := borrowScratch()
	defer s.giveBack()
	return h.Delete(s, []keyplan.Arg{word(id)})
}

func changing(change func(item) item) Changer {
	return func(basis string) (string, error) { return change(decode(basis)).encode(), nil }
}

func (h items) modify(id uint64, change func(item) item) error {
	return h.Modify(new(Scratch), []keyplan.Arg{word(id)}, changing(change))
}

// get returns the zero item if there is none, and so does getByName.
func (h items) get(id uint64) item { return decodeFound(h.GetInteger(byID, id)) }

func (h items) getByName(name string) item { return decodeFound(h.GetText(byName, name)) }

func decodeFound(row string, ok bool) item {
	if !ok {
		return item{}
	}
	return decode(row)
}

func (h items) where(index int, relation keyplan.Relation, value uint64) Query {
	q := h.By(index)
	q.Narrow(relation, word(value))
	return q
}

func descending(q Query) Query { q.Desc(); return q }

func idsOf(q Query) (ids []uint64) {
	for row := range q.Each {
		ids = append(ids, decode(row).ID)
	}
	return ids
}

func firstID(q Query) (id uint64) {
	if row, ok := q.First(); ok {
		id = decode(row).ID
	}
	return id
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: got error %v, want %v", what, got, want)
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func wantAtMost(t *testing.T, what string, got, limit int) {
	t.Helper()
	if got > limit {
		t.Errorf("%s: got %d, want at most %d", what, got, limit)
	}
}

func wantIDs(t *testing.T, what string, q Query, want ...uint64) {
	t.Helper()
	if got := idsOf(q); !slices.Equal(got, want) {
		t.Errorf("%s: got rows %v, want %v", what, got, want)
	}
}

var errRollBack = errors.New("rolled back by the test")

// paused has what to run next at each point. The sweeper reads it from goroutines of its own.
var paused [1 << 8]atomic.Pointer[func()]

func init() {
	onPause = func(at pausePoint) {
		if paused[at].Load() == nil {
			return
		}
		if fn := paused[at].Swap(nil); fn != nil {
			(*fn)()
		}
	}
}

// at runs fn the next time that the engine comes to a point, and fails the test if it never does.
func at(t *testing.T, point pausePoint, fn func()) {
	t.Helper()
	paused[point].Store(&fn)
	t.Cleanup(func() {
		if paused[point].Swap(nil) != nil {
			t.Errorf("pause point %d was never reached", point)
		}
	})
}

// A meter counts the work that is asked of an index.
type meter struct {
	index.Ordered
	gets, scanned int
}

func (h items) meter(number int) *meter {
	x := h.table.contents.Load().indexes[number]
	m := &meter{Ordered: x.ordered}
	x.use(m)
	return m
}

func (m *meter) Get(key string) (uint32, bool) {
	m.gets++
	return m.Ordered.Get(key)
}

func (m *meter) Scan(r artfork.Range, limit int, out *artfork.Batch) {
	m.Ordered.Scan(r, limit, out)
	m.scanned += len(out.Links)
}

// during returns how many entries fn scans.
func (m *meter) during(fn func()) int {
	before := m.scanned
	fn()
	return m.scanned - before
}

// allocatedBy returns how many bytes the process allocates while fn runs.
func allocatedBy(fn func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	fn()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}
