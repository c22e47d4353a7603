package persist

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/worktable/worktable/persist/index"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/store"
	"github.com/worktable/worktable/persist/internal/table"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

// Info describes a store. Counts include the log; a table's and an index's bytes are the checkpoint's.
type Info struct {
	Format         int         `json:"format"`
	Event          uint64      `json:"event"` // the last commit
	DiskBytes      int64       `json:"diskBytes"`
	LogBytes       int64       `json:"logBytes"`       // not in the checkpoint yet
	CompactionDebt int64       `json:"compactionDebt"` // bytes of dead pages
	Tables         []TableInfo `json:"tables"`
}

// TableInfo describes a stored table.
type TableInfo struct {
	Name       string                  `json:"name"`
	Version    int                     `json:"version"`
	Generation uint64                  `json:"generation"`
	Rows       int64                   `json:"rows"`
	Auto       bool                    `json:"auto"`
	Counter    uint64                  `json:"counter"` // the last automatic key
	RowBytes   int64                   `json:"rowBytes"`
	DeadBytes  int64                   `json:"deadBytes"`
	Segments   int                     `json:"segments"`
	Fields     []schema.Field          `json:"fields"`
	Types      map[string]*schema.Type `json:"types,omitempty"` // the recursive ones
	Indexes    []IndexInfo             `json:"indexes"`         // the primary index first
	Damage     string                  `json:"damage,omitempty"`
}

// IndexInfo describes an index. One that is not checkpointed has no figures.
type IndexInfo struct {
	schema.Index
	Entries int64          `json:"entries"`
	Bytes   int64          `json:"bytes"`
	Nodes   map[string]int `json:"nodes,omitempty"` // of a tree, by kind
}

// Tables returns the plan of every stored table.
func (s *Store) Tables() (plans []*keyplan.Plan) {
	for _, t := range s.files.Manifest().Tables {
		plans = append(plans, t.Plan)
	}
	return plans
}

// Scan streams a stored table's rows in the order of their links. A row is good only during the call.
func (s *Store) Scan(ctx context.Context, name string, visit func(plan *keyplan.Plan, row string) error) error {
	return s.files.WithTail(ctx, func(ctx context.Context, p *store.Pin, tail *table.Tail) error {
		t, err := p.Manifest.Find(name)
		if err != nil {
			return err
		}
		m := s.files.Progress.Start(ctx, "export", name, t.Rows)
		return m.Finish(s.files.Reader(m).Scan(t, tail.Of(t.ID), func(_ uint32, row string) error { return visit(t.Plan, row) }))
	})
}

// Describe reads every table to describe it. A damaged table is described as far as the manifest
// allows, and then there is both an Info and an ErrCorrupt.
func (s *Store) Describe(ctx context.Context) (*Info, error) {
	stats := s.Stats()
	info := &Info{stats.Format, stats.LastEvent, stats.DiskBytes, stats.LogBytes, stats.CompactionDebt, []TableInfo{}}
	var damage error
	err := s.files.WithTail(ctx, func(ctx context.Context, p *store.Pin, tail *table.Tail) error {
		for _, t := range p.Manifest.Tables {
			described, err := s.describeTable(ctx, t, tail.Of(t.ID))
			if errors.Is(err, errs.ErrCorrupt) && ctx.Err() == nil {
				described.Damage, damage = err.Error(), errors.Join(damage, err)
			} else if err != nil {
				return err
			}
			info.Tables = append(info.Tables, described)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return info, damage
}

func (s *Store) describeTable(ctx context.Context, t *format.Table, changes *table.Changes) (TableInfo, error) {
	info := TableInfo{
		Name: t.Schema.Name, Version: t.Schema.Version, Generation: t.Generation, Rows: t.Rows,
		Auto: t.Schema.Auto, Counter: max(t.Auto, changes.Auto()), Segments: len(t.Segments),
		Fields: t.Schema.Resolve(t.Schema.Row).Fields, Types: t.Schema.Types, Indexes: make([]IndexInfo, len(t.Indexes)),
	}
	info.RowBytes, info.DeadBytes = t.PageBytes()
	for i, x := range t.Indexes {
		info.Indexes[i].Index, info.Indexes[i].Bytes = t.Schema.Indexes[i], x.Bytes()
	}
	c := &census{indexes: info.Indexes}
	m := s.files.Progress.Start(ctx, "load", info.Name, table.LoadUnits(t, changes))
	err := m.Finish(s.files.Reader(m).Load(t, changes, c, s.files.Workers()))
	if err == nil {
		info.Rows = c.rows.Load()
	}
	return info, err
}

// A census is a Loader that only counts.
type census struct {
	rows    atomic.Int64
	indexes []IndexInfo
}

func (c *census) Begin(uint32, uint64)  {}
func (c *census) Row(uint32, string)    {}
func (c *census) Loaded(links []uint32) { c.rows.Add(int64(len(links))) }

func (c *census) Index(number int, entries index.Map) {
	c.indexes[number].Entries = int64(entries.Len())
	if _, isTree := entries.(index.Tree); isTree {
		c.indexes[number].Nodes = entries.Stats().Nodes
	}
}
