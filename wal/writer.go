package wal

import (
	"errors"
	"io"
	"path/filepath"

	"github.com/worktable/worktable/wal/vfs"
)

const (
	// frameTarget is the payload at which a frame ends. It bounds what one bad byte costs Salvage.
	frameTarget = 64 << 10
	// writeTarget is how many encoded bytes wait for one write call.
	writeTarget = 256 << 10

	// The sync after a block's first write needs a journal commit, even if the block was allocated before,
	// and one after an overwrite does not. So small synced writes go into space filled with zeros, which
	// grows with the writes that it has to serve.
	smallWrite  = 32 << 10
	fillFrom    = 8 // small writes in a row
	largestFill = 1 << 20
	pageSize    = 4 << 10
)

// writer frames commits into one file. Its user serializes all calls.
type writer struct {
	file   vfs.File
	salt   uint32
	mark   int64
	end    int64  // of the frames written
	filled int64  // how far the file has been written, with frames or zeros
	length int64  // of the file
	last   uint64 // the last event framed

	buf     []byte // frames that go at end; after a failed write they are still here
	inside  bool   // the last frame ended inside a commit
	written int64  // bytes since takeWritten
	streak  int64  // small writes in a row
	step    int64  // how much was last allocated ahead
}

// createWriter makes an empty log file whose header and name are durable.
func createWriter(fsys vfs.FS, dir string, number uint64, salt uint32) (*writer, error) {
	file, err := fsys.Create(filepath.Join(dir, FileName(number)))
	if err != nil {
		return nil, err
	}
	w := &writer{file: file, salt: salt, end: fileHeaderSize}
	if err = w.writeAt(encodeFileHeader(number, w.salt), 0); err == nil {
		err = file.Sync()
	}
	if err == nil {
		err = fsys.SyncDir(dir)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return w, nil
}

func (w *writer) writeAt(b []byte, offset int64) error {
	n, err := w.file.WriteAt(b, offset)
	w.written += int64(n)
	w.filled = max(w.filled, offset+int64(n))
	w.length = max(w.length, w.filled)
	return err
}

func (w *writer) takeWritten() int64 {
	n := w.written
	w.written = 0
	return n
}

// writeCommits frames and writes whole commits, in which opMore flags all records but the last. After
// an error, a call with the records that were not framed writes the same bytes to the same place.
func (w *writer) writeCommits(queue []Record, synced int64) (framed int, err error) {
	for framed < len(queue) {
		if len(w.buf) >= writeTarget {
			if err := w.flush(); err != nil {
				return framed, err
			}
		}
		kind, n := nextFrame(queue[framed:], w.inside)
		w.frame(kind, queue[framed:framed+n], synced)
		framed, w.inside = framed+n, kind == frameFirst || kind == frameMiddle
	}
	return framed, w.flush()
}

// nextFrame picks the records of a frame, given whether the queue starts inside a commit.
func nextFrame(queue []Record, inside bool) (kind frameKind, n int) {
	if !inside {
		n = wholeCommits(queue)
		if n > 0 {
			return frameWhole, n
		}
	}
	n, ends := partOfCommit(queue)
	switch {
	case inside && ends:
		return frameLast, n
	case inside:
		return frameMiddle, n
	case ends:
		return frameWhole, n
	}
	return frameFirst, n
}

// wholeCommits counts the records of the leading commits that fit in one frame.
func wholeCommits(queue []Record) (n int) {
	cost := 0
	for i := range queue {
		cost += queue[i].cost()
		if cost > frameTarget {
			break
		}
		if queue[i].Op&opMore == 0 {
			n = i + 1
		}
	}
	return n
}

// partOfCommit counts the records of the first commit that fill a frame.
func partOfCommit(queue []Record) (n int, ends bool) {
	for cost := 0; cost < frameTarget && !ends; n++ {
		cost += queue[n].cost()
		ends = queue[n].Op&opMore == 0
	}
	return n, ends
}

func (w *writer) frame(kind frameKind, records []Record, synced int64) {
	start := len(w.buf)
	buf, last := append(w.buf, make([]byte, frameHeaderSize)...), w.last
	for i := range records {
		buf = appendRecord(buf, &records[i])
		if records[i].Op&opMore == 0 {
			last++
		}
	}
	w.buf = buf
	w.endFrame(kind, start, synced)
	w.last = last
}

// endFrame fills in the header of the frame that starts at an index of buf, and runs to its end.
func (w *writer) endFrame(kind frameKind, start int, synced int64) {
	payload := w.buf[start+frameHeaderSize:]
	h := frameHeader{kind, uint32(len(payload)), checksum(payload), w.last + 1, uint64(synced)}
	h.put(w.buf[start:], w.salt, w.end+int64(start))
}

func (w *writer) flush() error {
	if len(w.buf) == 0 {
		return nil
	}
	if err := w.writeAt(w.buf, w.end); err != nil {
		return err
	}
	w.end += int64(len(w.buf))
	w.buf = w.buf[:0]
	if cap(w.buf) > 4*writeTarget {
		w.buf = nil
	}
	return nil
}

// fillAhead follows a write of size bytes that is about to be synced.
func (w *writer) fillAhead(size int64) error {
	if size > smallWrite {
		w.streak = 0
		return nil
	}
	w.streak++
	if w.streak < fillFrom || w.end+size <= w.filled {
		return nil
	}
	from := max(w.filled, w.end)
	to := min(w.length, (w.end+min(2*w.streak*size, largestFill)+pageSize)&^(pageSize-1))
	switch err := vfs.WriteZeros(w.file, from, to-from); {
	case vfs.IsFull(err): // the commits are written, and do without
		w.streak = 0
	case err != nil:
		return err
	default:
		w.filled, w.written = to, w.written+to-from
	}
	return nil
}

// trim gives back the space after the last frame, and syncs.
func (w *writer) trim() error {
	if err := w.shrink(w.end); err != nil {
		return err
	}
	return w.file.Sync()
}

// recover makes the frames durable and cuts off the rest. It writes what follows synced again,
// because after a failed sync the system may hold those bytes in its cache and think them clean.
// It syncs even a file that looks clean: a killed recovery may have cut a tail that could come back.
func (w *writer) recover(synced int64) error {
	n, err := io.Copy(io.NewOffsetWriter(w.file, synced), io.NewSectionReader(w.file, synced, w.end-synced))
	w.written += n
	if err != nil {
		return err
	}
	return w.trim()
}

// seal ends the file and syncs it. If the disk is too full, the file stays as it was, and the error is
// refusal; after err, its state is unknown.
func (w *writer) seal(synced int64, nextSalt uint32) (refusal, err error) {
	w.buf = le.AppendUint32(append(w.buf, make([]byte, frameHeaderSize)...), nextSalt)
	w.endFrame(frameSeal, 0, synced)
	err = w.flush()
	if vfs.IsFull(err) {
		refusal, w.buf = err, w.buf[:0]
	} else if err != nil {
		return nil, err
	}
	return refusal, w.trim()
}

// markClosed follows a sync of every frame. It costs no I/O if nothing was written.
func (w *writer) markClosed() error {
	if w.mark == w.end && w.length == w.end {
		return nil
	}
	if err := w.writeAt(encodeMark(w.end), markOffset); err != nil {
		return err
	}
	return w.trim()
}
