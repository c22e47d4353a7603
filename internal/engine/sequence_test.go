package engine

import "testing"

// inSequence counts the keys, from first to last, that the sequence leads to.
func inSequence(h items, first, last uint64) (n int) {
	c := h.table.contents.Load()
	for id := first; id <= last; id++ {
		link, ok := c.sequence.link(id)
		if v := c.current.load(link); ok && v != nil && decode(v.row()).ID == id {
			n++
		}
	}
	return n
}

func TestSequenceOutlivesDeletesAndReusedLinks(t *testing.T) {
	db, live := newItems(t)
	must(t, live.fill(101, 1100))
	for id := uint64(101); id <= 1100; id += 10 {
		must(t, live.remove(id))
		must(t, live.fill(id+5000, id+5000))
	}
	check := func(stage string) {
		if n := inSequence(live, 101, 1100); n != 900 {
			t.Errorf("%s: %d rows are in sequence, want 900", stage, n)
		}
		if gone, moved := live.get(101), live.get(5101); gone.ID != 0 || moved.ID != 5101 {
			t.Errorf("%s: the reused link gives %v and %v", stage, gone, moved)
		}
	}
	check("live")
	must(t, repackNow(db, 0))
	check("rebuilt")
}

func TestSequenceEndsWhereKeysStopFollowingIt(t *testing.T) {
	_, live := newItems(t)
	must(t, live.fill(1, 100))
	for id := uint64(1000); id > 100; id-- {
		must(t, live.fill(id, id))
	}
	sequence := &live.table.contents.Load().sequence
	link, tried := sequence.link(500)
	if n := inSequence(live, 1, 100); n != 100 || tried {
		t.Errorf("%d of the first rows are in sequence, and a later key is tried at link %d", n, link)
	}
}
