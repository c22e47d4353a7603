package s3_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"time"

	"github.com/worktable/worktable/persist/s3"
)

// A service that can start on an empty machine: it restores its store if need be, and keeps it copied.
func Example() {
	ctx := context.Background()
	config := s3.Config{Endpoint: "http://127.0.0.1:8333", Bucket: "backups", Prefix: "notes", MaxLag: 5 * time.Second}

	// ErrExist: this machine has the store already. ErrNotExist: there is no copy yet.
	err := s3.Restore(ctx, config, "data")
	if err != nil && !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) {
		log.Fatal(err)
	}
	db, err := OpenDB("data")
	if err != nil {
		log.Fatal(err)
	}
	copier, err := s3.Start(db, config)
	if err != nil {
		log.Fatal(err)
	}

	if _, err := db.Note.Insert(Note{Body: "must outlive this machine"}); err != nil {
		log.Fatal(err)
	}
	if err := copier.Wait(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println("lag:", copier.Status().Lag)

	if err := errors.Join(copier.Close(ctx), db.Close()); err != nil {
		log.Fatal(err)
	}
}
