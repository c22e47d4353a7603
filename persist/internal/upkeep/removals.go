package upkeep

import (
	"sync/atomic"

	"github.com/worktable/worktable/persist/internal/format"
)

// maxRemovalWeight keeps a table with a few huge rows from starting a checkpoint for every small row that
// comes and goes.
const maxRemovalWeight = 64 << 10

// removals estimates how much of the checkpoint the log's tail deletes. A removal takes a few bytes
// of log, while its row takes disk and time at Open until the next checkpoint, so this counts as log too.
type removals struct {
	weights atomic.Pointer[map[uint32]int64] // by table ID; nil if removals do not count
	bytes   atomic.Int64
}

// weigh takes each table's average row, with its share of the indexes, as what a removal frees.
func (r *removals) weigh(m *format.Manifest) {
	weights := map[uint32]int64{}
	for _, t := range m.Tables {
		_, dead := t.PageBytes()
		live := -dead
		for _, size := range t.Files() {
			live += size
		}
		weights[t.ID] = min(live/max(t.Rows, 1), maxRemovalWeight)
	}
	r.weights.Store(&weights)
}

func (r *removals) add(table uint32) {
	if weights := r.weights.Load(); weights != nil {
		r.bytes.Add((*weights)[table])
	}
}
