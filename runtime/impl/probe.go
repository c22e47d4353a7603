package impl

import (
	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/internal/hashtable"
)

// A Probe is a point read whose steps a generated getter takes. engine.Probe says what they are. They are repeated
// here because Go inlines only what a package imports directly.
type Probe struct{ steps engine.Probe }

// A Place is where a hash table has the entries of a hash.
type Place = hashtable.Place

// Probe starts a point read, and reports whether it may go on.
func (t *Table) Probe() (Probe, bool) {
	steps, open := t.handle.Probe()
	return Probe{steps}, open
}

// InSequence returns the likely link of an integer primary key, if it has one.
func (p Probe) InSequence(key uint64) (link uint32, ok bool) { return p.steps.InSequence(key) }

// Place returns that of a hash in a unique index.
func (p Probe) Place(index int, hash uint64) Place { return p.steps.Place(index, hash) }

// Match returns 0 if nothing in a place matches the hash.
func Match(place Place, hash uint64) uint64 { return place.Match(hash) }

// Lacks reports whether the key is then known to be absent.
//
//go:noinline
func (p Probe) Lacks(index int, place Place) bool { return p.steps.Lacks(index, place) }

// Link returns the likely link of a match.
func Link(place Place, match, hash uint64) uint32 { return place.Link(match, hash) }

// Load returns a link's version, or nil.
func (p Probe) Load(link uint32) *engine.Current { return p.steps.Load(link) }

// Shows reports whether the database may answer with a version.
func (p Probe) Shows(version *engine.Current) bool { return p.steps.Shows(version) }

// SeesInScope is Shows for a view or a transaction.
func (p Probe) SeesInScope(link uint32, version *engine.Current) bool {
	return p.steps.SeesInScope(link, version)
}

// RowOf returns the encoded row of a version.
func RowOf(version *engine.Current) string { return version.Row() }
