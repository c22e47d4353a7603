package raftstore

import (
	"encoding/json"
	"hash/fnv"

	"github.com/worktable/worktable/internal/engine"
)

// layoutOf is equal on two nodes only if equal tables have equal bytes there.
func layoutOf(db *engine.DB) (uint64, error) {
	hash := fnv.New64a()
	for _, t := range db.Tables() {
		if err := json.NewEncoder(hash).Encode(t.Plan().Named().Table); err != nil {
			return 0, err
		}
	}
	return hash.Sum64(), nil
}
