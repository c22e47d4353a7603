package wal

import (
	"errors"
	"time"

	"github.com/worktable/worktable/wal/errs"
)

// Settle waits until an event is durable. Under a sync interval it returns at once.
func (l *Log) Settle(id uint64) error {
	if l.opts.SyncInterval > 0 {
		return nil
	}
	return l.group.await(l, id)
}

// Sync waits until every commit appended so far is durable.
func (l *Log) Sync() error { return l.group.await(l, l.Last()) }

// breakDown ends all I/O after a failed write or sync, whose effect on the file is unknown.
func (l *Log) breakDown(cause error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.broken == nil {
		l.broken = failure(cause)
		l.queue, l.queued = nil, 0
		if l.refusal == nil {
			l.refuse(l.broken)
		}
	}
	return l.broken
}

// write empties the queue into the file. A failure reaches writers through breakDown.
func (l *Log) write() {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	_ = l.writeLocked(false)
}

func (l *Log) writeLocked(syncFollows bool) error {
	l.mu.Lock()
	batch, synced, err := l.queue, l.active().Size, l.broken
	if err != nil || len(batch) == 0 {
		l.mu.Unlock()
		return err
	}
	l.queue, l.queued, l.taken = l.spare, 0, l.queued
	l.retune()
	l.mu.Unlock()

	w := l.w
	start := w.end
	err = w.writeCommits(batch, synced)
	if err == nil && syncFollows && l.opts.SyncInterval <= 0 {
		err = w.preallocate(w.end - start)
	}
	if err == nil && l.opts.Removed != nil {
		for i := range batch {
			if batch[i].Op&^opMore == Remove {
				l.opts.Removed(batch[i].Table)
			}
		}
	}
	clear(batch)
	if l.spare = batch[:0]; cap(batch) > 2*queueBytes/recordCost {
		l.spare = nil
	}
	if err != nil {
		return l.breakDown(err)
	}

	l.mu.Lock()
	l.bytes, l.taken = l.bytes+w.end-start, 0
	l.written += w.takeWritten()
	bytes := l.bytes
	l.retune()
	l.mu.Unlock()
	if l.opts.Wrote != nil {
		l.opts.Wrote(bytes)
	}
	return nil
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

	if err := w.file.Sync(); err != nil {
		return l.breakDown(err)
	}
	l.mu.Lock()
	l.active().Size, l.active().Last = end, last
	l.synced.Store(last)
	l.mu.Unlock()
	return nil
}

// drain writes in the background for as long as writers keep ahead of it.
func (l *Log) drain() {
	for busy := true; busy; {
		l.write()
		l.mu.Lock()
		busy = l.queued > drainBytes
		l.draining = busy
		l.retune()
		l.mu.Unlock()
	}
}

// arm sets the timer for commits that are no older than since. It is called with mu held.
func (l *Log) arm(since time.Time) {
	l.armed = true
	l.background.Add(1)
	l.timer = time.AfterFunc(l.opts.SyncInterval/2-time.Since(since), l.tick)
}

func (l *Log) tick() {
	defer l.background.Done()
	start := time.Now()
	err := l.flush()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.armed = false
	if err == nil && l.last > l.synced.Load() && !errors.Is(l.refusal, errs.ErrClosed) {
		l.arm(start)
	}
	l.retune()
}

// Seal syncs every commit appended so far, ends the active file, and returns the start of the next.
// If the active file has no commits, it stays, and Seal returns its start. Append goes on meanwhile.
func (l *Log) Seal() (Position, error) {
	l.sealMu.Lock()
	defer l.sealMu.Unlock()
	if l.w == nil {
		return Position{}, errs.ErrClosed
	}
	l.mu.Lock()
	active, last, err := *l.active(), l.last, l.broken
	l.mu.Unlock()
	if err != nil || last == active.After {
		return Position{active.Number, active.After}, err
	}

	// The slow steps come before the locks, so that commits wait for one sync of little data.
	next, err := createWriter(l.fsys, l.dir, active.Number+1)
	if err != nil {
		return Position{}, err
	}
	if l.opts.SyncInterval > 0 {
		err = l.flush()
	}
	if err == nil {
		last, err = l.switchTo(next)
	}
	if err != nil {
		return Position{}, errors.Join(err, next.file.Close())
	}
	return Position{active.Number + 1, last}, nil
}

func (l *Log) switchTo(next *writer) (last uint64, err error) {
	l.syncMu.Lock()
	defer l.syncMu.Unlock()
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	if err := l.writeLocked(false); err != nil {
		return 0, err
	}
	old := l.w
	l.mu.Lock()
	synced := l.active().Size
	l.mu.Unlock()
	if err := old.seal(synced); err != nil {
		return 0, l.breakDown(err)
	}
	_ = old.file.Close() // it is synced, so an error here could lose nothing
	next.last, next.buf, next.streak = old.last, old.buf, old.streak
	l.w = next

	l.mu.Lock()
	defer l.mu.Unlock()
	sealed := l.active()
	sealed.Size, sealed.Last, sealed.Sealed = old.end, old.last, true
	l.files = append(l.files, File{Number: sealed.Number + 1, After: old.last, Last: old.last, Size: next.end})
	l.bytes += frameHeaderSize + next.end
	l.written += old.takeWritten() + next.takeWritten()
	l.synced.Store(old.last)
	l.retune()
	return old.last, nil
}

// Close syncs every commit, marks the end of the log and gives back preallocated space. After a
// failed write or sync it writes nothing and returns that failure. Later calls do nothing.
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
	return errors.Join(err, w.file.Close())
}
