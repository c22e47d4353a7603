// Package keys has every kind of key.
package keys

import (
	"net/netip"
	"time"
)

type (
	Flag   bool
	Serial int16
	Ratio  float32
	Name   string
	Blob   []byte
	UUID   [16]byte
	Stamp  time.Time
	Host   netip.Addr
)

type Key struct {
	ID      Serial     `wt:"pk,auto,persist"`
	Flag    Flag       `wt:"index,backend=congee"`
	Int     int64      `wt:"unique;unique,name=IntArctic,backend=arctic;unique,name=IntBTree,backend=btree"`
	Uint    uint8      `wt:"unique"`
	Float   float64    `wt:"unique"`
	Ratio   Ratio      `wt:"unique=Ratio+Flag"`
	Name    Name       `wt:"unique;unique=Name+Uint,backend=hash"`
	Bytes   []byte     `wt:"unique"`
	Blob    Blob       `wt:"unique,backend=btree"`
	Short   [4]byte    `wt:"unique"`
	UUID    UUID       `wt:"unique"`
	Time    time.Time  `wt:"unique"`
	Stamp   Stamp      `wt:"unique"`
	Addr    netip.Addr `wt:"unique"`
	Host    Host       `wt:"unique"`
	Maybe   *int32     `wt:"unique"`
	Aliases []*Name    `wt:"unique"`
	Seen    *[]UUID    `wt:"index=Flag+Seen+Time,omitnil"`
}

type Visit struct {
	Host Host `wt:"pk=Host+At+User+Path,persist,backend=btree"`
	At   time.Time
	User UUID
	Path []byte
}

type Token struct {
	UUID UUID `wt:"pk,persist"`
}
