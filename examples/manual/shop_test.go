package manual

import "log"

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// shop returns a database with two accounts and four orders.
func shop() *DB {
	db := NewDB()
	_, err := db.Account.InsertMany([]Account{
		{Email: "ada@example.com", Team: "sales", Balance: 500},
		{Email: "max@example.com", Team: "qa"},
	})
	must(err)
	_, err = db.Order.InsertMany([]Order{
		{Account: 1, Symbol: "ACME", Price: 120, Tags: []string{"rush"}},
		{Account: 1, Symbol: "ACME", Price: 90},
		{Account: 2, Symbol: "ACME", Price: 150},
		{Account: 1, Symbol: "BOLT", Price: 30, Tags: []string{"gift", "rush"}},
	})
	must(err)
	return db
}
