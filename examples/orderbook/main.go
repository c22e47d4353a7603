// Orderbook runs a small exchange. Traders place random orders at once, each in a transaction over two
// tables, while a watched query prints the trades. The best prices come from a compound index.
//
//	go run ./examples/orderbook
//	go run ./examples/orderbook -serve :8080   # then open http://127.0.0.1:8080/debug/tables/
//
// The book is kept in the user's cache folder, and each run continues from the last.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"sync/atomic"
	"text/tabwriter"

	wt "github.com/worktable/worktable/runtime"
)

var symbols = []string{"ACME", "BOLT", "CRUX"}

func main() {
	dir := flag.String("dir", "", "`folder` of the store (default: worktable-orderbook in the user's cache folder)")
	traders := flag.Int("traders", 4, "goroutines that place orders")
	orders := flag.Int("orders", 10, "orders that each of them places")
	address := flag.String("serve", "", "keep trading, and serve the inspect page and the metrics at this loopback `address`, such as :8080")
	flag.Parse()
	if flag.NArg() > 0 || *traders < 0 || *orders < 0 {
		flag.Usage()
		os.Exit(2)
	}
	var err error
	if *address == "" {
		err = run(os.Stdout, *dir, *traders, *orders)
	} else {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
		err = serve(ctx, os.Stdout, *address, *dir, *traders, *orders)
		stop()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "orderbook:", err)
		os.Exit(1)
	}
}

func open(w io.Writer, dir string) (*DB, error) {
	if dir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return nil, err
		}
		dir = filepath.Join(cache, "worktable-orderbook")
	}
	db, err := OpenDB(dir)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(w, "Opened %s with %d waiting orders and %d fills.\n\n", dir, db.Order.Len(), db.Fill.Len())
	return db, nil
}

func run(w io.Writer, dir string, traders, orders int) (err error) {
	db, err := open(w, dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()

	// The feed asks for the fills after the last one so far, so it misses none however late it starts.
	last, _ := db.Fill.All().Desc().First()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	feed := follow(ctx, db.Fill.ByID().Gt(last.ID))

	traded := make(chan session, 1)
	go func() { traded <- trade(db, traders, orders) }()

	var result *session
	for shown := 0; result == nil || shown < result.fills; {
		select {
		case s := <-traded:
			result = &s
		case next := <-feed:
			if next.err != nil {
				return next.err
			}
			fill := next.fill
			fmt.Fprintf(w, "fill %d: %d %s at %s, order %d buys from %d\n",
				fill.ID, fill.Quantity, fill.Symbol, money(fill.Price), fill.BuyOrder, fill.SellOrder)
			shown++
		}
	}
	return errors.Join(result.err, printBook(w, db))
}

type news struct {
	fill Fill
	err  error
}

// follow sends each row of a query, then each row that enters it, until ctx ends.
func follow(ctx context.Context, fills wt.Query[Fill]) <-chan news {
	feed := make(chan news)
	go func() {
		for change, err := range fills.Watch(ctx) {
			if change.Kind == wt.Synced {
				continue
			}
			select {
			case feed <- news{change.New, err}:
			case <-ctx.Done():
				return
			}
		}
	}()
	return feed
}

type session struct {
	fills int
	err   error
}

// trade has several traders place random orders at once. Their commits share syncs.
func trade(db *DB, traders, orders int) session {
	var (
		group sync.WaitGroup
		fills atomic.Int64
	)
	failures := make([]error, traders)
	for trader := range traders {
		group.Go(func() {
			for range orders {
				made, err := place(db, Order{
					Symbol:   symbols[rand.IntN(len(symbols))],
					Side:     rand.IntN(2) == 0,
					Price:    100_00 + 5*rand.Int64N(10),
					Quantity: 10 + 10*rand.Int64N(10),
				})
				if err != nil {
					failures[trader] = err
					return
				}
				fills.Add(int64(made))
			}
		})
	}
	group.Wait()
	return session{int(fills.Load()), errors.Join(failures...)}
}

// printBook reads both tables from one view, so its figures belong to one instant.
func printBook(w io.Writer, db *DB) error {
	view := db.View()
	defer view.Close()
	quote := func(symbol string, side Side) string {
		if order, ok := best(view.Order, symbol, side); ok {
			return money(order.Price)
		}
		return "-"
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nsymbol\tbest bid\tbest ask\twaiting\tfills")
	for _, symbol := range symbols {
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%d\n", symbol, quote(symbol, Buy), quote(symbol, Sell),
			view.Order.ByBook().Eq(symbol).Count(), view.Fill.BySymbol().Eq(symbol).Count())
	}
	return table.Flush()
}

func money(cents int64) string { return fmt.Sprintf("%d.%02d", cents/100, cents%100) }
