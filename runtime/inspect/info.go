package inspect

import (
	"slices"
	"strings"

	"github.com/worktable/worktable/internal/browse"
	"github.com/worktable/worktable/internal/fieldwalk"
)

func (c *call) info() error {
	views, oldest := c.db.OpenViews()
	info := browse.Info{Tables: []browse.Table{}, Started: c.started, OpenViews: views, OldestViewSeconds: oldest.Seconds()}
	for _, t := range c.tables {
		described := t.describe(c.db.Store() != nil)
		info.Tables = append(info.Tables, described)
		info.Commits += described.Commits
	}
	if store := c.db.Store(); store != nil {
		s := store.Stats()
		info.Stored, info.Event, info.RefusingWrites = true, s.LastEvent, s.Refusing
		info.DiskBytes, info.LogBytes, info.CompactionDebt = s.DiskBytes, s.LogBytes, s.CompactionDebt
	}
	return c.reply(info)
}

func (t *table) describe(hasStore bool) browse.Table {
	d, stats := t.plan.Table, t.handle.Table().Stats()
	described := browse.Table{
		Name: d.Name, Version: d.Version, Stored: d.Persist && hasStore, History: d.History > 0,
		Rows: stats.Rows, RowBytes: stats.RowBytes, Commits: stats.Commits, Watchers: stats.Watchers, Fields: t.shownFields(),
	}
	for i, x := range t.plan.Indexes {
		index := browse.Index{
			Name: x.Name, Backend: string(x.Backend), Unique: x.Unique, Ordered: browse.Ordered(x), Hidden: t.hides(x),
			Entries: stats.Indexes[i].Entries, Bytes: stats.Indexes[i].Bytes,
		}
		for _, path := range x.Fields {
			typ := fieldwalk.KeyType(d, path)
			index.Fields = append(index.Fields, browse.Field{Name: strings.Join(path, "."), Type: typ.String(), Text: browse.HasPrefixes(typ)})
		}
		described.Indexes = append(described.Indexes, index)
	}
	return described
}

func (t *table) shownFields() []browse.Field {
	fields := []browse.Field{}
	var skipped []string // the path of the last field that was left out, whose own fields follow it
	for path, f := range fieldwalk.All(t.plan.Table, t.plan.Table.Row) {
		switch {
		case skipped != nil && len(path) > len(skipped) && slices.Equal(path[:len(skipped)], skipped):
		case t.hidden.Omitted[f] || f.IsMethod():
			skipped = path
		default:
			fields = append(fields, browse.Field{Name: strings.Join(path, "."), Type: f.Type.String()})
		}
	}
	return fields
}
