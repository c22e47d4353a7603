// Package wal is a database's write-ahead log: commits with gapless event IDs, in checksummed
// frames, in a Chain of numbered files.
//
//	file    = header frame* [seal frame]
//	header  = magic:8 version:4 salt:4 number:8 crc:4 | closed at:8 crc:4
//	frame   = check:4 kind:1 length:4 payload crc:4 event:8 synced:8 | record*
//	seal    = a frame that holds the salt of the next file:4
//	record  = op and flags:1 table:uvarint link:uvarint [auto:uvarint] length:uvarint row
//
// Recovery gives a prefix of the commits that has every synced one in it. Bytes that fail their
// checksum are a torn tail, and are cut off, unless something proves that they were once synced: a
// later frame's synced offset, the header's close mark, or the next file being in use. Then they
// are errs.ErrCorrupt. docs/internals/log-format.md has the details.
//
// This package and those under it serve the runtime. Programs do not import them, and they may change.
package wal

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// MaxCommit bounds a commit: its rows' bytes, plus 40 for each record.
const MaxCommit = 1 << 30

// recordCost is what a Record takes in memory beside its row, and more than it takes in a frame.
const recordCost = 40

// Op is what a record does.
type Op uint8

// The operations.
const (
	Set      Op = iota + 1 // stores Row at Link
	Remove                 // removes the row at Link
	Counter                // only moves the auto counter
	Revision               // the commit's later records of this table make the revision in Auto
	Before                 // Row is the row that the next record replaces, for the table's history
)

func (op Op) valid() bool { return op >= Set && op <= Before }

// Record is one change to one table.
type Record struct {
	Op          Op
	Table, Link uint32
	Auto        uint64 // if not 0, the table's auto counter rises to at least this; but see Revision
	Row         string // the log keeps it, without copying, until it is written
}

func (r *Record) cost() int { return len(r.Row) + recordCost }

// Visit receives whole commits in order. The slice is reused after the call. Its rows may be kept,
// but each keeps its whole frame in memory. A nil Visit ignores the commits.
type Visit func(id uint64, records []Record) error

// Options configures an open log.
type Options struct {
	// SyncInterval, if positive, makes Settle return at once. A sync then starts half the interval
	// after the oldest unsynced commit, which leaves the disk the other half.
	SyncInterval time.Duration
	// Wrote, if not nil, gets Log.Bytes after each write, and when a full disk refuses a commit.
	// It must not block, seal, sync or close.
	Wrote func(bytes int64)
	// Removed, if not nil, is told of each Remove record written, before Wrote and under its rules.
	Removed func(table uint32)
	// Failed, if not nil, is told when a background sync finds that the disk has failed, since no caller is.
	Failed func(error)
	// Check, if not nil, is called before commits are reported as durable. An error is as fatal as a
	// failed sync. It must not seal, sync or close.
	Check func() error
}

// Position is the start of a log file.
type Position struct {
	File  uint64 // the file's number
	Event uint64 // the last event before it
}

// File describes the synced part of a log file. A copy of that part is a valid log file.
type File struct {
	Number      uint64
	After, Last uint64 // it holds events After+1 to Last
	Size        int64
	Sealed      bool // it is complete, and the log goes on in the next file
}

// Name returns the file's name within the store's directory.
func (f File) Name() string { return FileName(f.Number) }

// FileName returns the name of the log file with this number.
func FileName(number uint64) string { return fmt.Sprintf("%06d.log", number) }

// ParseFileName is the inverse of FileName.
func ParseFileName(name string) (number uint64, ok bool) {
	number, err := strconv.ParseUint(strings.TrimSuffix(name, ".log"), 10, 64)
	return number, err == nil && FileName(number) == name
}
