package badshadows

type error struct{ Text string }

type Order struct {
	ID int `wt:"pk"`
}
