package drift

import "slices"

// A Report is one voter's marks. It has none if the voter is silent.
type Report struct {
	ID    string
	Marks []Mark
}

// A Verdict is what a node concludes about itself.
type Verdict struct {
	Settled uint64   // the marks up to this index need no further look
	Index   uint64   // the first index at which the node differs from Others
	Others  []string // nil if there is no difference that concerns it
	Finding Finding
}

// A Finding says what follows from a difference.
type Finding int

const (
	// Undecided means that no majority agrees with either side.
	Undecided Finding = iota
	// Outvoted means that a majority agrees on other tables.
	Outvoted
	// Scattered means that the voters have three or more results and no majority, so the function is at
	// fault, not a node. One group goes on, and the node is not in it.
	Scattered
)

// Judge holds a node's marks against the reports of all voters, its own among them if it votes.
//
// Only the first difference counts. A voter has a mark only for a command that it has run itself, so one
// that has copied a drifted node's snapshot is no second witness for it. Nor is one that a majority has outvoted a
// witness for anything later.
func Judge(own []Mark, voters []Report, leader string) (v Verdict) {
	majority := len(voters)/2 + 1
	voters = slices.Clone(voters)
	for _, mark := range own {
		if v.Others == nil && outvote(mark, voters, majority) {
			v.Settled = mark.Index
			continue
		}
		t := count(mark, voters, leader)
		switch {
		case len(t.agree) >= majority:
			// An undecided difference lapses once the tables are equal again.
			if !slices.ContainsFunc(v.Others, func(id string) bool { return !slices.Contains(t.agree, id) }) {
				v = Verdict{Settled: mark.Index}
			}
		case v.Others != nil || t.others == nil:
		case len(t.others) >= majority:
			return Verdict{v.Settled, mark.Index, t.others, Outvoted}
		case t.heard < len(voters) || t.results < 3:
			v.Index, v.Others = mark.Index, t.others
		case outweighs(t.others, t.agree, leader):
			return Verdict{v.Settled, mark.Index, t.others, Scattered}
		default:
			return Verdict{Settled: own[len(own)-1].Index}
		}
	}
	return v
}

// outvote reports whether a majority shares a mark. If so, it takes away the marks of the voters that differ.
func outvote(own Mark, voters []Report, majority int) bool {
	agree := 0
	var differ []int
	for i, voter := range voters {
		switch mark, found := Find(voter.Marks, own.Index); {
		case !found || mark.Layout != own.Layout:
		case mark.Sum == own.Sum:
			agree++
		default:
			differ = append(differ, i)
		}
	}
	if agree < majority {
		return false
	}
	for _, i := range differ {
		voters[i].Marks = nil
	}
	return true
}

// A tally sorts the voters by their checksum at one index.
type tally struct {
	heard, results int
	agree          []string
	others         []string // the weightiest group with another checksum
}

func count(own Mark, voters []Report, leader string) (t tally) {
	groups := map[uint64][]string{}
	for _, voter := range voters {
		if mark, found := Find(voter.Marks, own.Index); found && mark.Layout == own.Layout {
			t.heard++
			groups[mark.Sum] = append(groups[mark.Sum], voter.ID)
		}
	}
	t.results, t.agree = len(groups), groups[own.Sum]
	for sum, group := range groups {
		if sum != own.Sum && outweighs(group, t.others, leader) {
			t.others = group
		}
	}
	return t
}

// outweighs orders groups in the same way on every node. The first is not empty.
func outweighs(a, b []string, leader string) bool {
	if len(a) != len(b) {
		return len(a) > len(b)
	}
	if slices.Contains(a, leader) || slices.Contains(b, leader) {
		return slices.Contains(a, leader)
	}
	return slices.Min(a) < slices.Min(b)
}
