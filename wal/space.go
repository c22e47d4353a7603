package wal

import (
	"math/bits"
	"sync"
	"time"

	"github.com/worktable/worktable/wal/vfs"
)

// Other writers build on a commit as soon as it is queued, so by the time that it is written it can no
// longer be taken back. Append therefore queues a commit only once the active file has space allocated
// for it, and a full disk refuses it before anyone has seen it.
//
// Behind that space the file holds a reserve that no commit may use. Freeing space takes space, for a
// manifest or a small checkpoint, and the log's owner borrows the reserve for that.

const (
	// Space is allocated ahead in steps that double, so that a brief run takes little and a long one few calls.
	firstStep, largestStep = pageSize, 2 << 20
	// framing covers the seal, and the frame headers of a write that the commits' own shares do not.
	framing = 8 * frameHeaderSize

	// The reserve grows with the log, since a longer one takes more room to checkpoint.
	reserveShare, largestReserveShare = 16, 1 << 20
	// longestLoan bounds how long a commit that needs space waits for the reserve to come back.
	longestLoan = time.Second
)

// size returns the most that a record adds to the file, with its share of the frames' headers.
func (r *Record) size() int {
	uvarint := func(n uint64) int { return (bits.Len64(n|1) + 6) / 7 }
	n := 2 + uvarint(uint64(r.Table)) + uvarint(uint64(r.Link)) + uvarint(uint64(len(r.Row))) + len(r.Row) + r.cost()/512
	if r.Auto != 0 {
		n += uvarint(r.Auto)
	}
	return n
}

// SetReserve sets the part of the reserve that does not depend on the log's size.
func (l *Log) SetReserve(bytes int64) { l.leastReserve.Store(bytes) }

// Full reports whether the disk has refused a commit its space, and has given none since, nor has any
// file been released.
func (l *Log) Full() bool { return l.full.Load() }

// LendReserve frees all the space that no queued commit needs, until the function that it returns is called.
// Meanwhile a commit waits rather than take the space back.
func (l *Log) LendReserve() (end func()) {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	l.mu.Lock()
	l.loans++
	l.space = 0
	promised, usable := l.promised, l.w != nil && l.broken == nil
	l.mu.Unlock()
	if usable {
		if err := l.w.shrink(l.w.used() + promised + framing); err != nil {
			_ = l.breakDown(err) // it reaches writers through Err
		}
	}
	endLoan := sync.OnceFunc(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.loans--
		l.room.Broadcast()
	})
	timer := time.AfterFunc(longestLoan, endLoan)
	return func() {
		timer.Stop()
		endLoan()
	}
}

// countSpace works out how much is left for further commits. It is called with writeMu and mu held.
func (l *Log) countSpace() {
	free := l.w.length - l.w.used()
	if l.next != nil { // a commit may end up in either file
		free = min(free, l.next.length-l.next.used())
	}
	l.space = free - l.promised - framing - l.reserve()
	if l.loans > 0 {
		l.space = min(l.space, 0)
	}
}

// reserve is called with mu held.
func (l *Log) reserve() int64 {
	return l.leastReserve.Load() + min(l.bytes/reserveShare, largestReserveShare)
}

// makeSpace tries to get space for a commit. It is called with mu held, and lets go of it meanwhile.
func (l *Log) makeSpace(size int64) error {
	l.mu.Unlock()
	defer l.mu.Lock()
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	err := l.allocate(size)
	if !vfs.IsFull(err) {
		return err
	}
	l.mu.Lock()
	if !l.full.Swap(true) {
		l.health.Failures++
	}
	bytes := l.bytes
	l.mu.Unlock()
	if l.opts.Wrote != nil {
		l.opts.Wrote(bytes) // a checkpoint may make room
	}
	return passingFailure(err)
}

// allocateAhead runs in the background under a sync interval, so that writers seldom have to do any I/O.
func (l *Log) allocateAhead() {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	if l.w != nil {
		_ = l.allocate(l.w.step / 2) // a writer that needs the space meets the failure itself
	}
}

// allocateNext gives the next file the space that lets writers go on while the active one is sealed.
func (l *Log) allocateNext(next *writer) error {
	l.writeMu.Lock()
	step := l.w.step
	l.writeMu.Unlock()
	l.mu.Lock()
	bytes, lent := l.reserve()+framing+step, l.loans > 0
	l.mu.Unlock()
	if lent || step == 0 {
		return nil
	}
	if err := next.extend(bytes); !vfs.IsFull(err) {
		return err
	}
	return nil // writers wait for the seal instead
}

// setNext needs writeMu.
func (l *Log) setNext(next *writer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.next = next
	l.countSpace()
}

// allocate makes the space at least size, unless a loan or a failure has come first. The caller holds writeMu.
func (l *Log) allocate(size int64) error {
	l.mu.Lock()
	if l.err() != nil || l.loans > 0 {
		l.mu.Unlock()
		return nil
	}
	l.countSpace()
	missing := size - l.space
	l.mu.Unlock()
	if missing <= 0 {
		return nil
	}
	if err := l.w.grow(missing); vfs.IsFull(err) {
		return err
	} else if err != nil {
		return l.breakDown(err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.countSpace()
	l.full.Store(false)
	return nil
}

// used is where the frames end, those included that are not written yet.
func (w *writer) used() int64 { return w.end + int64(len(w.buf)) }

// grow makes the file longer by so many bytes and, if the disk has room for that, by a step more.
func (w *writer) grow(missing int64) error {
	w.step = min(max(2*w.step, firstStep), largestStep)
	err := w.extend(missing + w.step)
	if vfs.IsFull(err) {
		w.step = 0
		err = w.extend(missing)
	}
	return err
}

// extend keeps nothing if it fails, or one commit that is too large would leave the disk full.
func (w *writer) extend(bytes int64) error {
	err := w.file.Allocate(w.length, bytes)
	switch {
	case err == nil:
		w.length += bytes
	case vfs.IsFull(err):
		if err := w.file.Truncate(w.length); err != nil {
			return err
		}
	}
	return err
}

// shrink cuts the file to a length, if it is longer.
func (w *writer) shrink(length int64) error {
	if w.length <= length {
		return nil
	}
	if err := w.file.Truncate(length); err != nil {
		return err
	}
	w.length, w.filled = length, min(w.filled, length)
	return nil
}
