package transport

import (
	"math"

	"github.com/hashicorp/raft"

	"github.com/worktable/worktable/runtime/raftstore/internal/disk"
)

// RequestPreVote is for Raft. A joining node asks nobody, since it would raise the term and then not win.
func (t *Transport) RequestPreVote(id raft.ServerID, address raft.ServerAddress, request *raft.RequestPreVoteRequest, response *raft.RequestPreVoteResponse) error {
	if t.log.State().Joining {
		return disk.ErrJoining
	}
	return t.Wire.RequestPreVote(id, address, request, response)
}

// A leader of two voters that gives up its vote can lose the lead before the other has heard of it. Then it
// never stands again, and refuses the other for its shorter log. But a node that this one knows as the only
// voter was in every majority since the change before, so it lacks no committed entry and may have the vote.

// favourSoleVoter returns a request for a vote or pre-vote, with the longest possible log if it is such a node's.
// Raft still compares the last terms. The node passes that, since a leader commits an entry of its own term
// before it changes members.
func (t *Transport) favourSoleVoter(command any) any {
	switch request := command.(type) {
	case *raft.RequestVoteRequest:
		if t.isSoleVoter(request.ID) {
			favoured := *request
			favoured.LastLogIndex = math.MaxUint64
			return &favoured
		}
	case *raft.RequestPreVoteRequest:
		if t.isSoleVoter(request.ID) {
			favoured := *request
			favoured.LastLogIndex = math.MaxUint64
			return &favoured
		}
	}
	return command
}

func (t *Transport) isSoleVoter(id []byte) bool {
	var voters []raft.ServerID
	for _, s := range t.raft.Load().GetConfiguration().Configuration().Servers {
		if s.Suffrage == raft.Voter {
			voters = append(voters, s.ID)
		}
	}
	return len(voters) == 1 && voters[0] == raft.ServerID(id)
}
