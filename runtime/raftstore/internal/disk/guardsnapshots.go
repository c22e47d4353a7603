package disk

import (
	"errors"
	"io"

	"github.com/hashicorp/raft"
)

// List is for Raft.
func (g *Guard) List() ([]*raft.SnapshotMeta, error) { return g.dir.Snapshots.List() }

// Open is for Raft.
func (g *Guard) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	return g.dir.Snapshots.Open(id)
}

// Create is for Raft. A snapshot that fails is no failure of the Guard, since the log still has it all.
func (g *Guard) Create(version raft.SnapshotVersion, index, term uint64, members raft.Configuration, membersIndex uint64,
	transport raft.Transport) (raft.SnapshotSink, error) {
	sink, err := g.dir.Snapshots.Create(version, index, term, members, membersIndex, transport)
	if err != nil {
		return nil, err
	}
	return &guardedSink{sink, g, Position{index, term}}, nil
}

type guardedSink struct {
	raft.SnapshotSink
	guard *Guard
	end   Position
}

func (s *guardedSink) Close() error {
	// Raft would take it for the latest.
	if s.end.Index < s.guard.Covered().Index {
		return errors.Join(errOvertaken, s.Cancel())
	}
	err := s.SnapshotSink.Close()
	// A leader's snapshot counts only once it has been restored.
	if err == nil && s.guard.Holds(s.end) {
		s.guard.cover(s.end)
	}
	return err
}

// errOvertaken means that the leader sent a later snapshot while the node was writing its own.
var errOvertaken = errors.New("a later snapshot has come from the leader")

// MembersAt returns the members as of a committed entry that the snapshot does not cover, and the index of
// the entry that named them.
func (g *Guard) MembersAt(index uint64) (members raft.Configuration, since uint64, err error) {
	latest, err := g.dir.newestSnapshot()
	if err != nil {
		return members, 0, err
	}
	if latest == nil {
		latest = new(raft.SnapshotMeta)
	}
	for index = min(index, g.dir.membersChanged.Load()); index > latest.Index; index-- {
		var entry raft.Log
		if err := g.read(index, &entry); err != nil {
			return members, 0, err
		}
		if entry.Type == raft.LogConfiguration {
			return raft.DecodeConfiguration(entry.Data), index, nil
		}
	}
	return latest.Configuration, latest.ConfigurationIndex, nil
}

// SaveSnapshot takes a snapshot at a committed entry once Raft has shut down, and leaves at least kept entries
// in the log. It does nothing if the entry is in the snapshot already.
func (g *Guard) SaveSnapshot(index, kept uint64, transport raft.Transport, write func(io.Writer) error) error {
	term := g.TermAt(index)
	if term == 0 || index <= g.Covered().Index {
		return nil
	}
	members, since, err := g.MembersAt(index)
	if err != nil {
		return err
	}
	sink, err := g.Create(raft.SnapshotVersionMax, index, term, members, since, transport)
	if err != nil {
		return err
	}
	if err := write(sink); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	if err := sink.Close(); err != nil || index <= kept {
		return err
	}
	return g.DeleteRange(0, index-kept)
}
