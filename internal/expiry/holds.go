package expiry

// Holds is the due rows that plans have found to stay, and the rows that are the reason. Its user must
// Release every row that is written with other keys, is deleted, or falls due. The zero value is empty.
type Holds struct {
	rows     map[ID]*hold
	due      int
	tooLarge []ID
}

// A hold is a row that stays for as long as it and its reasons are not released.
type hold struct {
	Row
	due        bool
	reasons    []*dependency
	dependents []*dependency
}

type dependency struct {
	dependent, reason *hold
	at                int // among the reason's dependents
}

// Len returns how many due rows are held.
func (h *Holds) Len() int { return h.due }

func (h *Holds) has(id ID) bool { return h.rows[id] != nil }

// add remembers a row that stays, and the rows that show why.
func (h *Holds) add(staying *node) {
	if h.rows == nil {
		h.rows = map[ID]*hold{}
	}
	var added []*node
	holdOf := func(n *node) *hold {
		if h.rows[n.ID] == nil {
			h.rows[n.ID], added = &hold{Row: n.Row, due: n.due}, append(added, n)
		}
		return h.rows[n.ID]
	}
	for holdOf(staying); len(added) > 0; added = added[1:] {
		n, dependent := added[0], h.rows[added[0].ID]
		if n.due {
			h.due++
		}
		if n.due && len(n.because) == 0 {
			h.tooLarge = append(h.tooLarge, n.ID)
		}
		for _, because := range n.because {
			reason := holdOf(because)
			d := &dependency{dependent, reason, len(reason.dependents)}
			dependent.reasons, reason.dependents = append(dependent.reasons, d), append(reason.dependents, d)
		}
	}
}

// Release forgets that a row stays, and so all that followed from it. It returns the due rows among
// those, which have to be planned again.
func (h *Holds) Release(id ID) (due []Row) {
	var released []*hold
	release := func(r *hold) {
		if r != nil && h.rows[r.ID] == r {
			delete(h.rows, r.ID)
			released = append(released, r)
		}
	}
	for release(h.rows[id]); len(released) > 0; released = released[1:] {
		r := released[0]
		if r.due {
			due = append(due, r.Row)
		}
		for _, d := range r.dependents {
			release(d.dependent)
		}
		for _, d := range r.reasons {
			if d.unlink(); len(d.reason.dependents) == 0 && !d.reason.due {
				release(d.reason)
			}
		}
	}
	if h.due -= len(due); h.due == 0 {
		*h = Holds{}
	}
	return due
}

func (d *dependency) unlink() {
	all := d.reason.dependents
	last := len(all) - 1
	all[d.at], all[last].at = all[last], d.at
	all[last], d.reason.dependents = nil, all[:last]
}

// AnyTooLarge reports whether ReleaseTooLarge may have something to release.
func (h *Holds) AnyTooLarge() bool { return len(h.tooLarge) > 0 }

// ReleaseTooLarge releases the rows that stay for their size. Any write to their cascades can change that,
// so they are tried again from time to time.
func (h *Holds) ReleaseTooLarge() (due []Row) {
	ids := h.tooLarge
	h.tooLarge = nil
	for _, id := range ids {
		due = append(due, h.Release(id)...)
	}
	return due
}
