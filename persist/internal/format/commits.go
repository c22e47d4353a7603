package format

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/worktable/worktable/persist/history"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/borrow"
)

// blockTarget is the size before compression at which a block of history ends. A commit is never split.
const blockTarget = 64 << 10

// A BlockBuilder gathers commits. Revisions may jump, and a block covers those that were skipped
// before its commits, so that blocks leave no gaps.
//
//	commit = skipped:uvarint changes:uvarint (length:uvarint before length:uvarint after)*
type BlockBuilder struct {
	first, last uint64
	keys        []KeyHash
	raw, stored []byte
}

// NewBlockBuilder returns a builder for the commits after a revision.
func NewBlockBuilder(after uint64) *BlockBuilder { return &BlockBuilder{first: after + 1, last: after} }

// Add appends a commit, and copies it. keys has those of its rows.
func (b *BlockBuilder) Add(c history.Commit, keys []KeyHash) {
	b.raw = binary.AppendUvarint(b.raw, c.Revision-b.last-1)
	b.last, b.keys = c.Revision, append(b.keys, keys...)
	b.raw = binary.AppendUvarint(b.raw, uint64(len(c.Changes)))
	for _, change := range c.Changes {
		b.raw = append(binary.AppendUvarint(b.raw, uint64(len(change.Before))), change.Before...)
		b.raw = append(binary.AppendUvarint(b.raw, uint64(len(change.After))), change.After...)
	}
}

// Empty reports whether there is no commit.
func (b *BlockBuilder) Empty() bool { return len(b.raw) == 0 }

// Full reports whether the block should end.
func (b *BlockBuilder) Full() bool { return len(b.raw) >= blockTarget }

func (b *BlockBuilder) compressed() []byte {
	b.stored = s2.Encode(b.stored[:cap(b.stored)], b.raw)
	return b.stored
}

func (b *BlockBuilder) reset() { b.first, b.keys, b.raw = b.last+1, b.keys[:0], b.raw[:0] }

var errMalformedCommit = errors.New("a commit is malformed")

func decodeCommits(stored []byte, revision uint64, plan *keyplan.Plan) (commits []history.Commit, err error) {
	if size, err := s2.DecodedLen(stored); err != nil || size > blockTarget+wal.MaxCommit {
		return nil, errors.New("a block claims a size that none can have")
	}
	raw, err := s2.Decode(nil, stored) // into new memory that is never written again, so rows may point into it
	if err != nil {
		return nil, fmt.Errorf("a block does not decompress: %w", err)
	}
	var changes []history.Change
	for ; len(raw) > 0; revision++ {
		skipped, n := binary.Uvarint(raw)
		count, m := binary.Uvarint(raw[max(n, 0):])
		if n <= 0 || m <= 0 || skipped > math.MaxUint64-revision {
			return nil, errMalformedCommit
		}
		raw, revision = raw[n+m:], revision+skipped
		start := len(changes)
		for range count {
			var change history.Change
			change.Before, raw, err = cutRow(raw, plan)
			if err == nil {
				change.After, raw, err = cutRow(raw, plan)
			}
			if err == nil && change == (history.Change{}) {
				err = errors.New("a change has no row")
			}
			if err != nil {
				return nil, fmt.Errorf("revision %d: %w", revision, err)
			}
			changes = append(changes, change)
		}
		commits = append(commits, history.Commit{Revision: revision, Changes: slices.Clip(changes[start:])})
	}
	return commits, nil
}

func cutRow(raw []byte, plan *keyplan.Plan) (row string, rest []byte, err error) {
	length, n := binary.Uvarint(raw)
	if n <= 0 || length > uint64(len(raw)-n) {
		return "", nil, errMalformedCommit
	}
	row, rest = borrow.String(raw[n:][:length]), raw[n:][length:]
	if row == "" {
		return "", rest, nil
	}
	return row, rest, plan.Validate(row)
}
