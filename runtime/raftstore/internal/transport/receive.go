package transport

import "github.com/hashicorp/raft"

// Consumer is for Raft.
func (t *Transport) Consumer() <-chan raft.RPC { return t.toRaft }

// SetHeartbeatHandler ignores Raft's handler. That changes the term beside the main goroutine, which
// can then count votes from one term and lead in the next, beside that term's real leader.
func (t *Transport) SetHeartbeatHandler(func(raft.RPC)) {}

// answerHeartbeat runs on the wire's goroutines. It answers the leader of the current term at once,
// so that a follower which waits for its disk does not count as lost. That is safe because the answer
// changes nothing here, and there only keeps the leader from stepping down.
func (t *Transport) answerHeartbeat(rpc raft.RPC) {
	if !t.admit(rpc) {
		return
	}
	request := rpc.Command.(*raft.AppendEntriesRequest)
	if request.Term != t.raft.Load().CurrentTerm() {
		select {
		case t.heartbeats <- rpc:
		case <-t.closed:
			rpc.Respond(nil, errClosed)
		}
		return
	}
	select {
	case t.heartbeats <- raft.RPC{Command: request, RespChan: make(chan raft.RPCResponse, 1)}:
	default:
	}
	rpc.Respond(&raft.AppendEntriesResponse{Term: request.Term, Success: true}, nil)
}

// Receive gives r the requests until Close. It gives one at a time, so the log does not change between
// a look at it and the request.
func (t *Transport) Receive(r *raft.Raft) {
	t.raft.Store(r)
	t.Wire.SetHeartbeatHandler(t.answerHeartbeat)
	for {
		select {
		case rpc := <-t.Wire.Consumer():
			if t.admit(rpc) {
				t.handle(rpc)
			}
		case rpc := <-t.heartbeats:
			t.handle(rpc)
		case <-t.wake:
		case <-t.closed:
			return
		}
		if news := t.committed.Load(); news != nil && news.PrevLogEntry <= r.LastIndex() {
			t.committed.CompareAndSwap(news, nil)
			t.appendEntries(news)
		}
	}
}

func (t *Transport) handle(rpc raft.RPC) {
	switch request := rpc.Command.(type) {
	case *raft.AppendEntriesRequest:
		rpc.RespChan <- t.appendEntries(request)
	case *raft.InstallSnapshotRequest:
		t.installSnapshot(rpc, request)
	default:
		rpc.Command = t.favourSoleVoter(request)
		rpc.RespChan <- t.ask(rpc)
	}
}

// ask gives Raft a request, and waits for the answer.
func (t *Transport) ask(rpc raft.RPC) raft.RPCResponse {
	answer := make(chan raft.RPCResponse, 1)
	rpc.RespChan = answer
	select {
	case t.toRaft <- rpc:
	case <-t.closed:
		return raft.RPCResponse{Error: errClosed}
	}
	select {
	case response := <-answer:
		return response
	case <-t.closed:
		return raft.RPCResponse{Error: errClosed}
	}
}

func (t *Transport) appendEntries(request *raft.AppendEntriesRequest) raft.RPCResponse {
	t.correct(*request)
	checked := *request
	// Raft applies all that it has up to this index, even entries that the request has not checked.
	checked.LeaderCommitIndex = min(request.LeaderCommitIndex, lastIndexOf(request))
	// What the snapshot covers is committed, and so equal to any later leader's log. Raft would look
	// for it in its own, refuse the request, and be sent a snapshot, again and again.
	if covered := t.log.Covered().Index; request.PrevLogEntry <= covered {
		checked.Entries = request.Entries[min(covered-request.PrevLogEntry, uint64(len(request.Entries))):]
		checked.PrevLogEntry, checked.PrevLogTerm = 0, 0
	}
	return t.ask(raft.RPC{Command: &checked})
}

// correct makes Raft forget a log that a snapshot has replaced, in the name of a request's sender.
func (t *Transport) correct(from raft.AppendEntriesRequest) {
	if entries := t.log.Correction(); entries != nil {
		t.ask(raft.RPC{Command: &raft.AppendEntriesRequest{RPCHeader: from.RPCHeader, Term: from.Term, Entries: entries}})
	}
}

// Committed takes a leader's word that it has committed an entry of its own term, which a follower
// would otherwise hear only with the next entry, or after 50 ms. Once the log reaches that far, Raft
// gets the request that this leader would send.
func (t *Transport) Committed(id raft.ServerID, address raft.ServerAddress, index, term uint64) {
	t.committed.Store(&raft.AppendEntriesRequest{
		RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(id), Addr: t.EncodePeer(id, address)},
		Term:      term, PrevLogEntry: index, PrevLogTerm: term, LeaderCommitIndex: index,
	})
	select {
	case t.wake <- struct{}{}:
	default:
	}
}

// Found gives an empty log the first entry of a new cluster, as a leader of term 1 would. Unlike Raft's own
// bootstrap, that can be repeated after a crash.
func (t *Transport) Found(first *raft.Log) error {
	header := raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}
	return t.ask(raft.RPC{Command: &raft.AppendEntriesRequest{RPCHeader: header, Term: first.Term, Entries: []*raft.Log{first}}}).Error
}

// Stand has the node stand for election now.
func (t *Transport) Stand() error {
	return t.ask(raft.RPC{Command: &raft.TimeoutNowRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}}}).Error
}
