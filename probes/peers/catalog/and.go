package main

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"

	"github.com/worktable/worktable/probes/internal/trial"
)

const ticketsEach = 10

func measureAnd(out io.Writer, o options) error {
	table := trial.NewTable("Rows of the large operand", "small", "small.And(large)", "large.And(small)", "The slower, over small")
	for _, rows := range o.rows {
		results, err := timeAnd(o, rows)
		if err != nil {
			return err
		}
		small, first, second := results["small"][perCall], results["small first"][perCall], results["large first"][perCall]
		table.Add(trial.Count(rows), small.Format(trial.Nanos), first.Format(trial.Nanos), second.Format(trial.Nanos),
			trial.AtMost(max(trial.Ratio(first, small), trial.Ratio(second, small)), 3, trial.Times))
	}
	fmt.Fprintf(out, "## And\n\nCollecting the %d tickets of a random customer, and those of them that are closed, as 9 in 10 of all are.\n\n", ticketsEach)
	table.Print(out)
	return nil
}

func timeAnd(o options, closed int) (_ trial.Results, err error) {
	random, customers := rand.New(rand.NewPCG(3, 4)), closed/(ticketsEach-1)+1
	tickets := make([]Ticket, customers*ticketsEach)
	all, allClosed := make([][]Ticket, customers), make([][]Ticket, customers)
	asked, closing := random.Perm(customers)[:min(customers, 20_000)], random.Perm(len(tickets))
	for i, n := range random.Perm(len(tickets)) {
		customer := n / ticketsEach
		t := Ticket{uint64(i + 1), uint64(customer), "open", fmt.Sprint("Delivery ", n, " has not arrived")}
		if closing[i] < closed {
			t.Status = "closed"
			allClosed[customer] = append(allClosed[customer], t)
		}
		tickets[i], all[customer] = t, append(all[customer], t)
	}
	db := NewDB()
	defer func() { err = errors.Join(err, db.Close()) }()
	if _, err := db.Ticket.InsertMany(tickets); err != nil {
		return nil, err
	}
	runtime.GC()
	contender := func(name string, want [][]Ticket, collect func(customer uint64) []Ticket) trial.Contender {
		return repeating(o, name, len(asked), func(i int) ([]Ticket, error) { return collect(uint64(asked[i])), nil },
			func(i int, got []Ticket) error {
				if !slices.Equal(got, want[asked[i]]) {
					return fmt.Errorf("customer %d has %v, not %v", asked[i], want[asked[i]], got)
				}
				return nil
			})
	}
	return trial.Run(o.trials,
		contender("small", all, func(customer uint64) []Ticket { return db.Ticket.ByCustomer().Eq(customer).Collect() }),
		contender("small first", allClosed, func(customer uint64) []Ticket {
			return db.Ticket.ByCustomer().Eq(customer).And(db.Ticket.ByStatus().Eq("closed")).Collect()
		}),
		contender("large first", allClosed, func(customer uint64) []Ticket {
			return db.Ticket.ByStatus().Eq("closed").And(db.Ticket.ByCustomer().Eq(customer)).Collect()
		}))
}
