package format

import (
	"cmp"
	"errors"

	"github.com/worktable/worktable/persist/history"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
)

const (
	archiveMagic      = "WTHIS\r\n\x1a"
	archiveHeaderSize = 24
	blockHeaderSize   = 48
)

// An Archive is a file with a stretch of one table's history: whole commits, in blocks. Its first Size
// bytes never change; any more are leftovers.
//
// Each block's checksum goes on from that of the block before, so Checksum stands for all of them.
type Archive struct {
	Number    uint64 `json:"number"`
	Format    int    `json:"format,omitzero"` // 0 before format 3
	Size      int64  `json:"size"`
	First     uint64 `json:"first"` // the first revision that it covers, which may have been skipped
	Last      uint64 `json:"last"`
	LastBlock int64  `json:"lastBlock"`     // its offset
	Checksum  uint32 `json:"checksum"`      // of that block's header
	Started   int64  `json:"started"`       // in Unix nanoseconds
	Extended  int64  `json:"extended"`      // likewise
	Time      int64  `json:"time,omitzero"` // of its last commit, if that has one
}

// Name returns the name of the archive's file.
func (a Archive) Name() string { return ArchiveFile.Name(a.Number) }

// Newest returns a time that none of the archive's commits comes after.
func (a Archive) Newest() int64 { return cmp.Or(a.Time, a.Extended) }

func (a Archive) header() []byte {
	return appendChecksum(le.AppendUint64(preface(archiveMagic), a.Number))
}

func (a Archive) blockHeaderSize() int64 {
	if a.Format == 0 {
		return format2BlockHeaderSize
	}
	return blockHeaderSize
}

// TrimArchive cuts off what an unfinished job appended to an archive.
func (d Dir) TrimArchive(a Archive) error { return d.trim(a.Name(), a.header(), a.Size) }

// An ArchiveWriter appends blocks to an archive, and keeps its description up to date. It has the file
// open only in Flush, so that a checkpoint can write the archives of any number of tables side by side.
type ArchiveWriter struct {
	Archive
	dir     Dir
	pending []byte // the last bytes of Size
}

// AppendArchive goes on with an archive of the current format, or starts it if its Size is 0.
func (d Dir) AppendArchive(a Archive) *ArchiveWriter {
	w := &ArchiveWriter{Archive: a, dir: d}
	if a.Size == 0 {
		w.Format, w.Size, w.pending = Version, archiveHeaderSize, a.header()
	}
	return w
}

// Add appends a builder's changes, which follow the archive's last one, and empties the builder.
func (w *ArchiveWriter) Add(b *BlockBuilder) {
	filter, commits := NewFilter(b.keys), b.compressed()
	header := make([]byte, checksumSize, blockHeaderSize)
	for _, part := range [][]byte{filter, commits} {
		header = le.AppendUint32(le.AppendUint32(header, uint32(len(part))), Checksum(0, part))
	}
	first := b.start.nextRevision()
	header = le.AppendUint64(le.AppendUint64(header, first), b.end.Revision)
	header = le.AppendUint64(le.AppendUint32(header, b.end.Changes), uint64(b.time))
	w.Checksum = Checksum(w.Checksum, header[checksumSize:])
	le.PutUint32(header, w.Checksum)

	w.First, w.Last, w.LastBlock, w.Time = cmp.Or(w.First, first), b.end.Revision, w.Size, b.time
	for _, part := range [][]byte{header, filter, commits} {
		w.pending, w.Size = append(w.pending, part...), w.Size+int64(len(part))
	}
	b.reset()
}

// Pending returns how many bytes wait for Flush.
func (w *ArchiveWriter) Pending() int { return len(w.pending) }

// Flush writes and syncs what has been added.
func (w *ArchiveWriter) Flush() error {
	if len(w.pending) == 0 {
		return nil
	}
	offset, open := w.Size-int64(len(w.pending)), w.dir.FS.OpenWrite
	if offset == 0 {
		open = w.dir.FS.Create
	}
	file, err := open(w.dir.Join(w.Name()))
	if err != nil {
		return err
	}
	out := w.dir.appendAt(file, offset)
	_, _ = out.Write(w.pending) // the appender keeps the error
	w.pending = nil
	return out.Finish()
}

// A Block is what a block's header says. The zero value stands before an archive's first block.
type Block struct {
	Start, End      Position
	Time            int64 // of its last commit, so that a reader can find a time from the headers alone
	checksum        uint32
	offset          int64
	filter, commits extent
}

type extent struct {
	offset, size int64
	checksum     uint32
}

func (e extent) end() int64 { return e.offset + e.size }

// Bytes returns the size of the block in its file.
func (b Block) Bytes() int64 { return b.commits.end() - b.offset }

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

// Next reads the header of the block after one that is not the last.
func (r *ArchiveReader) Next(before Block) (Block, error) {
	a := r.archive
	b := Block{Start: before.End, offset: before.commits.end()}
	if before == (Block{}) {
		b.Start, b.offset = After(a.First-1), archiveHeaderSize
	}
	r.buf = resize(r.buf, int(a.blockHeaderSize()))
	h := r.buf
	if err := r.readAt(h, b.offset); err != nil {
		return Block{}, err
	}
	b.checksum, b.End = le.Uint32(h), After(le.Uint64(h[28:]))
	b.filter = extent{b.offset + int64(len(h)), int64(le.Uint32(h[4:])), le.Uint32(h[8:])}
	b.commits = extent{b.filter.end(), int64(le.Uint32(h[12:])), le.Uint32(h[16:])}
	if len(h) == blockHeaderSize {
		b.End.Changes, b.Time = le.Uint32(h[36:]), int64(le.Uint64(h[40:]))
	}
	switch first := le.Uint64(h[20:]); {
	case b.checksum != Checksum(before.checksum, h[checksumSize:]):
		return b, errs.Corrupt(r.path, b.offset, "a block's header fails its checksum")
	case first != b.Start.nextRevision() || !b.Start.Before(b.End) || b.End.Revision > a.Last,
		b.commits.end() > a.Size || (b.End == After(a.Last)) != (b.commits.end() == a.Size):
		return b, errs.Corrupt(r.path, b.offset, "a block with revisions %d to %d is out of place", first, b.End.Revision)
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

// Commits returns a block's commits, of which the first and the last may be parts. Their rows are
// well-formed, and may be kept.
func (r *ArchiveReader) Commits(b Block, plan *keyplan.Plan) ([]history.Commit, error) {
	stored, err := r.read(b.commits)
	if err != nil {
		return nil, err
	}
	commits, err := r.decode(stored, b, plan)
	if err == nil && (len(commits) == 0 || commits[len(commits)-1].Revision != b.End.Revision) {
		err = errors.New("a block does not hold the revisions in its header")
	}
	if err != nil {
		return nil, errs.Corrupt(r.path, b.commits.offset, "%v", err)
	}
	return commits, nil
}

func (r *ArchiveReader) decode(stored []byte, b Block, plan *keyplan.Plan) ([]history.Commit, error) {
	raw, err := decompressBlock(stored)
	switch {
	case err != nil:
		return nil, err
	case r.archive.Format == 0:
		return decodeFormat2Commits(raw, b.Start.nextRevision(), plan)
	}
	return decodeCommits(raw, b.Start.nextRevision(), int(b.filter.size/filterBytesPerKey), plan)
}
