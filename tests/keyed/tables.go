// Package keyed declares tables with every form of key: paths, maps, methods, structs, nil and networks.
package keyed

import (
	"database/sql"
	"math/big"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"time"
)

//go:generate go tool worktablegen

// Pod is keyed through nested structs, pointers, a slice, maps and methods.
type Pod struct {
	Meta   Meta
	Spec   *Spec
	Limits map[Address]*int16 `wt:"index,keepnil,backend=btree"`
	Groups map[int8][]string  `wt:"index"`

	_ struct{} `wt:"pk=Meta.Namespace+Meta.Name,persist"`
	_ struct{} `wt:"index=Spec.Node,omitzero;index=Spec.Node,keepnil,name=AnyNode;index=Meta.Labels,name=Labels,fold"`
	_ struct{} `wt:"index=Spec.Containers.Image+Spec.Containers.Port,name=Image,omitnil,desc=Spec.Containers.Port"`
	_ struct{} `wt:"index=Restarts();index=Images(),persist=false;unique=Path(),backend=hash;index=Pairs()"`
}

// Meta names a Pod.
type Meta struct {
	Namespace, Name string
	Labels          map[string]string
}

// Spec says what a Pod runs.
type Spec struct {
	Node       string
	Containers []Container
}

// Container is an element that two paths go through.
type Container struct {
	Image    string
	Port     *uint16
	Restarts int32
}

// Restarts leaves out a Pod without a Spec.
func (p *Pod) Restarts() (n int32, ok bool) {
	if p.Spec == nil {
		return 0, false
	}
	for _, c := range p.Spec.Containers {
		n += c.Restarts
	}
	return n, true
}

// Images has a key for each container.
func (p Pod) Images() (images []string) {
	if p.Spec != nil {
		for _, c := range p.Spec.Containers {
			images = append(images, strings.ToUpper(c.Image))
		}
	}
	return images
}

// Pairs come in another order at each call.
func (p *Pod) Pairs() (pairs []string) {
	for name, value := range p.Meta.Labels {
		pairs = append(pairs, name+"="+value)
	}
	return pairs
}

// Path is unique.
func (p *Pod) Path() string { return p.Meta.Namespace + "/" + p.Meta.Name }

// Address is a struct of keys.
type Address struct{ Country, City string }

// Stamp is a struct of one key.
type Stamp struct{ time.Time }

// Nickname only embeds a nullable struct.
type Nickname struct{ sql.NullString }

// Contact is a struct of keys, one of which can be nil.
type Contact struct {
	ID    [2]byte
	Phone sql.Null[int32]
}

// User has keys that are structs, nil or folded.
type User struct {
	Home      Address        `wt:"pk,persist"`
	Email     sql.NullString `wt:"unique,fold"`
	Nick      Nickname       `wt:"unique,backend=hash"`
	Joined    Stamp          `wt:"index,desc"`
	Contact   *Contact       `wt:"unique,backend=btree"`
	Badge     *int32         `wt:"unique,keepnil,desc,backend=congee,omitzero"`
	Balance   *big.Int       `wt:"index"`
	Debt      big.Int        `wt:"index"`
	Owner     string         `wt:"index=Owner+DeletedAt,keepnil;index=Owner+Home.City,fold=Owner"`
	DeletedAt *time.Time
}

// Job is a queue.
type Job struct {
	ID       uint32 `wt:"pk,auto,persist"`
	Priority int8   `wt:"index=Priority+Queued,desc=Priority;index,desc,backend=congee"`
	Queued   time.Time
	Seat     int16 `wt:"unique,desc,omitzero"`

	_ struct{} `wt:"unique=Ticket();index=Urgent();index=Weight()"`
}

// Ticket reads the automatic key.
func (j *Job) Ticket() string { return "J" + strconv.Itoa(int(j.ID)) }

// Weight is wider than EarlierJob's.
func (j *Job) Weight() int64 { return int64(j.Seat) }

// urgency stands for code that differs from one build of a program to the next.
var urgency, _ = strconv.Atoi(os.Getenv("KEYED_URGENCY")) // 0 unless it is set

// Urgent is a key that changes with the program.
func (j *Job) Urgent() bool { return int(j.Priority) > urgency }

// Word is keyed by a method that has changed.
type Word struct {
	Text string `wt:"pk,persist;index=Sound()"`
}

// Sound ignores letter case, which EarlierWord's keeps.
func (w Word) Sound() string { return strings.ToLower(w.Text) }

// Route has the keys of networks.
type Route struct {
	Prefix  netip.Prefix   `wt:"pk=Prefix+Metric,persist;index,desc,backend=btree"`
	Metric  uint8          `wt:"index=Metric+Prefix"`
	Via     netip.AddrPort `wt:"index"`
	Gateway net.IP         `wt:"unique,omitzero"`
	Aliases []netip.Prefix `wt:"index"`
}
