package main

func Example() {
	main()
	// Output:
	// schema mismatch: table Product:
	// 	field Product.Price is stored as string and declared as int64, which is not converted automatically: it needs version=2 on the pk and wt.Migrate(func(from int, old wt.Record, row *Product) error {...})
	// 	its version rose from 1 to 2, but there is no migration: pass wt.Migrate(func(from int, old wt.Record, row *Product) error {...}) (one that only returns nil will do if no value has to change)
	// schema mismatch: table Client is stored but not declared, and Customer would be created empty beside it: if it was renamed, pass wt.RenamedTable("Client", "Customer"); if this is meant, pass wt.KeepTable("Client")
	//
	// {ID:2 Name:Mug Price:435 Stock:40 Tags:[]}
	// {ID:1 Name:Kettle Price:2490 Stock:3 Tags:[]}
	// [{Email:ada@example.com}]
}
