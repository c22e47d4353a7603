// Package expiry works out which due rows can be deleted without leaving a reference dangling. It only
// reads, so nothing is ever tried and undone.
//
// Deleting a row deletes the rows that cascade from it; call it their owner. A row that refers to another
// without cascade is its holder. A row stays if any row that refers to it stays, or if it is not due and
// all of its owners stay. Every other row that is due can go, also when such rows form cycles.
//
// A Plan finds that out for one due row at a time, and looks at each row once. The answers depend only on
// the rows, so replicas agree on them. Holds remembers why rows stay from one plan to the next, which saves
// work and never changes an answer.
package expiry

import "iter"

// An ID is a table's number and a primary key there.
type ID struct {
	Table int
	Key   string
}

// A Row is an ID and the encoded row that has it, or "" if none does.
type Row struct {
	ID
	Data string
}

// Tables is what a plan reads. It must not change while the plan is in use.
type Tables interface {
	// Referrers yields the rows that refer to a row, either with cascade or without.
	Referrers(row Row, cascade bool) iter.Seq[Row]
	// Owners yields the rows that a row refers to with cascade.
	Owners(row Row) iter.Seq[Row]
	Due(row Row) bool
	// Logged returns how many bytes the row's deletion adds to a commit.
	Logged(row Row) int64
}

// A Plan finds the due rows that can go.
type Plan struct {
	tables     Tables
	holds      *Holds
	mostLogged int64

	nodes     map[ID]*node
	unvisited []*node
	search    search
}

// A node is a row that the plan has come across.
type node struct {
	Row
	due bool

	// These are filled in once the row is found to be due, or to cascade from one that is.
	queued            bool
	children, holders []*node // that refer to it with cascade, and without
	targets           []*node // among whose children or holders it is

	// These are filled in for a holder that is not due, and for the owners above it.
	owners []*node
	owned  []*family // that count it among their owners

	stays   bool
	because []*node // the rows that keep it by staying
	planned bool    // it goes with a step that the plan has given

	ownership, referrers, causes vertex // in the three graphs that are searched
}

// A family is rows that are not due and own each other, and so share one fate. Mostly it is one row.
type family struct {
	members []*node
	owners  int // outside the family, and not known to stay
}

// NewPlan returns a plan that reads and adds to holds. No step of it logs more than mostLogged.
func NewPlan(tables Tables, holds *Holds, mostLogged int64) *Plan {
	return &Plan{tables: tables, holds: holds, mostLogged: mostLogged, nodes: map[ID]*node{}}
}

// Looked returns how many rows the plan has looked at.
func (p *Plan) Looked() int { return len(p.nodes) }

func (p *Plan) nodeOf(row Row) *node {
	n := p.nodes[row.ID]
	if n == nil {
		n = &node{Row: row, due: row.Data != "" && p.tables.Due(row), stays: p.holds.has(row.ID)}
		n.ownership.node, n.referrers.node, n.causes.node = n, n, n
		p.nodes[row.ID] = n
	}
	return n
}

// CanGo reports whether a due row can be deleted, if need be together with other due rows.
func (p *Plan) CanGo(due Row) bool {
	root := p.nodeOf(due)
	p.enqueue(root)
	for len(p.unvisited) > 0 {
		n := p.unvisited[0]
		p.unvisited = p.unvisited[1:]
		p.visit(n)
	}
	if root.stays {
		p.holds.add(root)
	}
	return !root.stays
}

func (p *Plan) enqueue(n *node) {
	if !n.queued {
		n.queued, p.unvisited = true, append(p.unvisited, n)
	}
}

// visit looks at the rows that refer to n, until one of them stays. Holders come first, since one of those
// can spare it the whole cascade.
func (p *Plan) visit(n *node) {
	for _, cascade := range [...]bool{false, true} {
		if n.stays {
			return
		}
		for row := range p.tables.Referrers(n.Row, cascade) {
			referrer := p.nodeOf(row)
			referrer.targets = append(referrer.targets, n)
			if cascade {
				n.children = append(n.children, referrer)
				p.enqueue(referrer)
			} else {
				n.holders = append(n.holders, referrer)
				p.findDueOwners(referrer)
			}
			if referrer.stays {
				keep(n, referrer)
				return
			}
		}
	}
}

// findDueOwners queues the nearest due rows with which a holder would go. If there are none, it stays.
func (p *Plan) findDueOwners(holder *node) {
	ownersOf := func(v *vertex) (owners []*vertex) {
		n := v.node
		if n.due || n.stays || n.Data == "" {
			return nil
		}
		for row := range p.tables.Owners(n.Row) {
			owner := p.nodeOf(row)
			n.owners, owners = append(n.owners, owner), append(owners, &owner.ownership)
		}
		return owners
	}
	for component := range p.search.components(&holder.ownership, ownersOf) {
		if first := component[0].node; first.due {
			p.enqueue(first)
		} else {
			addFamily(component)
		}
	}
}

// addFamily counts the owners of a component. All of those outside it have been searched before.
func addFamily(component []*vertex) {
	f := &family{}
	for _, v := range component {
		f.members = append(f.members, v.node)
		for _, owner := range v.node.owners {
			if !owner.stays && owner.ownership.component != v.component {
				owner.owned = append(owner.owned, f)
				f.owners++
			}
		}
	}
	if f.owners == 0 {
		for _, n := range f.members {
			keep(n, n.owners...)
		}
	}
}

// keep notes that a row stays, and so does every row that stays because of that.
func keep(n *node, because ...*node) {
	var kept []*node
	mark := func(n *node, because ...*node) {
		if !n.stays {
			n.stays, n.because, kept = true, because, append(kept, n)
		}
	}
	for mark(n, because...); len(kept) > 0; kept = kept[1:] {
		for _, target := range kept[0].targets {
			mark(target, kept[0])
		}
		for _, f := range kept[0].owned {
			if f.owners--; f.owners == 0 {
				for _, member := range f.members {
					mark(member, member.owners...)
				}
			}
		}
	}
}
