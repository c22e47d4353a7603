package main

func Example() {
	main()
	// Output:
	// {1 teapot a gift} true
	// "teapot" "a gift"
	// "" ""
	// "teapot" "a gift"
}
