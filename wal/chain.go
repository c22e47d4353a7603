package wal

import (
	"math/rand/v2"
	"path/filepath"

	"github.com/worktable/worktable/wal/vfs"
)

// A Chain is the log in a directory, from one file on. Each file has a random salt. The owner of the
// log records that of the first, and each seal that of the next, so no other log's file fits in.
type Chain struct {
	FS   vfs.FS
	Dir  string
	From Position
	Salt uint32 // of the first file; 0 if it is not known, and any will do
	// Through is an event that the owner knows to have been synced. A log that ends before it is damaged.
	Through uint64
	// Lends says that a Visit keeps no row after it returns, so that reading need not copy them.
	Lends bool
	// Joins says that a Visit may get the records of several commits in one call, with the ID of the last.
	Joins bool
	// Splits says that a Visit may get a large commit in several calls, so that reading need not hold all
	// of it. It is only for synced files, in which no commit lacks its end: see ReadFiles and ReadPart.
	Splits bool
}

// NewSalt returns a random salt. Its top bit is set, so it is never 0, and always has ten digits.
func NewSalt() uint32 { return rand.Uint32() | 1<<31 }

func (c Chain) path(number uint64) string { return filepath.Join(c.Dir, FileName(number)) }
