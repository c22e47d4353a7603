package keyplan

import (
	"sync/atomic"

	"github.com/worktable/worktable/wal/borrow"
)

// A KeyBuffer has room for the keys of a few Bounds, so that they need no allocations of their own. It is
// safe for concurrent use. The zero value is empty, and a nil one has no room.
type KeyBuffer struct {
	used  atomic.Int32
	bytes [48]byte
}

// keep returns a copy of key. Each byte of the buffer is written only once, so the string never changes.
func (k *KeyBuffer) keep(key []byte) string {
	if k != nil {
		start := int(k.used.Load())
		if end := start + len(key); end <= len(k.bytes) && k.used.CompareAndSwap(int32(start), int32(end)) {
			copy(k.bytes[start:], key)
			return borrow.String(k.bytes[start:end])
		}
	}
	return string(key)
}
