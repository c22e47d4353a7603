package format

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/worktable/worktable/persist/history"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
)

const (
	archiveMagic      = "WTHIS\r\n\x1a"
	archiveHeaderSize = 24
	blockHeaderSize   = 36
)

// An Archive is a file with a stretch of one table's history, in blocks. Its first Size bytes never
// change; any more are leftovers.
//
// Each block's checksum goes on from that of the block before, so Checksum stands for all of them.
type Archive struct {
	Number    uint64 `json:"number"`
	Size      int64  `json:"size"`
	First     uint64 `json:"first"` // the first revision that it covers, which may have been skipped
	Last      uint64 `json:"last"`
	LastBlock int64  `json:"lastBlock"` // its offset
	Checksum  uint32 `json:"checksum"`  // of that block's header
	Started   int64  `json:"started"`   // in Unix nanoseconds
	Extended  int64  `json:"extended"`  // likewise; none of its commits is newer
}

// Name returns the name of the archive's file.
func (a Archive) Name() string { return ArchiveFile.Name(a.Number) }

func (a Archive) header() []byte {
	return appendChecksum(le.AppendUint64(preface(archiveMagic), a.Number))
}

// allFiles is Files with the archives.
func (t *Table) allFiles() iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		for _, a := range t.Archives {
			if !yield(a.Name(), a.Size) {
				return
			}
		}
		t.Files()(yield)
	}
}

// HistoryBytes returns the size of all archives.
func (m *Manifest) HistoryBytes() (total int64) {
	for _, t := range m.Tables {
		for _, a := range t.Archives {
			total += a.Size
		}
	}
	return total
}

func (t *Table) checkArchives() error {
	last := t.Revision
	for _, a := range slices.Backward(t.Archives) {
		if a.Last != last || a.First == 0 || a.First > a.Last || a.LastBlock < archiveHeaderSize || a.LastBlock > a.Size-blockHeaderSize {
			return fmt.Errorf("%s does not fit into the history", a.Name())
		}
		last = a.First - 1
	}
	return nil
}

// TrimArchive cuts off what an unfinished job appended to an archive.
func (d Dir) TrimArchive(a Archive) error { return d.trim(a.Name(), a.header(), a.Size) }

// An ArchiveWriter appends blocks to an archive, and keeps its description up to date.
type ArchiveWriter struct {
	Archive
	out *Appender
}

// AppendArchive goes on with an archive, or starts it if its Size is 0. The caller finishes or
// abandons the writer.
func (d Dir) AppendArchive(a Archive) (*ArchiveWriter, error) {
	if a.Size > 0 {
		file, err := d.FS.OpenWrite(d.Join(a.Name()))
		if err != nil {
			return nil, err
		}
		return &ArchiveWriter{a, d.appendAt(file, a.Size)}, nil
	}
	out, err := d.Create(a.Name())
	if err != nil {
		return nil, err
	}
	out.buf = append(out.buf, a.header()...)
	return &ArchiveWriter{a, out}, nil
}

// Add appends a builder's commits, which follow the archive's last one, and empties the builder.
func (w *ArchiveWriter) Add(b *BlockBuilder) error {
	filter, commits := NewFilter(b.keys), b.compressed()
	header := make([]byte, checksumSize, blockHeaderSize)
	for _, part := range [][]byte{filter, commits} {
		header = le.AppendUint32(le.AppendUint32(header, uint32(len(part))), Checksum(0, part))
	}
	header = le.AppendUint64(le.AppendUint64(header, b.first), b.last)
	w.Checksum = Checksum(w.Checksum, header[checksumSize:])
	le.PutUint32(header, w.Checksum)

	w.First, w.Last, w.LastBlock = cmp.Or(w.First, b.first), b.last, w.out.Size()
	for _, part := range [][]byte{header, filter, commits} {
		if _, err := w.out.Write(part); err != nil {
			return err
		}
	}
	w.Size = w.out.Size()
	b.reset()
	return nil
}

// Finish syncs and closes the archive.
func (w *ArchiveWriter) Finish() error { return w.out.Finish() }

// Abandon closes the archive unless it is finished.
func (w *ArchiveWriter) Abandon() { w.out.Abandon() }

// A Block is what a block's header says. The zero value stands before an archive's first block.
type Block struct {
	First, Last     uint64 // revisions
	checksum        uint32
	filter, commits extent
}

type extent struct {
	offset, size int64
	checksum     uint32
}

func (e extent) end() int64 { return e.offset + e.size }

// Bytes returns the size of the block in its file.
func (b Block) Bytes() int64 { return blockHeaderSize + b.filter.size + b.commits.size }

// An ArchiveReader reads the blocks of an archive.
type ArchiveReader struct {
	source
	archive Archive
	buf     []byte
}

// OpenArchive opens an archive, and checks that it is the one described.
func (d Dir) OpenArchive(a Archive) (*ArchiveReader, error) {
	src, err := d.open(a.Name())
	if err != nil {
		return nil, err
	}
	checksum := make([]byte, checksumSize)
	err = cmp.Or(src.checkHeader(a.header()), src.readAt(checksum, a.LastBlock))
	if err == nil && le.Uint32(checksum) != a.Checksum {
		err = errs.Corrupt(src.path, a.LastBlock, "the last block is not the one in the manifest")
	}
	if err != nil {
		src.close()
		return nil, err
	}
	return &ArchiveReader{source: src, archive: a}, nil
}

// Close closes the file.
func (r *ArchiveReader) Close() { r.close() }

// After reads the header of the block after one that is not the last.
func (r *ArchiveReader) After(before Block) (Block, error) {
	offset := max(before.commits.end(), archiveHeaderSize)
	r.buf = resize(r.buf, blockHeaderSize)
	h := r.buf
	if err := r.readAt(h, offset); err != nil {
		return Block{}, err
	}
	b := Block{checksum: le.Uint32(h), First: le.Uint64(h[20:]), Last: le.Uint64(h[28:])}
	b.filter = extent{offset + blockHeaderSize, int64(le.Uint32(h[4:])), le.Uint32(h[8:])}
	b.commits = extent{b.filter.end(), int64(le.Uint32(h[12:])), le.Uint32(h[16:])}
	a := r.archive
	switch {
	case b.checksum != Checksum(before.checksum, h[checksumSize:]):
		return b, errs.Corrupt(r.path, offset, "a block's header fails its checksum")
	case b.First != max(before.Last+1, a.First) || b.Last < b.First || b.Last > a.Last,
		b.commits.end() > a.Size || (b.Last == a.Last) != (b.commits.end() == a.Size):
		return b, errs.Corrupt(r.path, offset, "a block with revisions %d to %d is out of place", b.First, b.Last)
	}
	return b, nil
}

// read returns bytes that are good until the next call of any method.
func (r *ArchiveReader) read(e extent) ([]byte, error) {
	r.buf = resize(r.buf, int(e.size))
	if err := r.readAt(r.buf, e.offset); err != nil {
		return nil, err
	}
	if Checksum(0, r.buf) != e.checksum {
		return nil, errs.Corrupt(r.path, e.offset, "a block fails its checksum")
	}
	return r.buf, nil
}

// Filter returns the filter of a block's primary keys, which is good until the reader's next call.
func (r *ArchiveReader) Filter(b Block) (Filter, error) { return r.read(b.filter) }

// Commits returns a block's commits, whose rows are well-formed, and may be kept.
func (r *ArchiveReader) Commits(b Block, plan *keyplan.Plan) ([]history.Commit, error) {
	stored, err := r.read(b.commits)
	if err != nil {
		return nil, err
	}
	commits, err := decodeCommits(stored, b.First, plan)
	if err == nil && (len(commits) == 0 || commits[len(commits)-1].Revision != b.Last) {
		err = errors.New("a block does not hold the revisions in its header")
	}
	if err != nil {
		return nil, errs.Corrupt(r.path, b.commits.offset, "%v", err)
	}
	return commits, nil
}
