package manual

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	wt "github.com/worktable/worktable/runtime"
)

func store(dir string) error {
	db, err := OpenDB(dir) // creates the store, or recovers it after a crash
	if err != nil {
		return err
	}
	_, err = db.Account.Insert(Account{Email: "ada@example.com"}) // if nil, the row is on disk
	return errors.Join(err, db.Close())
}

func copyStore(ctx context.Context, db *DB, newDir string) error {
	var backup bytes.Buffer // or any io.Writer
	if err := db.Backup(ctx, &backup); err != nil {
		return err
	}
	return wt.Restore(ctx, &backup, newDir)
}

func Example_durability() {
	temp, err := os.MkdirTemp("", "worktable-manual")
	must(err)
	dir, newDir := filepath.Join(temp, "data"), filepath.Join(temp, "copy")
	must(store(dir))

	db, err := OpenDB(dir, wt.WithSyncInterval(10*time.Millisecond))

	must(err)
	must(errors.Join(copyStore(context.Background(), db, newDir), db.Close()))
	restored, err := OpenDB(newDir, wt.ReadOnly())
	must(err)
	fmt.Println(restored.Account.Len())
	must(errors.Join(restored.Close(), os.RemoveAll(temp)))
	// Output: 1
}
