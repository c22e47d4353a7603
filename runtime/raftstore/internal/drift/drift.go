// Package drift finds out whether a replica's tables differ from the others'.
//
// Each node notes a checksum of its tables after every command. It fetches the voters' notes, and
// judges only itself, so that a node which has drifted cannot stop the sound ones.
package drift

import (
	"cmp"
	"slices"
	"sync"
)

// A Mark is the checksum of a node's tables after the command at a log index.
type Mark struct{ Index, Sum uint64 }

func search(marks []Mark, index uint64) (at int, found bool) {
	return slices.BinarySearchFunc(marks, index, func(m Mark, index uint64) int { return cmp.Compare(m.Index, index) })
}

// keptMarks is several seconds of commands at full speed. A difference that is older than that is still
// found, for as long as it lasts, but at a later index.
const keptMarks = 1 << 16

// A Trail is a node's latest marks. It is safe for concurrent use.
type Trail struct {
	mu    sync.Mutex
	marks []Mark
}

// Add notes a mark, unless the trail has one that late.
func (t *Trail) Add(m Mark) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.marks) > 0 && m.Index <= t.marks[len(t.marks)-1].Index {
		return
	}
	if len(t.marks) == 2*keptMarks {
		t.marks = slices.Delete(t.marks, 0, keptMarks)
	}
	t.marks = append(t.marks, m)
}

// Between returns the marks after one index and up to another, or the latest keptMarks of them.
func (t *Trail) Between(after, upTo uint64) []Mark {
	t.mu.Lock()
	defer t.mu.Unlock()
	end, found := search(t.marks, upTo)
	if found {
		end++
	}
	start, _ := search(t.marks[:end], after+1)
	return slices.Clone(t.marks[max(start, end-keptMarks):end])
}

// A Report is one voter's marks. It has none if the voter is silent or has other descriptions of its tables.
type Report struct {
	ID    string
	Marks []Mark
}

func (r Report) sumAt(index uint64) (sum uint64, known bool) {
	at, found := search(r.Marks, index)
	if !found {
		return 0, false
	}
	return r.Marks[at].Sum, true
}

// A Verdict is what a node concludes about itself.
type Verdict struct {
	Confirmed uint64   // the last index at which a majority agrees with it, or 0
	Disputed  bool     // it differs from some voters, and waits for the others to report
	Index     uint64   // if it has drifted, the first index at which it is known to differ from Others
	Others    []string // nil unless it has drifted
	Outvoted  bool     // Others are a majority
}

// Judge holds a node's marks against the reports of all voters, its own among them if it votes.
//
// The node has drifted if a majority agrees on something else. With no majority for anything, the
// largest group is right, and of equal ones the leader's. That is decided only when all voters have
// reported, or when the dispute is overdue.
func Judge(own []Mark, voters []Report, leader string, overdue bool) (v Verdict) {
	var dispute tally
	for _, mark := range own {
		switch t := count(mark, voters, leader); {
		case len(t.agree) > len(voters)/2:
			// An overdue dispute that too few can settle lapses once the tables are equal again.
			if dispute.heard == 0 || overdue && dispute.heard < len(voters) {
				v.Confirmed, dispute = mark.Index, tally{}
			}
		case len(t.rivals) > len(voters)/2:
			return blame(own, t.rivals, true)
		case len(t.rivals) > 0 && t.heard > dispute.heard:
			dispute = t
		}
	}
	if dispute.heard == 0 {
		return v
	}
	v.Disputed = !overdue && dispute.heard < len(voters)
	if v.Disputed {
		return v
	}
	if outweighs(dispute.rivals, dispute.agree, leader) {
		return blame(own, dispute.rivals, false)
	}
	return v
}

// A tally sorts the voters by their checksum at one index.
type tally struct {
	heard  int
	agree  []Report
	rivals []Report // the weightiest group with another checksum
}

func count(own Mark, voters []Report, leader string) (t tally) {
	others := map[uint64][]Report{}
	for _, voter := range voters {
		sum, known := voter.sumAt(own.Index)
		if !known {
			continue
		}
		t.heard++
		if sum == own.Sum {
			t.agree = append(t.agree, voter)
		} else {
			others[sum] = append(others[sum], voter)
		}
	}
	for _, group := range others {
		if outweighs(group, t.rivals, leader) {
			t.rivals = group
		}
	}
	return t
}

// outweighs orders groups in the same way on every node. The first is not empty.
func outweighs(a, b []Report, leader string) bool {
	if len(a) != len(b) {
		return len(a) > len(b)
	}
	first, second := idsOf(a), idsOf(b)
	if slices.Contains(first, leader) || slices.Contains(second, leader) {
		return slices.Contains(first, leader)
	}
	return slices.Min(first) < slices.Min(second)
}

func idsOf(group []Report) (ids []string) {
	for _, r := range group {
		ids = append(ids, r.ID)
	}
	return ids
}

// blame needs rivals that differ from one of the node's own marks.
func blame(own []Mark, rivals []Report, outvoted bool) Verdict {
	first := slices.IndexFunc(own, func(m Mark) bool {
		return slices.ContainsFunc(rivals, func(r Report) bool {
			sum, known := r.sumAt(m.Index)
			return known && sum != m.Sum
		})
	})
	return Verdict{Index: own[first].Index, Others: idsOf(rivals), Outvoted: outvoted}
}
