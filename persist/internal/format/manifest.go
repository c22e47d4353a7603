package format

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/worktable/worktable/persist/history"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
)

// A Manifest names every file of a checkpoint. Once published it is immutable, and so are its
// tables: change clones. A field that is absent means what the formats without it meant.
type Manifest struct {
	Format      int               `json:"-"` // as it is on disk
	Lineage     Lineage           `json:"lineage,omitzero"`
	LogSalt     uint32            `json:"logSalt,omitzero"` // of the first file of the log's tail
	Store       string            `json:"store"`            // random; a restored store gets a new one
	Origin      Origin            `json:"origin,omitzero"`  // what this store was restored from
	Log         wal.Position      `json:"log"`              // where the log's tail starts
	NextFile    uint64            `json:"nextFile"`
	NextTable   uint32            `json:"nextTable"`
	Generations map[string]uint64 `json:"watermarks,omitempty"` // the last generation that each table name had
	Tables      []*Table          `json:"tables"`
	// Ahead, unless it is 0, says that the tables have some of what the log did up to this event. They
	// make sense only with at least that much of the log applied.
	Ahead uint64 `json:"ahead,omitzero"`
	// Once has the names of the functions of wt.Once that have run. It is shared with clones.
	Once []string `json:"once,omitempty"`
	// Home tells the directory in which the manifest was written from any copy of it. Copied says that the
	// store has been opened in such a copy, so the original may have had commits and tables that it lacks.
	Home   string `json:"home,omitempty"`
	Copied bool   `json:"copied,omitempty"`
}

// Origin is a point in the history of another store.
type Origin struct {
	Store string `json:"store"`
	Event uint64 `json:"event"`
}

// Table is one generation of a stored table. No file is shared between tables.
type Table struct {
	Past

	ID         uint32        `json:"id"` // as the log's records have it; never given twice
	Generation uint64        `json:"generation"`
	Schema     *schema.Table `json:"schema"`
	Plan       *keyplan.Plan `json:"-"`                 // of Schema
	Unicode    string        `json:"unicode"`           // the version behind the keys of fold indexes
	Renamed    [][2]string   `json:"renamed,omitempty"` // the renames, from and to, that count as done
	Auto       uint64        `json:"auto"`
	Rows       int64         `json:"rows"`
	Links      uint32        `json:"links"`              // every link is below this
	Directory  Directory     `json:"directory,omitzero"` // zero if there are no rows
	Segments   []Segment     `json:"segments,omitempty"` // oldest first; only the last grows
	Indexes    []Index       `json:"indexes"`            // one for each of Schema.Indexes
	// Partial says that a checkpoint has reached only some of the links. The rows are then no state
	// that the table ever had, and may share a unique key, until the log is applied to them.
	Partial bool `json:"partial,omitempty"`
}

// Index is the checkpoint of an index: a base, and what has changed since. It has no files if the
// index is empty or not checkpointed.
type Index struct {
	Files   []File `json:"files,omitempty"`   // the base: one topology, or sorted runs from the oldest on
	Changes []File `json:"changes,omitempty"` // their order does not matter
	// Stale says that the files cannot be used, as after a new Unicode version, or were given up for
	// their space. Loading then builds the index from the rows, and so does the next checkpoint.
	Stale bool `json:"stale,omitempty"`
}

// Entries returns how many entries the base has, and how many the changes have.
func (x Index) Entries() (base, changes int64) {
	for _, f := range x.Files {
		base += f.Entries
	}
	for _, f := range x.Changes {
		changes += f.Entries
	}
	return base, changes
}

// Bytes returns the size of the index's files.
func (x Index) Bytes() (n int64) {
	for _, f := range slices.Concat(x.Files, x.Changes) {
		n += f.Size
	}
	return n
}

// File is an immutable stream.
type File struct {
	Number   uint64 `json:"number"`
	Size     int64  `json:"size"`
	Checksum uint32 `json:"checksum"`
	Entries  int64  `json:"entries"` // pages or keys
}

// Segment is a file of pages. Its first Size bytes never change; any more are leftovers.
type Segment struct {
	Number uint64 `json:"number"`
	Size   int64  `json:"size"`
	Live   int64  `json:"live"` // bytes of the pages that the directory points at
}

// Dead returns the bytes that compaction can free.
func (s Segment) Dead() int64 { return s.Size - segmentHeaderSize - s.Live }

// Clone returns a copy that shares only the tables themselves.
func (m *Manifest) Clone() *Manifest {
	c := *m
	c.Tables, c.Generations = slices.Clone(m.Tables), maps.Clone(m.Generations)
	return &c
}

// Table returns the table with a name, or nil.
func (m *Manifest) Table(name string) *Table {
	for _, t := range m.Tables {
		if t.Schema.Name == name {
			return t
		}
	}
	return nil
}

// Find returns the table with a name, or an error that lists those there are.
func (m *Manifest) Find(name string) (*Table, error) {
	if t := m.Table(name); t != nil {
		return t, nil
	}
	names := []string{"none"}
	for i, t := range m.Tables {
		names = append(names[:i], t.Schema.Name)
	}
	return nil, fmt.Errorf("stored table %q %w; the store has %s", name, errs.ErrNotFound, strings.Join(names, ", "))
}

// Put replaces the table that has t's ID, or adds t.
func (m *Manifest) Put(t *Table) {
	if i := slices.IndexFunc(m.Tables, func(old *Table) bool { return old.ID == t.ID }); i >= 0 {
		m.Tables[i] = t
	} else {
		m.Tables = append(m.Tables, t)
	}
}

// NextGeneration counts one more generation of a table name, and returns it. Generations are for
// people to read: it is IDs and file numbers that keep tables apart.
func (m *Manifest) NextGeneration(name string) uint64 {
	if m.Generations == nil {
		m.Generations = map[string]uint64{}
	}
	m.Generations[name]++
	return m.Generations[name]
}

// AddTable adds an empty table, with a new ID and the next generation of its name.
func (m *Manifest) AddTable(plan *keyplan.Plan) (*Table, error) {
	if m.NextTable == math.MaxUint32 {
		return nil, fmt.Errorf("table %s: %w: the store has used up its table IDs", plan.Table.Name, errs.ErrTooLarge)
	}
	reused := m.MayHaveHad(plan.Table.Name)
	t := NewTable(m.NextTable, m.NextGeneration(plan.Table.Name), plan)
	if reused {
		t.Floor = history.NewFloor()
		t.DropHistory()
	} else if plan.Table.History > 0 {
		t.Since = 1 // at any earlier time it was empty
	}
	m.NextTable++
	m.Tables = append(m.Tables, t)
	return t, nil
}

// NewTable returns an empty generation of a table.
func NewTable(id uint32, generation uint64, plan *keyplan.Plan) *Table {
	return &Table{
		ID: id, Generation: generation, Schema: plan.Table, Plan: plan,
		Unicode: keyplan.UnicodeVersion, Indexes: make([]Index, len(plan.Indexes)),
	}
}

// Clone returns a copy whose Segments and Indexes can be changed. An Index's lists are shared.
func (t *Table) Clone() *Table {
	c := *t
	c.Segments, c.Indexes = slices.Clone(t.Segments), slices.Clone(t.Indexes)
	return &c
}

// Files yields the name and size of each of the table's files, but for its archives.
func (t *Table) Files() iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		for _, s := range t.Segments {
			if !yield(SegmentFile.Name(s.Number), s.Size) {
				return
			}
		}
		for _, x := range t.Indexes {
			for _, f := range slices.Concat(x.Files, x.Changes) {
				if !yield(IndexFile.Name(f.Number), f.Size) {
					return
				}
			}
		}
		for _, f := range []File{t.Directory.File, t.Directory.Patch} {
			if f.Number != 0 && !yield(DirectoryFile.Name(f.Number), f.Size) {
				return
			}
		}
	}
}

// Files yields the name and size of each file of each table.
func (m *Manifest) Files() iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		for _, t := range m.Tables {
			for name, size := range t.allFiles() {
				if !yield(name, size) {
					return
				}
			}
		}
	}
}

// PageBytes returns the bytes of the table's live and dead pages.
func (t *Table) PageBytes() (live, dead int64) {
	for _, s := range t.Segments {
		live, dead = live+s.Live, dead+s.Dead()
	}
	return live, dead
}

// Bytes returns the size of the files that hold rows and indexes, and how much of that is dead pages.
func (m *Manifest) Bytes() (total, dead int64) {
	for _, t := range m.Tables {
		for _, size := range t.Files() {
			total += size
		}
		_, n := t.PageBytes()
		dead += n
	}
	return total, dead
}
