package snapshot

import (
	"encoding/binary"
	"encoding/json"
	"io"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/persist"
)

// Write streams every table of a view of db, which holds the commands up to the index applied.
// Equal states give equal bytes.
func Write(out io.Writer, db *engine.DB, view engine.Scope, applied uint64, renames ...persist.Rename) error {
	head := header{Applied: applied}
	for _, rename := range renames {
		head.Renamed = append(head.Renamed, [2]string{rename.From, rename.To})
	}
	for i, t := range db.Tables() {
		h := view.Handle(i)
		head.Tables = append(head.Tables, tableHeader{Schema: t.Plan().Table, Auto: h.AutoCounter(), Rows: uint64(h.Len())})
	}
	encoded, err := json.Marshal(head)
	if err != nil {
		return err
	}
	w, err := newFrameWriter(out)
	if err != nil {
		return err
	}
	err = w.write(encoded)
	for i := 0; i < len(head.Tables) && err == nil; i++ {
		err = w.writeRows(view.Handle(i))
	}
	return err
}

func (w *frameWriter) writeRows(table engine.Handle) error {
	cursor := table.Open(&engine.Span{}, false, 0)
	defer cursor.Close()
	var frame []byte
	for rows := cursor.Next(); len(rows) > 0; rows = cursor.Next() {
		for _, row := range rows {
			if frame = append(binary.AppendUvarint(frame, uint64(len(row))), row...); len(frame) < frameTarget {
				continue
			}
			if err := w.write(frame); err != nil {
				return err
			}
			frame = frame[:0]
		}
	}
	if len(frame) == 0 {
		return nil
	}
	return w.write(frame)
}
