package crashtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/worktable/worktable/persist"
)

type account struct {
	ID      uint64
	Name    string
	Group   uint8
	Balance int64
	Note    string
}

type entry struct {
	Ref    string
	Code   uint32
	Amount int32
}

// A state is the database after some commit. It never changes once it is in a history.
type state struct {
	accounts map[uint64]account
	entries  map[uint32]entry
	highest  uint64 // the greatest account ID ever committed
}

func (s state) clone() state {
	c := state{map[uint64]account{}, map[uint32]entry{}, s.highest}
	maps.Copy(c.accounts, s.accounts)
	maps.Copy(c.entries, s.entries)
	return c
}

// A history is the states that a crash may leave: the last one acknowledged, and every one tried since.
type history []state

func (h history) newest() state { return h[len(h)-1] }

// match returns the states that a database could be in, or an error if there are none or its
// indexes disagree with its rows.
func (h history) match(db *database) (history, error) {
	var got state
	var accountsErr, entriesErr error
	got.accounts, accountsErr = db.accounts.Read()
	if db.entries != nil {
		got.entries, entriesErr = db.entries.Read()
	}
	if err := errors.Join(accountsErr, entriesErr); err != nil {
		return nil, err
	}
	matching := slices.DeleteFunc(slices.Clone(h), func(s state) bool {
		return !maps.Equal(s.accounts, got.accounts) || db.entries != nil && !maps.Equal(s.entries, got.entries)
	})
	if len(matching) == 0 {
		return nil, fmt.Errorf("the store is in none of the %d states since the last acknowledged commit:\n got %v\nlast acknowledged %v", len(h), got, h[0])
	}
	return matching, nil
}

// verify is match, the store's own check of its files, and a replay of the accounts' changes.
func (h history) verify(db *database) (history, error) {
	matching, err := h.match(db)
	if err != nil {
		return nil, err
	}
	if err := db.Verify(context.Background()); err != nil {
		return nil, err
	}
	return matching, replayAccounts(persist.StoreOf(db))
}

// A commit is the writes of one transaction, or a single write, and the state that they lead to.
type commit struct {
	rng    *rand.Rand
	after  state
	writes []func(tables) error
}

func pick[K cmp.Ordered, M any](rng *rand.Rand, rows map[K]M) M {
	return rows[slices.Sorted(maps.Keys(rows))[rng.IntN(len(rows))]]
}

// randomCommit keeps the tables at a few dozen rows, so that links are reused and pages die.
func randomCommit(rng *rand.Rand, before state, hasEntries bool) *commit {
	c := &commit{rng: rng, after: before.clone()}
	for range []int{1, 1, 1, 2, 4, 9}[rng.IntN(6)] {
		if hasEntries && rng.IntN(3) == 0 {
			c.changeEntry()
		} else {
			c.changeAccount()
		}
	}
	return c
}

func (c *commit) changeEntry() {
	code := c.rng.Uint32N(24)
	if e, ok := c.after.entries[code]; ok && c.rng.IntN(2) == 0 {
		delete(c.after.entries, code)
		c.writes = append(c.writes, func(t tables) error { return t.entries.Remove(e) })
		return
	}
	e := entry{fmt.Sprint("entry-", code), code, c.rng.Int32()}
	c.after.entries[code] = e
	c.writes = append(c.writes, func(t tables) error { return t.entries.Put(e) })
}

func (c *commit) newName() string { return fmt.Sprintf("%x", c.rng.Uint64()) }

func (c *commit) changeAccount() {
	if c.rng.IntN(24) >= len(c.after.accounts)-8 && (len(c.after.accounts) < 2 || c.rng.IntN(2) == 0) {
		c.after.highest++
		c.put(account{c.after.highest, c.newName(), uint8(c.rng.IntN(4)), 100, ""})
		return
	}
	a, b := pick(c.rng, c.after.accounts), pick(c.rng, c.after.accounts)
	switch action := c.rng.IntN(6); {
	case action == 0:
		delete(c.after.accounts, a.ID)
		c.writes = append(c.writes, func(t tables) error { return t.accounts.Remove(a) })
	case action == 1 && a != b: // a unique key moves between rows
		a.Name, b.Name = c.newName(), a.Name
		c.put(a)
		c.put(b)
	case action == 2:
		a.Group++
		a.Balance = c.rng.Int64N(1000)
		c.put(a)
	default: // no key moves
		a.Note = strings.Repeat(c.newName(), c.rng.IntN(4))
		c.put(a)
	}
}

func (c *commit) put(a account) {
	c.after.accounts[a.ID] = a
	c.writes = append(c.writes, func(t tables) error { return t.accounts.Put(a) })
}

// grow adds rows that take several log frames together.
func (c *commit) grow() {
	for range 3 {
		c.after.highest++
		c.put(account{ID: c.after.highest, Name: c.newName(), Note: strings.Repeat(c.newName(), 3000)})
	}
}

func (c *commit) apply(db *database) error {
	if len(c.writes) == 1 {
		return c.writes[0](db.tables)
	}
	return db.update(func(t tables) error {
		for _, write := range c.writes {
			if err := write(t); err != nil {
				return err
			}
		}
		return nil
	})
}
