package main

func Example() {
	main()
	// Output:
	// {1 teapot a gift} true
	// [{1 teapot}] [{1 1 a gift}]
}
