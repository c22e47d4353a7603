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
	// tablesPerPass bounds the archives that are open at once.
	tablesPerPass = 3
)

// Record brings the revisions and archives of a checkpoint's last manifest up to the end of the
// sealed log files. The caller has the turn.
func Record(ctx context.Context, s *store.Store, sealed []wal.File, next *format.Manifest) error {
	var tables []*format.Table
	for i, t := range next.Tables {
		if len(t.Schema.Revision) > 0 {
			next.Tables[i] = t.Clone()
			tables = append(tables, next.Tables[i])
		}
	}
	w := writer{s.Dir, &s.NextFile, time.Now().UnixNano()}
	return w.record(tables, func(visit wal.Visit) error {
		return store.ReadLog(ctx, s.Dir, s.Manifest(), sealed, visit)
	})
}

// A writer writes archives.
type writer struct {
	dir      format.Dir
	nextFile *uint64
	now      int64 // no commit that it gets is newer
}

func (w writer) newFile() uint64 {
	*w.nextFile++
	return *w.nextFile - 1
}

// record adds a log to tables that are in no published manifest.
func (w writer) record(tables []*format.Table, readLog func(wal.Visit) error) error {
	for len(tables) > 0 {
		revisions := store.RevisionsOf(&format.Manifest{Tables: tables})
		var recorders []*recorder
		var later []*format.Table
		for _, t := range tables {
			switch {
			case t.Schema.History == 0:
			case len(recorders) < tablesPerPass:
				recorders = append(recorders, w.newRecorder(t, t.Revision))
			default:
				later = append(later, t)
			}
		}
		if err := pass(readLog, revisions, recorders); err != nil {
			return err
		}
		for _, t := range tables {
			if !slices.Contains(later, t) {
				t.Revision = revisions[t.ID]
			}
		}
		tables = slices.DeleteFunc(later, func(t *format.Table) bool { return revisions[t.ID] == t.Revision })
	}
	return nil
}

func pass(readLog func(wal.Visit) error, revisions store.Revisions, recorders []*recorder) error {
	for _, r := range recorders {
		defer r.abandon()
	}
	err := readLog(func(event uint64, records []wal.Record) error {
		err := revisions.Visit(event, records)
		for i := 0; err == nil && i < len(recorders); i++ {
			err = recorders[i].visit(event, records)
		}
		return err
	})
	for i := 0; err == nil && i < len(recorders); i++ {
		err = recorders[i].finish()
	}
	return err
}

// A recorder appends to one table's history.
type recorder struct {
	writer
	extractor
	block *format.BlockBuilder
	out   *format.ArchiveWriter // its archive is not among the table's until it is finished
}

func (w writer) newRecorder(t *format.Table, after uint64) *recorder {
	return &recorder{writer: w, extractor: extractor{table: t}, block: format.NewBlockBuilder(after)}
}

func (r *recorder) visit(event uint64, records []wal.Record) error {
	c, err := r.extract(event, records)
	if c.Revision == 0 {
		return err
	}
	return r.add(c)
}

func (r *recorder) add(c history.Commit) error {
	r.block.Add(c, r.hashes(c))
	if r.block.Full() {
		return r.endBlock()
	}
	return nil
}

func (r *recorder) endBlock() (err error) {
	if r.out == nil {
		r.out, err = r.dir.AppendArchive(r.takeArchive())
		if err != nil {
			return err
		}
	}
	if err := r.out.Add(r.block); err != nil || r.out.Size < maxArchiveBytes {
		return err
	}
	return r.endArchive()
}

// takeArchive takes the last archive from the table, or makes a new one if that is full or has been
// growing for so long that it would keep its first commits well past their time.
func (r *recorder) takeArchive() format.Archive {
	t := r.table
	if n := len(t.Archives); n > 0 {
		if last := t.Archives[n-1]; last.Size < maxArchiveBytes && time.Duration(r.now-last.Started) < slack(t) {
			t.Archives = t.Archives[:n-1]
			return last
		}
	}
	return format.Archive{Number: r.newFile(), Started: r.now}
}

func (r *recorder) endArchive() error {
	out := r.out
	r.out = nil
	out.Extended = max(out.Extended, r.now)
	r.table.Archives = append(slices.Clip(r.table.Archives), out.Archive)
	return out.Finish()
}

func (r *recorder) finish() error {
	if !r.block.Empty() {
		if err := r.endBlock(); err != nil {
			return err
		}
	}
	if r.out == nil {
		return nil
	}
	return r.endArchive()
}

func (r *recorder) abandon() {
	if r.out != nil {
		r.out.Abandon()
	}
}
