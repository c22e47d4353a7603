package persist

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/table"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
)

// A SalvageReport says what Salvage copied and what it could not.
type SalvageReport struct {
	// Damage lists what was found wrong in the files that Salvage needed.
	Damage []string `json:"damage"`
	// LostCommits says that the log has gaps. What those commits did is unknown, so in every table
	// rows may be missing, out of date or deleted since, and automatic keys may be given again.
	LostCommits bool            `json:"lostCommits"`
	Tables      []SalvagedTable `json:"tables"`
}

// SalvagedTable is one table's part of a report. Keys are primary keys, formatted for people.
type SalvagedTable struct {
	Name   string `json:"name"`
	Copied int64  `json:"copied"`
	// Lost counts the checkpoint's rows that could not be read. LostKeys names them all if the
	// primary index checks out; otherwise it is empty and Lost is an estimate.
	Lost     int64    `json:"lost"`
	LostKeys []string `json:"lostKeys,omitempty"`
	// SuspectKeys are rows that were copied although they may be out of date or deleted.
	SuspectKeys []string `json:"suspectKeys,omitempty"`
	// DisplacedKeys are out-of-date rows that were left out, since a newer row has one of their unique keys.
	DisplacedKeys []string `json:"displacedKeys,omitempty"`
}

// Whole reports whether the new store has exactly the rows that the old one had before the damage.
func (r *SalvageReport) Whole() bool {
	return !r.LostCommits && !slices.ContainsFunc(r.Tables, func(t SalvagedTable) bool {
		return t.Lost > 0 || len(t.SuspectKeys)+len(t.DisplacedKeys) > 0
	})
}

// Salvage copies every row of the store in from that still checks out into a new store in to, which
// must be missing or empty but for a lock's file, and builds its indexes afresh. It changes nothing
// in from. After an error there is no new store. Of the options, it uses FS and Progress.
func Salvage(ctx context.Context, from, to string, opts Options) (report *SalvageReport, err error) {
	for _, dir := range []*string{&from, &to} {
		if opts, err = opts.complete(*dir); err == nil {
			*dir, err = anchor(opts.FS, *dir)
		}
		if err != nil {
			return nil, err
		}
	}
	lock, err := opts.FS.Lock(from, true)
	if errors.Is(err, fs.ErrNotExist) {
		err = absentError(from)
	}
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	s := salvager{from: format.Dir{FS: opts.FS, Path: from}, to: format.Dir{FS: opts.FS, Path: to}, progress: progressSink{report: opts.Progress}}
	s.report.Damage, s.report.Tables = []string{}, []SalvagedTable{}
	if err := s.readManifest(); err != nil {
		return nil, err
	}
	if err := s.intoEmpty(ctx); err != nil {
		return nil, err
	}
	return &s.report, nil
}

type salvager struct {
	from, to format.Dir
	progress progressSink
	manifest *format.Manifest
	report   SalvageReport
}

func (s *salvager) note(damage ...error) {
	for _, err := range damage {
		s.report.Damage = append(s.report.Damage, err.Error())
	}
}

func (s *salvager) readManifest() error {
	path := s.from.Join(format.ManifestName)
	data, err := vfs.ReadFile(s.from.FS, path)
	if errors.Is(err, fs.ErrNotExist) {
		if names, _ := s.from.FS.List(s.from.Path); !slices.ContainsFunc(names, isData) {
			return absentError(s.from.Path)
		}
		err = errs.Corrupt(path, 0, "the file is missing")
	} else if err == nil {
		s.manifest, err = format.DecodeManifest(path, data)
	}
	if !errors.Is(err, errs.ErrCorrupt) {
		return err
	}
	if s.manifest = format.MendManifest(data); s.manifest == nil {
		return fmt.Errorf("%w; only the manifest describes the rows, so none can be salvaged: restore a backup", err)
	}
	s.note(fmt.Errorf("%w (one byte, which the checksum gave back)", err))
	return nil
}

// intoEmpty takes the new store's directory, and leaves it as it was if the copy fails.
func (s *salvager) intoEmpty(ctx context.Context) error {
	refuse := func(names []string) error {
		if slices.ContainsFunc(names, func(name string) bool { return name != vfs.LockName }) {
			return fmt.Errorf("cannot salvage into %s, which is not empty: %w", s.to.Path, fs.ErrExist)
		}
		return nil
	}
	return inNewStore(s.to, refuse, func() error {
		if err := s.copyStore(ctx); err != nil {
			return errors.Join(err, clearStore(s.to))
		}
		return nil
	})
}

// copyStore writes the manifest last, so that a copy that is cut short never opens.
func (s *salvager) copyStore(ctx context.Context) error {
	tail, err := s.readLog(ctx)
	if err != nil {
		return err
	}
	next := s.manifest.Clone()
	next.Store, next.Origin, next.Log, next.NextFile = rand.Text(), format.Origin{}, firstPosition, 1
	for i, t := range s.manifest.Tables {
		changes := tail.Of(t.ID)
		m := s.progress.start(ctx, "salvage", t.Schema.Name, table.LoadUnits(t, changes))
		w := table.Writer{Reader: table.Reader{Dir: s.to, Tick: m.tick}, NextFile: &next.NextFile}
		copied, losses, err := w.Salvage(s.from, t, changes, s.report.LostCommits)
		if m.finish(err) != nil {
			return err
		}
		next.Tables[i] = copied
		s.note(losses.Damage...)
		s.report.Tables = append(s.report.Tables, SalvagedTable{
			Name: t.Schema.Name, Copied: copied.Rows, Lost: losses.Lost,
			LostKeys: losses.LostKeys, SuspectKeys: losses.SuspectKeys, DisplacedKeys: losses.Displaced,
		})
	}
	if err := (checker{s.to, &s.progress, next, nil}).check(ctx, false); err != nil {
		return err
	}
	if err := wal.Create(s.to.FS, s.to.Path, next.Log); err != nil {
		return err
	}
	return s.to.WriteManifest(next)
}

func (s *salvager) readLog(ctx context.Context) (*table.Tail, error) {
	tail := table.NewTail(s.from.Path, s.manifest)
	var unfit []error
	damage, err := wal.Salvage(s.from.FS, s.from.Path, s.manifest.Log, interruptible(ctx, func(event uint64, records []wal.Record) error {
		if err := tail.Visit(event, records); err != nil {
			unfit = append(unfit, err)
		}
		return nil
	}))
	s.note(append(damage, unfit...)...)
	s.report.LostCommits = len(damage)+len(unfit) > 0
	return tail, err
}
