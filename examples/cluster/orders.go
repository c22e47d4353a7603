package main

//go:generate go tool worktablegen

type Order struct {
	ID       uint64 `wt:"pk,auto"`
	Ref      string `wt:"unique"`
	Quantity int
}

// Place is the one command. The client chooses Ref.
type Place struct {
	Ref      string
	Quantity int
}

// place runs on every node. An order that is sent again, because its outcome was unknown, gets the
// ID that it got before.
func place(tx *DBTx, command Place) (uint64, error) {
	if order, ok := tx.Order.GetByRef(command.Ref); ok {
		return order.ID, nil
	}
	return tx.Order.Insert(Order{Ref: command.Ref, Quantity: command.Quantity})
}
