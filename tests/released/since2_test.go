package released

import (
	"errors"
	"fmt"
	"time"
)

// doc is the nth edition of the one Doc that stays.
func doc(n int) Doc {
	return Doc{
		ID: "kept", Author: 1, Until: time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC), Text: fmt.Sprint("edition ", n),
		Details: Details{Pages: n, Extra: map[string]any{"draft": n%2 == 0}},
	}
}

// edit ran for 1 to rowCount, each in a commit of its own, with a checkpoint or a snapshot half way.
func edit(tx *DBTx, n int) error {
	_, err := tx.Doc.Upsert(doc(n))
	switch n {
	case 3:
		_, second := tx.Doc.Insert(Doc{ID: "gone", Text: "short-lived"})
		return errors.Join(err, second)
	case rowCount - 3:
		return errors.Join(err, tx.Doc.Delete("gone"))
	}
	return err
}
