package wal

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
)

const (
	// queueBytes bounds the queue. A commit is let in whenever the queue is below it, so one of any
	// size gets through, and the next writer finds the queue full.
	queueBytes = 4 << 20
	// drainBytes is the queue size that starts a background write under a sync interval.
	drainBytes = 512 << 10
)

// Log is an open log. It is safe for concurrent use, and runs no goroutine while it is idle.
//
// Its locks are taken in the order sealMu, syncMu, writeMu, mu. Append mostly needs only mu, which is
// never held across I/O.
type Log struct {
	fsys vfs.FS
	dir  string
	opts Options

	mu     sync.Mutex
	queue  []Record // commits not written yet; opMore flags all records of one but the last
	queued int      // their cost
	taken  int      // the cost of those that have left the queue, and are not in bytes yet
	quiet  int      // up to this cost Append has nothing to do but queue; see retune
	last   uint64

	// See space.go.
	promised     int64 // the size in the file of the queued commits
	space        int64 // how much more may be promised
	loans        int   // of the reserve, under way
	leastReserve atomic.Int64
	full         atomic.Bool

	files      []File
	salts      []uint32 // of the files
	bytes      int64
	limit      int64
	lifts      int // calls of LiftLimit under way
	written    int64
	room       sync.Cond // signalled when bytes, limit, loans or refusal may let a writer go on
	refusal    error     // why Append fails for good
	suspension error     // why it fails until Resume
	stall      error     // why it fails until what a full disk refused has been written
	broken     error     // why no more I/O happens
	timer      *time.Timer
	armed      bool // the timer is set, or its sync is running
	failing    bool // its last sync failed; only tick uses this
	draining   bool
	health     Health

	synced     atomic.Uint64
	group      Group
	background sync.WaitGroup

	sealMu sync.Mutex // held by Seal and Close
	syncMu sync.Mutex // held across a sync; writes go on meanwhile

	writeMu sync.Mutex
	w       *writer  // replaced only under all three I/O locks; nil once closed
	next    *writer  // the file that a seal is switching to
	spare   []Record // the queue's other buffer
}

func newLog(fsys vfs.FS, dir string, opts Options, chain []scanned, w *writer) *Log {
	l := &Log{fsys: fsys, dir: dir, opts: opts, files: filesOf(chain), w: w, last: w.last, written: w.takeWritten()}
	l.room.L = &l.mu
	l.synced.Store(w.last)
	for _, f := range chain {
		l.bytes, l.salts = l.bytes+f.Size, append(l.salts, f.salt)
	}
	return l
}

// Append queues a commit of one record and returns its event ID. It blocks while the queue is full
// or the log is at its limit. After an error, such as a full disk, nothing is queued and no ID is taken.
func (l *Log) Append(r Record) (id uint64, err error) {
	if !r.Op.valid() {
		return 0, invalidOp(r.Op)
	}
	cost, size := r.cost(), int64(r.size())
	l.mu.Lock()
	if l.queued+cost > l.quiet || size > l.space {
		if err := l.admit(cost, size); err != nil {
			l.mu.Unlock()
			return 0, err
		}
	}
	l.queue = append(l.queue, r)
	id = l.count(cost, size)
	l.mu.Unlock()
	return id, nil
}

// AppendBatch is Append for a commit of several records, which survive a crash together or not at
// all. The caller may reuse the slice. An empty batch takes no ID, and gives Last.
func (l *Log) AppendBatch(records []Record) (id uint64, err error) {
	cost, size := 0, int64(0)
	for i := range records {
		if !records[i].Op.valid() {
			return 0, invalidOp(records[i].Op)
		}
		cost, size = cost+records[i].cost(), size+int64(records[i].size())
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(records) == 0 {
		return l.last, l.err()
	}
	if l.queued+cost > l.quiet || size > l.space {
		if err := l.admit(cost, size); err != nil {
			return 0, err
		}
	}
	start := len(l.queue)
	l.queue = append(l.queue, records...)
	for i := start; i < len(l.queue)-1; i++ {
		l.queue[i].Op |= opMore
	}
	return l.count(cost, size), nil
}

// count accounts for a commit that has been queued, and gives it its ID.
func (l *Log) count(cost int, size int64) uint64 {
	l.queued, l.promised, l.space = l.queued+cost, l.promised+size, l.space-size
	l.last++
	return l.last
}

func invalidOp(op Op) error { return fmt.Errorf("wal: record with unknown operation %d", op) }

// admit waits until a commit may be queued, and starts what it needs in the background. It is
// called with mu held, and may let go of it meanwhile.
func (l *Log) admit(cost int, size int64) error {
	if cost > MaxCommit {
		return fmt.Errorf("%w: a commit of %d bytes is past the limit of %d", errs.ErrTooLarge, cost, MaxCommit)
	}
	if l.stall != nil && l.refusal == nil {
		l.writeUnlocked() // the disk may have room again
	}
	for l.err() == nil && (l.queued >= l.queueRoom() || size > l.space) {
		switch {
		case l.atLimit(), l.loans > 0:
			l.room.Wait()
		case l.queued >= l.queueRoom():
			l.writeUnlocked()
		default:
			if err := l.makeSpace(size); err != nil {
				return err
			}
		}
	}
	if err := l.err(); err != nil {
		return err
	}
	if l.opts.SyncInterval > 0 {
		if !l.armed {
			l.arm(l.opts.SyncInterval / 2)
		}
		if !l.draining && l.queued+cost > drainBytes {
			l.draining = true
			l.background.Go(l.drain)
		}
	}
	l.retune()
	return nil
}

// writeUnlocked lets go of mu for a write.
func (l *Log) writeUnlocked() {
	l.mu.Unlock()
	defer l.mu.Lock()
	l.write()
}

func (l *Log) isLimited() bool { return l.limit > 0 && l.lifts == 0 }

func (l *Log) atLimit() bool { return l.isLimited() && l.bytes >= l.limit }

// queueRoom is the cost at which the queue must be written before it takes more. Near the limit
// that is what is left of it: writers that passed it by a whole queue would wait that much longer.
func (l *Log) queueRoom() int {
	if !l.isLimited() {
		return queueBytes
	}
	return int(max(0, min(queueBytes, l.limit-l.bytes-int64(l.taken))))
}

// retune turns every reason for which Append must call admit into one comparison. It follows each
// change to what it reads.
func (l *Log) retune() {
	timed := l.opts.SyncInterval > 0
	switch {
	case l.err() != nil || timed && !l.armed:
		l.quiet = 0
	case timed && !l.draining:
		l.quiet = min(drainBytes, l.queueRoom())
	default:
		l.quiet = l.queueRoom()
	}
}

// Last returns the newest event ID given.
func (l *Log) Last() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.last
}

// Synced returns the newest event ID that is durable.
func (l *Log) Synced() uint64 { return l.synced.Load() }

// Files returns the files that are not released, oldest first. The last is the active one.
func (l *Log) Files() []File {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.files)
}

// Salt returns the salt of a file that is not released.
func (l *Log) Salt(file uint64) uint32 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.salts[file-l.files[0].Number]
}

// Bytes returns how much the files that are not released hold, synced or not.
func (l *Log) Bytes() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.bytes
}

// BytesWritten returns how much was written since Open, preallocation included.
func (l *Log) BytesWritten() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.written
}

// Release forgets the sealed files before a position. Deleting them is up to the caller.
func (l *Log) Release(to Position) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.files[0].Sealed && l.files[0].Number < to.File {
		l.bytes -= l.files[0].Size
		l.files, l.salts = l.files[1:], l.salts[1:]
		l.full.Store(false)
	}
	l.retune()
	l.room.Broadcast()
}

// SetLimit makes Append block while Bytes is at least limit, which it passes by about one commit at
// most; 0 lifts it. Sync and Seal never wait for it.
func (l *Log) SetLimit(limit int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.limit = limit
	l.retune()
	l.room.Broadcast()
}

// LiftLimit lets writers pass the limit, and returns once a channel is closed and the limit holds again.
func (l *Log) LiftLimit(until <-chan struct{}) {
	change := func(by int) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.lifts += by
		l.retune()
		l.room.Broadcast()
	}
	change(1)
	<-until
	change(-1)
}
