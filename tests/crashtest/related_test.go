package crashtest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worktable/worktable/persist"
	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/crashtest/related"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

// A roster is a state of package related's tables.
type roster struct {
	until  map[uint32]int64  // by team, in Unix seconds
	teamOf map[uint32]uint32 // by member
}

// settled returns a copy without the teams that are due, and without the members that have no team.
func (r roster) settled() roster {
	s := roster{map[uint32]int64{}, map[uint32]uint32{}}
	for team, until := range r.until {
		if until > time.Now().Unix() {
			s.until[team] = until
		}
	}
	for member, team := range r.teamOf {
		if _, ok := s.until[team]; ok {
			s.teamOf[member] = team
		}
	}
	return s
}

// A club writes to those tables, and checks a power cut before every change to the disk. It runs on
// the clock of testing/synctest, which stands still during a check.
type club struct {
	*trial
	db       *related.DB
	disk     *simfs.FS
	settings settings

	mu      sync.Mutex // rows expire on the database's goroutine
	rosters []roster   // the last one acknowledged, and those tried since
}

func (c *club) open() {
	var err error
	c.db, err = related.OpenDB(storeDir, c.settings.on(c.disk))
	c.must(err)
}

func (c *club) crashEverywhere() {
	c.disk.SetHook(func(call simfs.Call) error {
		if call.Op.Mutates() {
			c.crashes.Add(1)
			c.isolate(func() { c.check(call) })
		}
		return nil
	})
}

func (c *club) check(call simfs.Call) {
	c.mu.Lock()
	disk, rosters := c.disk.PowerCut(c.seed<<32+uint64(call.Step)), slices.Clone(c.rosters)
	c.mu.Unlock()
	s := c.settings
	s.tuning.KeepLog = true
	db, err := related.OpenDB(storeDir, s.on(disk))
	if err == nil {
		err = errors.Join(matchRoster(db, rosters), db.Verify(context.Background()), db.Close())
	}
	if err != nil {
		c.fail(fmt.Errorf("power cut before %v: %w", call, err))
	}
}

// matchRoster also replays the members' history, in which a cascade counts and a move of a row does not.
func matchRoster(db *related.DB, rosters []roster) error {
	got, replayed := roster{map[uint32]int64{}, map[uint32]uint32{}}, 0
	for _, team := range db.Team.All().Collect() {
		got.until[team.ID] = team.Until.Unix()
	}
	for _, member := range db.Member.ByTeam().Collect() {
		got.teamOf[member.ID] = member.Team
	}
	if !slices.ContainsFunc(rosters, func(r roster) bool {
		want := r.settled()
		return maps.Equal(got.until, want.until) && maps.Equal(got.teamOf, want.teamOf)
	}) {
		return fmt.Errorf("%d teams and %d members are none of the %d states since the last acknowledged commit", len(got.until), len(got.teamOf), len(rosters))
	}
	if err := db.Sync(); err != nil {
		return err
	}
	const members = 1 // the table's position
	for commit, err := range persist.StoreOf(db).Changes(context.Background(), members, 0) {
		if err != nil {
			return err
		}
		for _, change := range commit.Changes {
			if change.Before == "" {
				replayed++
			} else if change.After == "" {
				replayed--
			}
		}
	}
	if replayed != len(got.teamOf) {
		return fmt.Errorf("the history leads to %d members of %d", replayed, len(got.teamOf))
	}
	return nil
}

// commit makes a write, of which edit is the model.
func (c *club) commit(edit func(roster), write func() error) {
	c.mu.Lock()
	next := c.rosters[len(c.rosters)-1].settled()
	edit(next)
	c.rosters = append(c.rosters, next)
	c.mu.Unlock()
	c.must(write())
	if c.settings.interval == 0 {
		c.acknowledge(nil)
	}
}

func (c *club) acknowledge(err error) {
	c.must(err)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rosters = c.rosters[len(c.rosters)-1:]
}

// found writes members before their team, which only the commit as a whole allows.
func (c *club) found(team uint32, life time.Duration, members ...uint32) {
	until := time.Now().Add(life)
	c.commit(func(r roster) {
		r.until[team] = until.Unix()
		for _, member := range members {
			r.teamOf[member] = team
		}
	}, func() error {
		return c.db.Transact(context.Background(), func(tx *related.DBTx) error {
			for _, member := range members {
				if _, err := tx.Member.Upsert(related.Member{ID: member, Team: team}); err != nil {
					return err
				}
			}
			_, err := tx.Team.Upsert(related.Team{ID: team, Until: until})
			return err
		}, c.db.Team, c.db.Member)
	})
}

func (c *club) disband(team uint32) {
	c.commit(func(r roster) { delete(r.until, team) }, func() error {
		if err := c.db.Team.Delete(team); !errors.Is(err, wt.ErrNotFound) {
			return err
		}
		return nil
	})
}

func inClubs(t *testing.T, seeds uint64, play func(*club)) {
	synctest.Test(t, func(t *testing.T) {
		eachSeed(t, seeds, func(r *trial) {
			c := &club{trial: r, disk: simfs.New(r.seed), settings: randomSettings(r.rng), rosters: []roster{{}}}
			defer func() {
				if c.db != nil {
					r.must(c.db.Close())
				}
			}()
			play(c)
		})
	})
}

func TestCrashLeavesNoOrphanAndNoExpiredRow(t *testing.T) {
	inClubs(t, 3, func(c *club) {
		c.crashEverywhere()
		c.open()
		for range 40 {
			switch team := 1 + c.rng.Uint32N(6); c.rng.IntN(10) {
			case 0, 1:
				c.disband(team)
			case 2, 3:
				time.Sleep(time.Minute)
				synctest.Wait()
			case 4:
				c.acknowledge(c.db.Checkpoint(context.Background()))
			default: // lives end between two sleeps' ends
				life := time.Duration(c.rng.IntN(3))*time.Minute + 30*time.Second
				c.found(team, life, c.rng.Uint32N(20), c.rng.Uint32N(20), c.rng.Uint32N(20))
			}
		}
	})
}

func TestCrashWhileCompactMovesRowsToLowerLinks(t *testing.T) {
	inClubs(t, 1, func(c *club) {
		c.settings.tuning.PageRows, c.settings.tuning.SegmentBytes, c.settings.tuning.StepBytes = 0, 0, 0
		c.open()
		members := make([]uint32, 9000)
		for i := range members {
			members[i] = uint32(i)
		}
		c.found(1, time.Hour, members[:8900]...)
		c.found(2, time.Hour, members[8900:]...)
		c.disband(1)
		c.acknowledge(c.db.Checkpoint(context.Background()))
		before := c.db.Stats().LastEvent
		c.crashEverywhere()
		c.must(c.db.Compact(context.Background()))
		if c.db.Stats().LastEvent == before {
			c.fail(errors.New("no row was moved"))
		}
	})
}
