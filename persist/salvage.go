package persist

import (
	"context"
	"slices"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/salvage"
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
	config, from, err := opts.resolve(from)
	if err == nil {
		_, to, err = opts.resolve(to)
	}
	if err != nil {
		return nil, err
	}
	found, err := salvage.Copy(ctx, format.Dir{FS: config.FS, Path: from}, format.Dir{FS: config.FS, Path: to}, config.Progress)
	if found == nil {
		return nil, err
	}
	report = &SalvageReport{Damage: []string{}, LostCommits: found.LostCommits, Tables: []SalvagedTable{}}
	for _, damage := range found.Damage {
		report.Damage = append(report.Damage, damage.Error())
	}
	for _, t := range found.Tables {
		report.Tables = append(report.Tables, SalvagedTable{
			Name: t.Name, Copied: t.Copied, Lost: t.Lost, LostKeys: t.LostKeys, SuspectKeys: t.SuspectKeys, DisplacedKeys: t.Displaced,
		})
	}
	return report, err
}
