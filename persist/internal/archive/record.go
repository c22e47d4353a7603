package archive

import (
	"context"
	"slices"
	"time"

	"github.com/worktable/worktable/persist/history"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/store"
	"github.com/worktable/worktable/wal"
)

const (
	// maxArchiveBytes bounds the block headers that a reader passes to find its place in an archive.
	maxArchiveBytes = 32 << 20
	// maxPendingBytes bounds the blocks that a writer holds in memory, for all its tables together.
	maxPendingBytes = 4 << 20
)

// Record brings the revisions and archives of a checkpoint's last manifest up to the end of the
// sealed log files. The caller holds the job lock.
func Record(ctx context.Context, s *store.Store, sealed []wal.File, next *format.Manifest) error {
	return recordFor(s, next, func(visit wal.Visit) error { return store.ReadLog(ctx, s.Dir, s.Manifest(), sealed, visit) })
}

// RecordCommit is Record for one commit that is in no log.
func RecordCommit(s *store.Store, records []wal.Record, next *format.Manifest) error {
	return recordFor(s, next, func(visit wal.Visit) error { return visit(next.Log.Event+1, records) })
}

func recordFor(s *store.Store, next *format.Manifest, readLog func(wal.Visit) error) error {
	var tables []*format.Table
	for i, t := range next.Tables {
		if len(t.Schema.Revision) > 0 {
			next.Tables[i] = t.Clone()
			tables = append(tables, next.Tables[i])
		}
	}
	return newWriter(s.Dir, &s.NextFile).record(tables, readLog)
}

// A writer writes archives, for tables that are in no published manifest. After an error, what it has
// written is a leftover.
type writer struct {
	dir       format.Dir
	nextFile  *uint64
	now       int64 // no commit without a time that it gets is newer
	recorders []*recorder
}

func newWriter(dir format.Dir, nextFile *uint64) *writer {
	return &writer{dir: dir, nextFile: nextFile, now: time.Now().UnixNano()}
}

// record adds a log to tables. It reads the log once, however many they are.
func (w *writer) record(tables []*format.Table, readLog func(wal.Visit) error) error {
	if len(tables) == 0 {
		return nil
	}
	last := store.LastCommitsOf(&format.Manifest{Tables: tables})
	byID := map[uint32]*recorder{}
	for _, t := range tables {
		if t.Schema.History > 0 {
			byID[t.ID] = w.newRecorder(t, t.Revision)
		}
	}
	err := readLog(func(event uint64, records []wal.Record) error {
		err := last.Visit(event, records)
		for err == nil && len(records) > 0 {
			n := 1
			for n < len(records) && records[n].Table == records[0].Table {
				n++
			}
			if r := byID[records[0].Table]; r != nil {
				err = r.visit(event, records[:n])
			}
			records = records[n:]
		}
		return err
	})
	for i := 0; err == nil && i < len(w.recorders); i++ {
		err = w.recorders[i].finish()
	}
	for _, t := range tables {
		t.Revision, t.Time = last[t.ID].Revision, last[t.ID].Time
	}
	return err
}

// limitPending flushes the archive with the most in memory, if all together have too much.
func (w *writer) limitPending() error {
	var largest *format.ArchiveWriter
	total := 0
	for _, r := range w.recorders {
		if r.out == nil {
			continue
		}
		total += r.out.Pending()
		if largest == nil || r.out.Pending() > largest.Pending() {
			largest = r.out
		}
	}
	if total < maxPendingBytes {
		return nil
	}
	return largest.Flush()
}

// A recorder appends to one table's history.
type recorder struct {
	*writer
	*extractor
	block *format.BlockBuilder
	out   *format.ArchiveWriter // its archive is not among the table's until it is finished
}

func (w *writer) newRecorder(t *format.Table, after uint64) *recorder {
	r := &recorder{writer: w, extractor: newExtractor(t, logCursor{at: format.After(after)}), block: format.NewBlockBuilder(after)}
	w.recorders = append(w.recorders, r)
	return r
}

// visit leaves out the commits whose time is up already. A log that has filled the disk could never be
// released if they needed room for a copy.
func (r *recorder) visit(event uint64, records []wal.Record) error {
	c, err := r.extract(event, records)
	switch t := r.table; {
	case c.Revision == 0:
		return err
	case c.Time != 0 && isExpired(t, c.Time, r.now) && r.out == nil && r.block.Empty():
		t.Archives, t.Since, r.block = nil, max(t.Since, c.Time), format.NewBlockBuilder(c.Revision)
		return nil
	}
	return r.add(c)
}

// add takes a commit, or the next part of the last one.
func (r *recorder) add(c history.Commit) error {
	if c.Revision != r.block.Revision() {
		r.block.End()
		if r.block.Full() {
			if err := r.endBlock(true); err != nil {
				return err
			}
		}
		r.block.Begin(c.Revision, c.Time)
	}
	for _, change := range c.Changes {
		if r.block.Full() {
			if err := r.endBlock(false); err != nil {
				return err
			}
		}
		r.block.Add(change, r.hash(change))
	}
	return nil
}

func (r *recorder) endBlock(endsCommit bool) error {
	if r.out == nil {
		r.out = r.dir.AppendArchive(r.takeArchive())
	}
	r.out.Add(r.block)
	if endsCommit && r.out.Size >= maxArchiveBytes {
		return r.endArchive()
	}
	return r.limitPending()
}

// takeArchive takes the last archive from the table, or makes a new one if that is full, has an earlier
// format, or has been growing for so long that it would keep its first commits well past their time.
func (r *recorder) takeArchive() format.Archive {
	t := r.table
	if n := len(t.Archives); n > 0 {
		last := t.Archives[n-1]
		if last.Size < maxArchiveBytes && last.Format == format.Version && time.Duration(r.now-last.Started) < slack(t) {
			t.Archives = t.Archives[:n-1]
			return last
		}
	}
	*r.nextFile++
	return format.Archive{Number: *r.nextFile - 1, Started: r.now}
}

func (r *recorder) endArchive() error {
	out := r.out
	r.out = nil
	out.Extended = max(out.Extended, r.now)
	r.table.Archives = append(slices.Clip(r.table.Archives), out.Archive)
	return out.Flush()
}

// finish syncs the table's archives, and brings their descriptions up to date.
func (r *recorder) finish() error {
	r.block.End()
	if !r.block.Empty() {
		if err := r.endBlock(true); err != nil {
			return err
		}
	}
	if r.out == nil {
		return nil
	}
	return r.endArchive()
}
