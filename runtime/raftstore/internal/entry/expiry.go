package entry

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/worktable/worktable/wal/errs"
)

// A Cutoff has the rows deleted whose time in an index is Until or earlier.
type Cutoff struct {
	Table string    `json:"table"`
	Index string    `json:"index"`
	Until time.Time `json:"until"`
	Extra int       `json:"extra,omitempty"` // rows beyond the usual batch

	Renamed [][2]string `json:"renamed,omitempty"` // the proposer's renames, which say what it means by Table
}

// SealExpiry returns the entry that deletes expired rows.
func SealExpiry(cutoffs []Cutoff) ([]byte, error) {
	body, err := json.Marshal(cutoffs)
	return wrap(expiryEncoding, body), err
}

// IsExpiry tells such an entry from a command.
func IsExpiry(data []byte) bool { return len(data) >= headerSize && data[5] == expiryEncoding }

// OpenExpiry undoes SealExpiry. The error is an ErrCorrupt or an ErrSchema.
func OpenExpiry(data []byte) ([]Cutoff, error) {
	if err := check(data); err != nil {
		return nil, err
	}
	cutoffs, err := decodeJSON[[]Cutoff](data[headerSize:])
	if err != nil {
		return nil, fmt.Errorf("%w: its list of expired rows: %w", errs.ErrSchema, err)
	}
	return cutoffs, nil
}
