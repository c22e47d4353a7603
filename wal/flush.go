package wal

import (
	"cmp"
	"errors"
	"time"

	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
)

// Settle waits until an event is durable. Under a sync interval it returns at once.
func (l *Log) Settle(id uint64) error {
	if l.opts.SyncInterval > 0 {
		return nil
	}
	return l.group.Await(&l.synced, id, l.flush)
}

// Sync waits until every commit appended so far is durable.
func (l *Log) Sync() error {
	last := l.Last()
	if l.synced.Load() >= last {
		return l.check()
	}
	return l.group.Await(&l.synced, last, l.flush)
}

func (l *Log) check() error {
	if l.opts.Check == nil {
		return nil
	}
	if err := l.opts.Check(); err != nil {
		return l.breakDown(err)
	}
	return nil
}

// write empties the queue into the file. A failure reaches writers through Err.
func (l *Log) write() {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	_ = l.writeLocked(false)
}

func (l *Log) writeLocked(syncFollows bool) error {
	l.mu.Lock()
	batch, synced, err := l.queue, l.active().Size, l.broken
	if err != nil || l.w == nil || len(batch) == 0 && l.stall == nil {
		l.mu.Unlock()
		return err
	}
	l.queue, l.queued, l.taken, l.promised = l.spare, 0, l.queued, 0
	l.retune()
	l.mu.Unlock()

	w := l.w
	start := w.end
	framed, err := w.writeCommits(batch, synced)
	if err == nil && syncFollows && l.opts.SyncInterval <= 0 {
		err = w.fillAhead(w.end - start)
	}
	if err != nil && !vfs.IsFull(err) {
		l.spare = nil // it is the queue now
		return l.breakDown(err)
	}
	if l.opts.Removed != nil {
		for i := range batch[:framed] {
			if batch[i].Op&^opMore == Remove {
				l.opts.Removed(batch[i].Table)
			}
		}
	}

	l.mu.Lock()
	if err == nil {
		l.stall = nil
	} else {
		err = l.stallOn(err, batch[framed:])
	}
	l.bytes, l.taken = l.bytes+w.end-start, 0
	l.written += w.takeWritten()
	bytes := l.bytes
	l.countSpace()
	l.retune()
	l.mu.Unlock()

	clear(batch)
	l.spare = batch[:0]
	if cap(batch) > 2*queueBytes/recordCost {
		l.spare = nil
	}
	if l.opts.Wrote != nil {
		l.opts.Wrote(bytes)
	}
	return err
}

func (l *Log) active() *File { return &l.files[len(l.files)-1] }

// flush writes and syncs all that is queued.
func (l *Log) flush() error {
	l.syncMu.Lock()
	defer l.syncMu.Unlock()

	l.writeMu.Lock()
	w, err := l.w, l.writeLocked(true)
	if err != nil || w == nil || w.last == l.synced.Load() {
		l.writeMu.Unlock()
		return err
	}
	end, last := w.end, w.last
	l.writeMu.Unlock()

	start := time.Now()
	if err := w.file.Sync(); err != nil {
		return l.breakDown(err)
	}
	took := time.Since(start)
	if err := l.check(); err != nil {
		return err
	}
	l.mu.Lock()
	l.health.countSync(took)
	l.active().Size, l.active().Last = end, last
	l.synced.Store(last)
	l.mu.Unlock()
	return nil
}

// drain writes in the background for as long as writers keep ahead of it.
func (l *Log) drain() {
	for busy := true; busy; {
		l.write()
		l.allocateAhead()
		l.mu.Lock()
		busy = l.queued > drainBytes && l.stall == nil
		l.draining = busy
		l.retune()
		l.mu.Unlock()
	}
}

// arm sets the timer for a sync. It is called with mu held.
func (l *Log) arm(delay time.Duration) {
	l.armed = true
	l.background.Add(1)
	l.timer = time.AfterFunc(delay, l.tick)
}

func (l *Log) tick() {
	defer l.background.Done()
	start := time.Now()
	err := l.flush()
	if err != nil && !l.failing && l.opts.Failed != nil {
		l.opts.Failed(err)
	}
	l.failing = err != nil
	l.allocateAhead()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.armed = false
	switch {
	case l.broken != nil || errors.Is(l.refusal, errs.ErrClosed):
	case l.stall != nil:
		l.arm(stallRetry)
	case l.opts.SyncInterval > 0 && l.last > l.synced.Load():
		l.arm(l.opts.SyncInterval/2 - time.Since(start)) // those commits are no older than start
	}
	l.retune()
}

// Seal syncs every commit appended so far, ends the active file, and returns the start of the next.
// If the active file has no commits, it stays, and Seal returns its start. Append goes on meanwhile.
func (l *Log) Seal() (Position, error) { return l.seal(false) }

// Fork is Seal, even of a file with no commits. A copy of a log calls it, after which its active
// file cannot be taken for the original's or for another copy's.
func (l *Log) Fork() error {
	_, err := l.seal(true)
	return err
}

func (l *Log) seal(evenIfEmpty bool) (Position, error) {
	l.sealMu.Lock()
	defer l.sealMu.Unlock()
	if l.w == nil {
		return Position{}, errs.ErrClosed
	}
	l.mu.Lock()
	active, last, err := *l.active(), l.last, l.broken
	l.mu.Unlock()
	if err != nil || last == active.After && !evenIfEmpty {
		return Position{active.Number, active.After}, err
	}

	// The slow steps come before the locks, so that commits wait for one sync of little data.
	next, err := createWriter(l.fsys, l.dir, active.Number+1, NewSalt())
	if err != nil {
		return Position{}, err
	}
	if l.opts.SyncInterval > 0 {
		err = cmp.Or(l.allocateNext(next), l.flush())
	}
	if err == nil {
		last, err = l.switchTo(next)
	}
	if err != nil {
		return Position{}, errors.Join(err, next.shrink(next.end), next.file.Close())
	}
	return Position{active.Number + 1, last}, nil
}

func (l *Log) switchTo(next *writer) (last uint64, err error) {
	l.syncMu.Lock()
	defer l.syncMu.Unlock()
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	l.setNext(next)
	defer l.setNext(nil)
	if err := l.writeLocked(false); err != nil {
		return 0, err
	}
	old := l.w
	l.mu.Lock()
	synced := l.active().Size
	l.mu.Unlock()
	start := time.Now()
	refusal, err := old.seal(synced, next.salt)
	if err != nil {
		return 0, l.breakDown(err)
	}
	took := time.Since(start)
	if err := cmp.Or(refusal, l.check()); err != nil {
		return 0, err
	}
	_ = old.file.Close() // it is synced, so an error here could lose nothing
	next.last, next.buf, next.streak, next.step = old.last, old.buf, old.streak, old.step
	l.w = next

	l.mu.Lock()
	defer l.mu.Unlock()
	sealed := l.active()
	sealed.Size, sealed.Last, sealed.Sealed = old.end, old.last, true
	l.files = append(l.files, File{Number: sealed.Number + 1, After: old.last, Last: old.last, Size: next.end})
	l.salts = append(l.salts, next.salt)
	l.health.countSync(took)
	l.bytes += frameHeaderSize + sealSize + next.end
	l.written += old.takeWritten() + next.takeWritten()
	l.synced.Store(old.last)
	l.retune()
	return old.last, nil
}

// Close syncs every commit, marks the end of the log and gives back the space set aside. After a
// fatal failure of I/O it writes nothing and returns that failure. Later calls do nothing.
func (l *Log) Close() error {
	l.sealMu.Lock()
	defer l.sealMu.Unlock()
	if l.w == nil {
		return nil
	}
	l.mu.Lock()
	l.refuse(errs.ErrClosed)
	if l.armed && l.timer.Stop() {
		l.background.Done()
	}
	l.mu.Unlock()
	l.background.Wait()

	err := l.flush()
	l.syncMu.Lock()
	defer l.syncMu.Unlock()
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	w := l.w
	l.w, l.spare = nil, nil
	if err == nil {
		if err = w.markClosed(); err != nil {
			err = l.breakDown(err)
		}
	}
	l.mu.Lock()
	l.broken = cmp.Or(l.broken, err) // commits that a full disk kept out will never be written now
	l.mu.Unlock()
	return errors.Join(err, w.file.Close())
}
