// Package history has the form in which a table's past commits pass between the store and the engine,
// and the rules that keep a revision from being given twice.
package history

import "encoding/binary"

// A Change is one encoded row before and after a commit. "" stands for no row.
type Change struct{ Before, After string }

// Map returns the change with each of its rows converted.
func (c Change) Map(convert func(row string) (string, error)) (_ Change, err error) {
	if c.Before != "" {
		c.Before, err = convert(c.Before)
	}
	if c.After != "" && err == nil {
		c.After, err = convert(c.After)
	}
	return c, err
}

// A Commit is what one commit did to one table. Readers get a large one in parts: consecutive values
// with the same Revision.
type Commit struct {
	Revision uint64
	// Previous is the table's revision before the commit, and is set in its first part. The revisions
	// between the two were skipped.
	Previous uint64
	Time     int64 // in Unix nanoseconds; 0 for a commit from before format 3
	Changes  []Change
}

// EncodeTime returns a commit's time as the Row of its wal.Revision record holds it.
func EncodeTime(time int64) string {
	var b [8]byte
	binary.LittleEndian.PutUint64(b[:], uint64(time))
	return string(b[:])
}

// DecodeTime is the inverse of EncodeTime. It gives 0 for a record without a time.
func DecodeTime(row string) int64 {
	if len(row) != 8 {
		return 0
	}
	return int64(binary.LittleEndian.Uint64([]byte(row)))
}
