// Package widened makes every change of fields that needs no help, in both tables.
package widened

import (
	"math/big"
	"time"
)

//go:generate go tool worktablegen

type Item struct {
	Parts []Part
	Place
	Added time.Time
	Price *string
	Note  string `wt:"was=Comment"`
	SKU   string `wt:"index"`
	ID    uint64 `wt:"pk,auto,persist"`
}

type Place struct {
	Shelf int64 `wt:"index"`
}

type Part struct {
	Weight float64
	Serial big.Int
	Label  string `wt:"was=Name"`
}

type Owner struct {
	Name  string `wt:"pk,persist"`
	Age   uint8  `wt:"index"`
	Email string `wt:"unique,fold,persist=false"`
}
