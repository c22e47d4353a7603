package transport

import (
	"io"
	"slices"
	"time"

	"github.com/hashicorp/raft"
)

// maxBatch bounds the bytes of the entries in one request, unless it has only one.
const maxBatch = 1 << 20

// Progress is what a follower has last told this node, as leader.
type Progress struct {
	Term  uint64 // the leader's
	Index uint64 // their logs are equal up to here
	At    time.Time
}

// Progress returns the latest word from a follower.
func (t *Transport) Progress(id raft.ServerID) Progress {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.progress[id]
}

// AppendEntries sends a batch in parts that each meet the deadline. If only some arrive, it cuts the
// request down to those, from which Raft then reads how far the follower has come.
func (t *Transport) AppendEntries(id raft.ServerID, address raft.ServerAddress, request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse) error {
	if isHeartbeat(request) {
		err := t.Wire.AppendEntries(id, address, request, response)
		t.mu.Lock()
		defer t.mu.Unlock()
		t.silent[id] = err != nil
		return err
	}
	for sent := 0; ; {
		part := partOf(request, sent)
		var answer raft.AppendEntriesResponse
		err := t.Wire.AppendEntries(id, address, part, &answer)
		if sent > 0 && (err != nil || !answer.Success) {
			request.Entries = request.Entries[:sent]
			return nil
		}
		if err != nil {
			t.waitForReturn(id, request.Term)
		}
		*response = answer
		if err != nil || !answer.Success {
			return err
		}
		t.mu.Lock()
		t.progress[id] = Progress{part.Term, lastIndexOf(part), time.Now()}
		t.mu.Unlock()
		sent += len(part.Entries)
		if sent == len(request.Entries) {
			return nil
		}
	}
}

// InstallSnapshot is for Raft.
func (t *Transport) InstallSnapshot(id raft.ServerID, address raft.ServerAddress, request *raft.InstallSnapshotRequest, response *raft.InstallSnapshotResponse, data io.Reader) error {
	err := t.Wire.InstallSnapshot(id, address, request, response, data)
	if err != nil {
		t.waitForReturn(id, request.Term)
	}
	return err
}

const returnPoll = 20 * time.Millisecond

// waitForReturn holds back a failure for as long as the follower answers no heartbeat. Raft doubles its
// pause with each failure, and would leave a follower that has been away without entries for up to 10 s.
func (t *Transport) waitForReturn(id raft.ServerID, term uint64) {
	for t.isSilent(id) && t.leads(id, term) {
		select {
		case <-time.After(returnPoll):
		case <-t.closed:
			return
		}
	}
}

func (t *Transport) isSilent(id raft.ServerID) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.silent[id]
}

// leads reports whether this node is still a member's leader in a term.
func (t *Transport) leads(id raft.ServerID, term uint64) bool {
	r := t.raft.Load()
	return r != nil && r.State() == raft.Leader && r.CurrentTerm() == term &&
		slices.ContainsFunc(r.GetConfiguration().Configuration().Servers, func(s raft.Server) bool { return s.ID == id })
}

func isHeartbeat(r *raft.AppendEntriesRequest) bool {
	return r.PrevLogEntry == 0 && len(r.Entries) == 0 && r.LeaderCommitIndex == 0
}

func lastIndexOf(r *raft.AppendEntriesRequest) uint64 { return r.PrevLogEntry + uint64(len(r.Entries)) }

// partOf returns the request for the entries that follow those already sent.
func partOf(whole *raft.AppendEntriesRequest, sent int) *raft.AppendEntriesRequest {
	part := *whole
	if sent > 0 {
		previous := whole.Entries[sent-1]
		part.PrevLogEntry, part.PrevLogTerm = previous.Index, previous.Term
	}
	part.Entries = whole.Entries[sent:]
	size := 0
	for i, entry := range part.Entries {
		size += len(entry.Data) + len(entry.Extensions)
		if size > maxBatch && i > 0 {
			part.Entries = part.Entries[:i]
			break
		}
	}
	return &part
}
