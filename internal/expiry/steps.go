package expiry

import "iter"

// A Step is due rows that must be deleted in one commit. Once those of the earlier steps are gone, it
// leaves nothing dangling.
type Step struct {
	Due []Row
	// These count the rows that cascade from them too.
	Rows   int
	Logged int64
	// TooLarge says that no commit has room for the step. Its rows stay, and so do those that they hold.
	TooLarge bool
}

// Steps yields what has to be deleted for a row to go, for which CanGo has returned true. It leaves out what it
// has yielded for earlier rows. A caller that stops early must not use the plan again.
func (p *Plan) Steps(due Row) iter.Seq[Step] {
	return func(yield func(Step) bool) {
		root := p.nodeOf(due)
		for component := range p.search.components(&root.referrers, prerequisites) {
			if step := p.stepOf(component); len(step.Due) > 0 && !yield(step) {
				return
			}
		}
		if root.stays { // since a step was too large
			p.holds.add(root)
		}
	}
}

// prerequisites gives the edges of the graph that orders the steps. A row's vertex called referrers stands
// for "nothing refers to it any more", and the one called causes for "something has deleted it".
func prerequisites(v *vertex) (first []*vertex) {
	switch n := v.node; {
	case n.stays:
	case v == &n.referrers:
		for _, child := range n.children {
			first = append(first, &child.referrers)
		}
		for _, holder := range n.holders {
			first = append(first, &holder.causes)
		}
	case n.due:
		first = append(first, &n.referrers)
	default:
		for _, owner := range n.owners {
			first = append(first, &owner.causes)
		}
	}
	return first
}

func (p *Plan) stepOf(component []*vertex) (step Step) {
	var going []*node
	add := func(n *node) {
		if !n.planned {
			n.planned, going = true, append(going, n)
		}
	}
	for _, v := range component {
		if n := v.node; v == &n.referrers && n.due && !n.stays {
			add(n)
		}
	}
	due := len(going)
	for i := 0; i < len(going); i++ {
		step.Logged += p.tables.Logged(going[i].Row)
		for _, child := range going[i].children {
			add(child)
		}
	}
	step.Rows, step.TooLarge = len(going), step.Logged > p.mostLogged
	for i, n := range going {
		n.planned = !step.TooLarge
		if i < due {
			step.Due = append(step.Due, n.Row)
		}
		if i < due && step.TooLarge {
			keep(n)
			p.holds.add(n)
		}
	}
	return step
}
