package transport

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/hashicorp/raft"

	"github.com/worktable/worktable/runtime/raftstore/internal/disk"
)

// An Envelope says who sends a request, and to whom. An address alone proves neither, since it can be
// mistyped or pass to another node.
type Envelope struct {
	Cluster       disk.Cluster
	From, Address string // the sender, as the members know it
	To            string
}

// A Gate decides whom a node talks to.
type Gate interface {
	Envelope(to string) Envelope
	// Admit returns why a request is refused. leaderTerm is 0 unless the request replicates a leader's log.
	Admit(from Envelope, leaderTerm uint64) error
}

// Seal puts an envelope into the header of a request. It goes before the sender's address, since Raft's
// requests have no field to spare.
func Seal(header *raft.RPCHeader, e Envelope) {
	out := binary.LittleEndian.AppendUint64(make([]byte, 0, 96), e.Cluster.Founders)
	out = binary.LittleEndian.AppendUint64(out, e.Cluster.Random)
	for _, text := range [...]string{e.From, e.Address, e.To} {
		out = append(binary.AppendUvarint(out, uint64(len(text))), text...)
	}
	header.Addr = append(out, header.Addr...)
}

// unseal undoes Seal.
func unseal(header *raft.RPCHeader) (e Envelope, err error) {
	rest := header.Addr
	if len(rest) < 16 {
		return e, errNoEnvelope
	}
	e.Cluster, rest = disk.Cluster{Founders: binary.LittleEndian.Uint64(rest), Random: binary.LittleEndian.Uint64(rest[8:])}, rest[16:]
	for _, text := range [...]*string{&e.From, &e.Address, &e.To} {
		length, n := binary.Uvarint(rest)
		if n <= 0 || length > uint64(len(rest)-n) {
			return e, errNoEnvelope
		}
		*text, rest = string(rest[n:][:length]), rest[n:][length:]
	}
	header.Addr = rest
	return e, nil
}

var errNoEnvelope = errors.New("the request does not say which cluster it is from")

// HeaderOf returns the header of one of Raft's requests, and its term if it replicates a leader's log.
func HeaderOf(command any) (header *raft.RPCHeader, leaderTerm uint64) {
	switch request := command.(type) {
	case *raft.AppendEntriesRequest:
		return &request.RPCHeader, request.Term
	case *raft.InstallSnapshotRequest:
		return &request.RPCHeader, request.Term
	case *raft.RequestVoteRequest:
		return &request.RPCHeader, 0
	case *raft.RequestPreVoteRequest:
		return &request.RPCHeader, 0
	case *raft.TimeoutNowRequest:
		return &request.RPCHeader, 0
	}
	return new(raft.RPCHeader), 0
}

// admit takes the envelope out of a request. If the gate refuses it, admit answers it and returns false.
func (t *Transport) admit(rpc raft.RPC) bool {
	header, leaderTerm := HeaderOf(rpc.Command)
	from, err := unseal(header)
	if err == nil {
		err = t.gate.Admit(from, leaderTerm)
	}
	switch {
	case err == nil:
	case rpc.Reader != nil:
		go discardSnapshot(rpc, err)
	default:
		rpc.Respond(nil, err)
	}
	return err == nil
}

// A sealingWire sends a copy of each request, with an envelope.
type sealingWire struct {
	Wire
	gate Gate
}

func sealed[Request any](w sealingWire, to raft.ServerID, request *Request) *Request {
	request = new(*request)
	header, _ := HeaderOf(request)
	Seal(header, w.gate.Envelope(string(to)))
	return request
}

func (w sealingWire) AppendEntries(id raft.ServerID, address raft.ServerAddress, request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse) error {
	return w.Wire.AppendEntries(id, address, sealed(w, id, request), response)
}

func (w sealingWire) InstallSnapshot(id raft.ServerID, address raft.ServerAddress, request *raft.InstallSnapshotRequest, response *raft.InstallSnapshotResponse, data io.Reader) error {
	return w.Wire.InstallSnapshot(id, address, sealed(w, id, request), response, data)
}

func (w sealingWire) RequestVote(id raft.ServerID, address raft.ServerAddress, request *raft.RequestVoteRequest, response *raft.RequestVoteResponse) error {
	return w.Wire.RequestVote(id, address, sealed(w, id, request), response)
}

func (w sealingWire) RequestPreVote(id raft.ServerID, address raft.ServerAddress, request *raft.RequestPreVoteRequest, response *raft.RequestPreVoteResponse) error {
	return w.Wire.RequestPreVote(id, address, sealed(w, id, request), response)
}

func (w sealingWire) TimeoutNow(id raft.ServerID, address raft.ServerAddress, request *raft.TimeoutNowRequest, response *raft.TimeoutNowResponse) error {
	return w.Wire.TimeoutNow(id, address, sealed(w, id, request), response)
}
