// Quickstart adds an order to a store, and lists the dearest. Each run finds the earlier orders.
package main

import (
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
)

//go:generate go tool worktablegen

type Order struct {
	ID     uint64 `wt:"pk,auto,persist"`
	Symbol string `wt:"index=Symbol+Price"`
	Price  int
}

func main() {
	db, err := OpenDB(filepath.Join(os.TempDir(), "worktable-quickstart"))
	if err != nil {
		log.Fatal(err)
	}
	id, err := db.Order.Insert(Order{Symbol: "ACME", Price: rand.N(100)}) // on disk when it returns
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("added order", id)
	for order := range db.Order.BySymbolPrice().Eq("ACME").Desc().Limit(3).Rows() {
		fmt.Printf("%+v\n", order)
	}
	if err := db.Close(); err != nil {
		log.Fatal(err)
	}
}
