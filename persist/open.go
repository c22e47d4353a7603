package persist

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/worktable/worktable/persist/convert"
	"github.com/worktable/worktable/persist/history"
	"github.com/worktable/worktable/persist/internal/archive"
	"github.com/worktable/worktable/persist/internal/evolve"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/store"
	"github.com/worktable/worktable/persist/internal/table"
	"github.com/worktable/worktable/persist/internal/upkeep"
	"github.com/worktable/worktable/wal/errs"
)

// Open creates or recovers the store in dir, brings the stored tables in line with the declared
// ones, and loads those. tables includes the memory-only ones, and may be empty. Without a store,
// MustExist and ReadOnly give an error that matches fs.ErrNotExist and errs.ErrNotFound.
func Open(ctx context.Context, dir string, tables []Table, opts Options) (*Store, error) {
	config, dir, err := opts.resolve(dir)
	if err == nil {
		err = errors.Join(ctx.Err(), checkDeclared(tables))
	}
	if err != nil {
		return nil, err
	}
	files, err := store.Open(dir, config)
	if err != nil {
		return nil, err
	}
	s := &Store{files: files, keeper: upkeep.New(files, opts.CheckpointBytes), program: programOf(tables, opts)}
	opened := false
	defer func() {
		if !opened { // also when a migration panics
			_ = files.Release() // the reason for giving up says more
		}
	}()
	start := time.Now()
	if err := s.recover(ctx, tables, opts); err != nil {
		return nil, err
	}
	opened = true
	stats := s.Stats()
	config.Logger.Info("opened store", "dir", dir, "event", stats.LastEvent, "log_bytes", stats.LogBytes, "took", time.Since(start))
	s.keeper.Start()
	s.history.Start(s.keeper.Checkpoint)
	return s, nil
}

// checkDeclared refuses, before any file is made, tables that could not be stored.
func checkDeclared(tables []Table) error {
	stored, names := len(tables) == 0, map[string]bool{}
	for _, t := range tables {
		name := t.Plan.Table.Name
		if names[name] {
			return fmt.Errorf("%w: two tables are named %s", errs.ErrSchema, name)
		}
		stored, names[name] = stored || t.Plan.Table.Persist, true
	}
	if !stored {
		return fmt.Errorf("%w: no table would be stored; add persist to a pk tag, or use NewDB for a database in memory", errs.ErrSchema)
	}
	return nil
}

func programOf(tables []Table, opts Options) evolve.Program {
	p := evolve.Program{Names: convert.Names{AllowDrop: opts.AllowDrop, Renames: opts.Renames}, Keep: opts.Keep, Once: opts.Once}
	for _, t := range tables {
		p.Declared = append(p.Declared, t.Plan.Table.Name)
		p.Tables = append(p.Tables, evolve.Table{Plan: t.Plan, Migrate: t.Migrate})
	}
	return p
}

// recover runs before anything else can reach the store, and so holds the job lock.
func (s *Store) recover(ctx context.Context, tables []Table, opts Options) error {
	if err := s.keeper.OpenLog(ctx); err != nil {
		return err
	}
	upgrades := !s.files.ReadOnly && s.files.Manifest().Format < format.Version
	err := evolve.Reconcile(ctx, s.files, s.program, evolve.Host{
		Checkpoint: s.keeper.CheckpointInJob,
		Load: func(m *format.Manifest, stored []evolve.Stored) error {
			return s.loadAll(ctx, m, tables, stored, opts)
		},
		RunOnce: func(due []string, commit evolve.Commit) error { return opts.RunOnce(s, due, commit) },
	})
	if err != nil {
		return err
	}
	s.files.Tail, s.history = nil, archive.Of(s.files)
	// Leftovers go last, so that a store that turns out to be damaged keeps all its files, unless its
	// schema was changed above.
	if err := s.files.Attempt(s.files.Ready); err != nil || !upgrades {
		return err
	}
	return s.files.Log.Fork() // so that new commits go to a file of the current format, which no copy of the store has
}

// loadAll loads the declared tables from a manifest, and the undeclared ones that refer to them.
func (s *Store) loadAll(ctx context.Context, m *format.Manifest, tables []Table, stored []evolve.Stored, opts Options) error {
	s.lastTime = s.files.LastTime()
	for _, t := range m.Tables {
		s.lastTime = max(s.lastTime, t.Time)
	}
	if opts.LoadReferrer != nil && !s.files.ReadOnly {
		for _, t := range undeclaredReferrers(m, tables) {
			tables = append(slices.Clip(tables), Table{Plan: t.Plan, Loader: opts.LoadReferrer(t.Plan)})
			stored = append(stored, evolve.Stored{Table: t})
		}
	}
	s.ids, s.revisions = make([]uint32, len(tables)), make([]history.Revisions, len(tables))
	s.conversions = make([]*convert.Change, len(tables))
	for i, t := range stored {
		if s.ids[i] = notStored; t.Table != nil {
			s.ids[i], s.revisions[i] = t.ID, t.Revisions
			s.revisions[i].Revision = max(t.Revision, s.files.LastAtOpen[t.ID].Revision)
		}
		s.conversions[i] = t.Unmade
		declared := tables[i]
		if t.Carrying != nil && opts.LoadCarrying != nil {
			declared.Loader = opts.LoadCarrying(i, t.Carrying)
		}
		if err := s.load(ctx, declared, t); err != nil {
			return err
		}
	}
	return nil
}

// load hands a stored table, or an empty one if there is none, to a declared table.
func (s *Store) load(ctx context.Context, declared Table, t evolve.Stored) error {
	if declared.Loader == nil || !declared.Plan.Table.Persist {
		return nil
	}
	if t.Table == nil {
		declared.Loader.Begin(0, 0)
		return nil
	}
	changes := s.files.Tail.Of(t.ID)
	m := s.files.Progress.Start(ctx, "load", t.Schema.Name, table.LoadUnits(t.Table, changes))
	return m.Finish(t.Load(declared.Loader, func(to table.Loader) error {
		return s.files.Reader(m).Load(t.Table, changes, to, s.files.Workers())
	}))
}
