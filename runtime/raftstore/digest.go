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
		if err := json.NewEncoder(hash).Encode(t.Plan().Table); err != nil {
			return 0, err
		}
	}
	return hash.Sum64(), nil
}

func (m *machine[C, R]) digest() (sum uint64) {
	view := m.target.DB.View()
	defer view.CloseView()
	for i := range m.target.DB.Tables() {
		h := view.Handle(i)
		sum = sum*31 + h.AutoCounter()
		cursor := h.Open(&engine.Span{}, false, 0)
		for rows := cursor.Next(); len(rows) > 0; rows = cursor.Next() {
			for _, row := range rows {
				hash := fnv.New64a()
				_, _ = hash.Write([]byte(row)) // it never fails
				sum += hash.Sum64()
			}
		}
		cursor.Close()
	}
	return sum
}
