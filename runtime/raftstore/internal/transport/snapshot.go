package transport

import (
	"errors"
	"io"
	"time"

	"github.com/hashicorp/raft"

	"github.com/worktable/worktable/runtime/raftstore/internal/disk"
)

func (t *Transport) installSnapshot(rpc raft.RPC, request *raft.InstallSnapshotRequest) {
	in, out := io.Pipe()
	answer := make(chan raft.RPCResponse, 1)
	// The wire goes on with the connection once it has the answer, so that comes after the last byte.
	go func() {
		_, err := io.Copy(out, rpc.Reader)
		out.CloseWithError(err)
		_, _ = io.Copy(io.Discard, rpc.Reader) // if this fails, so does the answer
		rpc.RespChan <- <-answer
	}()
	answer <- t.offerSnapshot(request, impatientReader{in, out})
	in.CloseWithError(nil)
}

func (t *Transport) offerSnapshot(request *raft.InstallSnapshotRequest, content io.Reader) raft.RPCResponse {
	// A heartbeat has Raft check the sender's term.
	heartbeat := raft.AppendEntriesRequest{RPCHeader: request.RPCHeader, Term: request.Term}
	answer := t.appendEntries(&heartbeat)
	if answer.Error != nil {
		return raft.RPCResponse{Error: answer.Error}
	}
	state := answer.Response.(*raft.AppendEntriesResponse)
	// With a snapshot that it does not need, Raft would go back to that snapshot's list of members.
	if !state.Success || t.log.Holds(disk.Position{Index: request.LastLogIndex, Term: request.LastLogTerm}) {
		return raft.RPCResponse{Response: &raft.InstallSnapshotResponse{RPCHeader: state.RPCHeader, Term: state.Term, Success: state.Success}}
	}
	defer t.correct(heartbeat)
	return t.ask(raft.RPC{Command: request, Reader: content})
}

func discardSnapshot(rpc raft.RPC, reason error) {
	_, err := io.Copy(io.Discard, rpc.Reader)
	rpc.Respond(nil, errors.Join(reason, err))
}

var errStalled = errors.New("the leader has stopped sending the snapshot")

// An impatientReader gives up on a silent sender. Raft reads a snapshot on its main goroutine and
// with no deadline, and meanwhile hears no other leader.
type impatientReader struct {
	in  *io.PipeReader
	out *io.PipeWriter
}

func (r impatientReader) Read(p []byte) (int, error) {
	timer := time.AfterFunc(Timeout, func() { r.out.CloseWithError(errStalled) })
	defer timer.Stop()
	return r.in.Read(p)
}
