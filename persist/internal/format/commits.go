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

// blockTarget is the size before compression at which a block of history ends, also inside a commit.
const blockTarget = 64 << 10

// A Position is a place in a table's history: after the commits below Revision, and after so many
// Changes of that one.
type Position struct {
	Revision uint64
	Changes  uint32
}

// allChanges is more than any commit has.
const allChanges = math.MaxUint32

// After returns the position after the whole of a revision.
func After(revision uint64) Position { return Position{revision, allChanges} }

// Before reports whether p comes before q.
func (p Position) Before(q Position) bool {
	return p.Revision < q.Revision || p.Revision == q.Revision && p.Changes < q.Changes
}

// nextRevision returns the first revision that may have changes after p.
func (p Position) nextRevision() uint64 {
	if p.Changes == allChanges {
		return p.Revision + 1
	}
	return p.Revision
}

// A BlockBuilder gathers commits. Revisions may jump, and a block covers those that were skipped
// before its commits, so that blocks leave no gaps.
//
//	commit = 0 revision:uvarint time:varint change*
//	change = length+1:uvarint before length:uvarint after
//
// Revision and time are differences from the commit before, or from the block's first revision and 0.
type BlockBuilder struct {
	start, end  Position
	time        int64 // of the last commit
	keys        []KeyHash
	raw, stored []byte
}

// NewBlockBuilder returns a builder for the commits after a revision.
func NewBlockBuilder(after uint64) *BlockBuilder {
	return &BlockBuilder{start: After(after), end: After(after)}
}

// Revision returns that of the last commit.
func (b *BlockBuilder) Revision() uint64 { return b.end.Revision }

// Begin starts a commit with a higher revision.
func (b *BlockBuilder) Begin(revision uint64, time int64) {
	b.appendCommit(revision, time)
	b.end, b.time = Position{Revision: revision}, time
}

func (b *BlockBuilder) appendCommit(revision uint64, time int64) {
	lastRevision, lastTime := b.end.Revision, b.time
	if b.Empty() {
		lastRevision, lastTime = b.start.nextRevision(), 0
	}
	b.raw = binary.AppendUvarint(append(b.raw, 0), revision-lastRevision)
	b.raw = binary.AppendVarint(b.raw, time-lastTime)
}

// Add copies a change of the last commit. key stands for the primary key of its row.
func (b *BlockBuilder) Add(c history.Change, key KeyHash) {
	if b.Empty() { // the commit began in an earlier block
		b.appendCommit(b.end.Revision, b.time)
	}
	b.raw = append(binary.AppendUvarint(b.raw, uint64(len(c.Before))+1), c.Before...)
	b.raw = append(binary.AppendUvarint(b.raw, uint64(len(c.After))), c.After...)
	b.keys = append(b.keys, key)
	b.end.Changes++
}

// End says that the last commit has no more changes.
func (b *BlockBuilder) End() { b.end = After(b.end.Revision) }

// Empty reports whether there is no commit.
func (b *BlockBuilder) Empty() bool { return len(b.raw) == 0 }

// Full reports whether the block should end.
func (b *BlockBuilder) Full() bool { return len(b.raw) >= blockTarget }

func (b *BlockBuilder) compressed() []byte {
	b.stored = s2.Encode(b.stored[:cap(b.stored)], b.raw)
	return b.stored
}

func (b *BlockBuilder) reset() { b.start, b.keys, b.raw = b.end, b.keys[:0], b.raw[:0] }

var errMalformedCommit = errors.New("a commit is malformed")

// decompressBlock returns new memory that is never written again, so rows may point into it.
func decompressBlock(stored []byte) ([]byte, error) {
	if size, err := s2.DecodedLen(stored); err != nil || size > blockTarget+wal.MaxCommit {
		return nil, errors.New("a block claims a size that none can have")
	}
	raw, err := s2.Decode(nil, stored)
	if err != nil {
		return nil, fmt.Errorf("a block does not decompress: %w", err)
	}
	return raw, nil
}

// decodeCommits decodes a block whose first revision is given, and which has so many changes.
func decodeCommits(raw []byte, first uint64, count int, plan *keyplan.Plan) (commits []history.Commit, err error) {
	changes := make([]history.Change, 0, min(count, len(raw)))
	c := history.Commit{Revision: first, Previous: first - 1}
	for len(raw) > 0 {
		rise, n := binary.Uvarint(raw[1:])
		elapsed, m := binary.Varint(raw[1+max(n, 0):])
		if n <= 0 || m <= 0 || raw[0] != 0 || rise > math.MaxUint64-c.Revision || rise == 0 && len(commits) > 0 {
			return nil, errMalformedCommit
		}
		raw, c.Revision, c.Time = raw[1+n+m:], c.Revision+rise, c.Time+elapsed
		start := len(changes)
		for len(raw) > 0 && raw[0] != 0 {
			var change history.Change
			if change, raw, err = cutChange(raw, 1, plan); err != nil {
				return nil, fmt.Errorf("revision %d: %w", c.Revision, err)
			}
			changes = append(changes, change)
		}
		c.Changes = slices.Clip(changes[start:])
		commits = append(commits, c)
		c.Previous = c.Revision
	}
	return commits, nil
}

// cutChange cuts off two rows. The length of the first was stored with bias added to it.
func cutChange(raw []byte, bias uint64, plan *keyplan.Plan) (c history.Change, rest []byte, err error) {
	c.Before, raw, err = cutRow(raw, bias, plan)
	if err == nil {
		c.After, raw, err = cutRow(raw, 0, plan)
	}
	if err == nil && c == (history.Change{}) {
		err = errors.New("a change has no row")
	}
	return c, raw, err
}

func cutRow(raw []byte, bias uint64, plan *keyplan.Plan) (row string, rest []byte, err error) {
	length, n := binary.Uvarint(raw)
	if length -= bias; n <= 0 || length > uint64(len(raw)-n) {
		return "", nil, errMalformedCommit
	}
	row, rest = borrow.String(raw[n:][:length]), raw[n:][length:]
	if row == "" {
		return "", rest, nil
	}
	return row, rest, plan.Validate(row)
}
