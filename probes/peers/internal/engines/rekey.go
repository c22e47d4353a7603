package engines

import (
	"context"

	"github.com/worktable/worktable/probes/internal/tables/newkey"
	"github.com/worktable/worktable/probes/internal/tables/oldkey"
)

// OldTickets is a stored table keyed by ID.
type OldTickets interface {
	Load(batch []oldkey.Ticket) error
	Tidy() error // ends the load
	Close() error
}

// NewTickets is the same table keyed by Code.
type NewTickets interface {
	Len() (int, error)
	Get(code uint64) (oldkey.Ticket, error)
	GroupLen(group uint64) (int, error)
	Close() error
}

// A Rekeyer opens a table as it is, or changes its primary key, durably, and opens that.
type Rekeyer struct {
	Open  func(dir string) (OldTickets, error)
	Rekey func(dir string) (NewTickets, error)
}

// Rekeyers holds the engines that can change a primary key, by name.
var Rekeyers = map[string]Rekeyer{
	WorkTable: {
		Open: func(dir string) (OldTickets, error) {
			db, err := oldkey.OpenDB(dir)
			return oldTickets{db}, err
		},
		Rekey: func(dir string) (NewTickets, error) {
			db, err := newkey.OpenDB(dir)
			return newTickets{db}, err
		},
	},
	SQLite: {createSQLiteTickets, rekeySQLite},
}

type oldTickets struct{ *oldkey.DB }

func (t oldTickets) Load(batch []oldkey.Ticket) error { return errorOf(t.Ticket.InsertMany(batch)) }
func (t oldTickets) Tidy() error                      { return t.Checkpoint(context.Background()) }

type newTickets struct{ *newkey.DB }

func (t newTickets) Len() (int, error) { return t.Ticket.Len(), nil }

func (t newTickets) Get(code uint64) (oldkey.Ticket, error) {
	ticket, ok := t.Ticket.Get(code)
	if !ok {
		return oldkey.Ticket{}, errNotFound
	}
	return oldkey.Ticket(ticket), nil
}

func (t newTickets) GroupLen(group uint64) (int, error) {
	return t.Ticket.ByGroup().Eq(group).Count(), nil
}
