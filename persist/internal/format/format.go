// Package format reads and writes the files of a checkpoint. All numbers are little-endian, and
// every checksum is CRC-32C.
//
//	manifest  = magic:8 version:4 JSON crc:4
//	segment   = magic:8 version:4 number XOR lineage:8 crc:4 page*
//	page      = crc:4 size:4 raw size:4 table:4 first link:uvarint stride:uvarint
//	            s2( (link gap:uvarint length:uvarint row)+ )
//	stream    = magic:8 version:4 backend:4 key width:4 table version:8 length:8 checksum:4 crc:4
//	            (up to 64 KiB of payload, crc of all payload so far:4)*
//	archive   = magic:8 version:4 number:8 crc:4 block*
//	block     = crc:4 filter size:4 filter crc:4 size:4 commits crc:4 first:8 last:8 changes:4 time:8
//	            filter s2( commit+ )
//
// A stream holds a page directory or its patch, or an index's base or changes.
// docs/internals/formats.md has the details.
package format

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
)

// Version is the format that is written. Files of formats 1 and 2 are read too, and stay in a store until
// their data moves on.
const Version = 3

const (
	magicSize    = 8
	prefaceSize  = magicSize + 4 // magic and version
	checksumSize = 4
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// Checksum extends a checksum, which starts at 0, over data.
func Checksum(sum uint32, data []byte) uint32 { return crc32.Update(sum, castagnoli, data) }

func appendChecksum(b []byte) []byte { return le.AppendUint32(b, Checksum(0, b)) }

func endsInChecksum(b []byte) bool {
	n := len(b) - checksumSize
	return le.Uint32(b[n:]) == Checksum(0, b[:n])
}

func preface(magic string) []byte { return le.AppendUint32([]byte(magic), Version) }

// versionOf returns the format of a header that has passed checkPreface.
func versionOf(header []byte) uint32 { return le.Uint32(header[magicSize:]) }

// inVersion changes the format of a header that ends in its checksum.
func inVersion(header []byte, version uint32) []byte {
	le.PutUint32(header[magicSize:], version)
	return appendChecksum(header[:len(header)-checksumSize])
}

// checkPreface checks the start of a header that ends in its checksum, which tells a newer format
// from a damaged version.
func checkPreface(path string, header []byte, magic string) error {
	if len(header) < prefaceSize+checksumSize {
		return errs.Corrupt(path, int64(len(header)), "the file is cut short")
	}
	if got := string(header[:magicSize]); got != magic {
		return errs.Corrupt(path, 0, "wrong magic %q, want %q", got, magic)
	}
	switch version := le.Uint32(header[magicSize:]); {
	case version > Version && endsInChecksum(header):
		return fmt.Errorf("%w: %s has format version %d, and this program reads up to version %d", errs.ErrSchema, path, version, Version)
	case version < 1 || version > Version:
		return errs.Corrupt(path, magicSize, "wrong format version %d, want %d", version, Version)
	}
	return nil
}

// The files that have no number.
const (
	ManifestName     = "worktable.manifest"
	NextManifestName = "worktable.manifest.new"
	RestoringName    = "worktable.restoring" // marks the files beside it as an unfinished restore
	UnsyncedName     = "worktable.unsynced"  // marks a store whose readers may have seen revisions that are not on disk
)

// Kind is the extension of a numbered file. A store never gives a number to two committed files.
type Kind string

// The kinds of numbered file.
const (
	SegmentFile   Kind = ".wtseg"
	DirectoryFile Kind = ".wtdir"
	IndexFile     Kind = ".wtidx"
	ArchiveFile   Kind = ".wthis"
)

// Name returns the name of the file of this kind with a number.
func (k Kind) Name(number uint64) string {
	const zeros = "000000"
	digits := strconv.FormatUint(number, 10)
	return zeros[min(len(digits), len(zeros)):] + digits + string(k)
}

// ParseName is the inverse of Kind.Name.
func ParseName(name string) (kind Kind, number uint64, ok bool) {
	kind = Kind(filepath.Ext(name))
	number, err := strconv.ParseUint(strings.TrimSuffix(name, string(kind)), 10, 64)
	known := kind == SegmentFile || kind == DirectoryFile || kind == IndexFile || kind == ArchiveFile
	return kind, number, known && err == nil && kind.Name(number) == name
}

// Dir is a store's directory.
type Dir struct {
	FS      vfs.FS
	Path    string
	Written *atomic.Int64 // if not nil, counts the bytes written
	Lineage Lineage       // the manifest's
	// SyncsAside lets an Appender go on while an earlier part of its file is being synced.
	SyncsAside bool
}

// Log returns the log that follows a manifest.
func (d Dir) Log(m *Manifest) wal.Chain {
	return wal.Chain{FS: d.FS, Dir: d.Path, From: m.Log, Salt: m.LogSalt, Through: m.Ahead}
}

// Join returns the path of a file in the directory.
func (d Dir) Join(name string) string { return filepath.Join(d.Path, name) }

// Remove removes a file if it is there.
func (d Dir) Remove(name string) error {
	if err := d.FS.Remove(d.Join(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (d Dir) count(n int) {
	if d.Written != nil {
		d.Written.Add(int64(n))
	}
}

// source is an open file that the manifest names, so that its absence or shortness is damage.
type source struct {
	file vfs.File
	path string
}

func (d Dir) open(name string) (source, error) {
	path := d.Join(name)
	file, err := d.FS.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = errs.Corrupt(path, 0, "the file is missing")
	}
	return source{file, path}, err
}

func (s source) readAt(b []byte, offset int64) error {
	n, err := s.file.ReadAt(b, offset)
	switch {
	case n == len(b):
		return nil
	case errors.Is(err, io.EOF):
		return errs.Corrupt(s.path, offset+int64(n), "the file is cut short")
	}
	return fmt.Errorf("reading %s at offset %d: %w", s.path, offset, err)
}

// close drops the error, since closing a file that was only read can lose nothing.
func (s source) close() { _ = s.file.Close() }

// resize returns n bytes, in b's memory if that is enough.
func resize(b []byte, n int) []byte {
	if cap(b) < n {
		return make([]byte, n, n+n/4)
	}
	return b[:n]
}
