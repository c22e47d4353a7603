package raftstore_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/raftstore"
)

//go:generate go tool worktablegen -type Booking -output worktable_gen_test.go

type Booking struct {
	ID    uint64 `wt:"pk,auto"`
	Seat  string `wt:"unique"`
	Guest string
}

// Book is the command.
type Book struct {
	Guest string
	Seats []string
}

// book gives the guest all of the seats or none.
func book(tx *DBTx, command Book) (ids []uint64, err error) {
	for _, seat := range command.Seats {
		id, err := tx.Booking.Insert(Booking{Seat: seat, Guest: command.Guest})
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// This cluster has one node. For three, give each the same Bootstrap, with all three addresses.
func Example() {
	dir, err := os.MkdirTemp("", "bookings")
	if err != nil {
		log.Fatal(err)
	}
	db := NewDB()
	node, err := raftstore.Open(db, book, raftstore.Config{
		ID: "a", Dir: dir, Address: "127.0.0.1:0",
		Bootstrap: []raftstore.Member{{ID: "a"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	if _, err := node.WaitLeader(ctx); err != nil {
		log.Fatal(err)
	}

	fmt.Println(node.Propose(ctx, Book{Guest: "Ada", Seats: []string{"1A", "1B"}}))
	_, err = node.Propose(ctx, Book{Guest: "Max", Seats: []string{"1C", "1B"}})
	fmt.Println("taken:", errors.Is(err, wt.ErrDuplicate))

	// Without the barrier this read would be local, and could be behind the cluster.
	if err := node.Barrier(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(db.Booking.All().Collect())

	if err := errors.Join(node.Close(), os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
	// Output:
	// [1 2] <nil>
	// taken: true
	// [{1 1A Ada} {2 1B Ada}]
}
