package transport

import (
	"bytes"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/worktable/worktable/runtime/raftstore/internal/disk"
)

func FuzzEnvelope(f *testing.F) {
	seed := raft.RPCHeader{Addr: []byte("a:1")}
	Seal(&seed, Envelope{disk.Cluster{Founders: 1, Random: 3}, "a", "a:1", "b"})
	f.Add(seed.Addr)
	f.Fuzz(func(t *testing.T, data []byte) {
		header := raft.RPCHeader{Addr: data}
		first, err := unseal(&header)
		if err != nil {
			return
		}
		address := header.Addr
		Seal(&header, first)
		if second, err := unseal(&header); err != nil || second != first || !bytes.Equal(header.Addr, address) || !bytes.HasSuffix(data, address) {
			t.Fatalf("%+v and %q came back as %+v and %q: %v", first, address, second, header.Addr, err)
		}
	})
}
