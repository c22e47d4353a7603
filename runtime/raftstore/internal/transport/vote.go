package transport

import (
	"math"

	"github.com/hashicorp/raft"
)

// A leader of two voters that gives up its vote can lose the lead before the other has heard of it. Then it
// never stands again, and refuses the other for its shorter log. But a node that this one knows as the only
// voter was in every majority since the change before, so it lacks no committed entry and may have the vote.

// favourSoleVoter returns a request for a vote or pre-vote, with the longest possible log if it is such a node's.
// Raft still compares the last terms, which keeps out a node that has started again on an empty disk. The rightful
// one passes, since a leader commits an entry of its own term before it changes members.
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
