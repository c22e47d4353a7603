package main

//go:generate go tool worktablegen

// A Side says whether an order buys or sells.
type Side bool

// The two sides.
const (
	Buy  Side = true
	Sell Side = false
)

// An Order waits in the book until all of it is filled.
type Order struct {
	ID       uint64 `wt:"pk,auto,persist"`
	Symbol   string `wt:"index=Symbol+Side+Price,name=Book"`
	Side     Side
	Price    int64 // in cents
	Quantity int64 // still to be filled
}

// A Fill is a trade between two orders.
type Fill struct {
	ID                  uint64 `wt:"pk,auto,persist"`
	Symbol              string `wt:"index"`
	BuyOrder, SellOrder uint64
	Price, Quantity     int64
}

// best returns the order that is next in line on one side: the oldest at the best price.
// It reads a transaction or a view alike.
func best(orders OrderReader, symbol string, side Side) (Order, bool) {
	book := orders.ByBook().Eq(symbol).Eq(side)
	if side == Sell {
		return book.First()
	}
	// Desc also reverses ties, so it finds the highest price but the newest order.
	highest, ok := book.Desc().First()
	if !ok {
		return Order{}, false
	}
	return book.Eq(highest.Price).First()
}

// place fills an order against the other side for as long as their prices cross, and leaves the rest in
// the book. It is one transaction, so no reader and no crash finds a fill without its effect on the orders.
func place(db *DB, order Order) (fills int, err error) {
	err = db.Update(func(tx *DBTx) (err error) {
		if order.ID, err = tx.Order.Insert(order); err != nil {
			return err
		}
		for order.Quantity > 0 {
			waiting, ok := best(tx.Order, order.Symbol, !order.Side)
			buy, sell := order, waiting
			if order.Side == Sell {
				buy, sell = waiting, order
			}
			if !ok || buy.Price < sell.Price {
				return nil
			}
			fill := Fill{
				Symbol: order.Symbol, BuyOrder: buy.ID, SellOrder: sell.ID,
				Price: waiting.Price, Quantity: min(buy.Quantity, sell.Quantity),
			}
			if _, err := tx.Fill.Insert(fill); err != nil {
				return err
			}
			for _, filled := range []*Order{&order, &waiting} {
				if err := reduce(tx.Order, filled, fill.Quantity); err != nil {
					return err
				}
			}
			fills++
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return fills, nil
}

func reduce(orders OrderWriter, order *Order, quantity int64) error {
	order.Quantity -= quantity
	if order.Quantity == 0 {
		return orders.Delete(order.ID)
	}
	return orders.Update(*order)
}
