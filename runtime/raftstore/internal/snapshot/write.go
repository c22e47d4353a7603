package snapshot

import (
	"encoding/binary"
	"encoding/json"
	"io"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/persist"
)

// Write streams every table of a view of db, which holds the commands up to the index applied.
// Equal states without history give equal bytes.
func Write(out io.Writer, db *engine.DB, view engine.Scope, applied uint64, renames ...persist.Rename) error {
	head := header{Applied: applied, Renamed: Pairs(renames)}
	var histories [][]engine.KeptCommit
	for i, t := range db.Tables() {
		h := view.Handle(i)
		counters := h.Counters()
		histories = append(histories, counters.History)
		head.Tables = append(head.Tables, tableHeader{
			Schema: t.Plan().Named().Table, Auto: counters.Auto, Rows: uint64(h.Len()),
			Revision: counters.Revision, Time: counters.Time, Commits: uint64(len(counters.History)),
		})
	}
	encoded, err := json.Marshal(head)
	if err != nil {
		return err
	}
	w, err := newFrameWriter(out)
	if err != nil {
		return err
	}
	w.err = w.write(encoded)
	for i, commits := range histories {
		w.addHistory(commits)
		w.addRows(view.Handle(i))
		w.flush()
	}
	return w.err
}

func (w *frameWriter) addRows(table engine.Handle) {
	cursor := table.Open(&engine.Span{}, false, 0)
	defer cursor.Close()
	for rows := cursor.Next(); len(rows) > 0 && w.err == nil; rows = cursor.Next() {
		for _, row := range rows {
			w.add(row)
		}
	}
}

func (w *frameWriter) add(item string) {
	w.items = append(binary.AppendUvarint(w.items, uint64(len(item))), item...)
	if len(w.items) >= frameTarget {
		w.flush()
	}
}

func (w *frameWriter) flush() {
	if len(w.items) > 0 && w.err == nil {
		w.err = w.write(w.items)
	}
	w.items = w.items[:0]
}
