package engine

import (
	"slices"

	"github.com/worktable/worktable/persist/index"
)

// A loader receives a table's stored state, before anyone else can see the table.
type loader struct{ table *Table }

func (l loader) Begin(links uint32, auto uint64) {
	c := l.table.contents.Load()
	c.links.next.Store(uint64(links))
	l.table.auto.Store(auto)
	for _, x := range c.indexes {
		if x.hashed != nil {
			x.hashed.Reserve(int(links))
		}
	}
}

func (l loader) Row(link uint32, row string) {
	l.table.contents.Load().current.slot(link).Store(newVersion(row))
}

// Loaded counts rows and adds them to the hash tables beside the trees, which spares reading the whole table again for each.
func (l loader) Loaded(links []uint32) {
	t, c, s := l.table, l.table.contents.Load(), borrowScratch()
	defer s.giveBack()
	var rows, bytes [maxLanes]int
	for _, link := range links {
		if v := c.current.load(link); v != nil {
			rows[t.laneNumber(link)]++
			bytes[t.laneNumber(link)] += int(v.size)
		}
	}
	for i := range t.lanes {
		lane := &t.lanes[i]
		lane.Lock()
		lane.rows, lane.bytes = lane.rows+rows[i], lane.bytes+int64(bytes[i])
		lane.Unlock()
	}
	for some := range slices.Chunk(links, hashGroup) {
		for _, x := range c.indexes {
			if x.hashed != nil && x.staged == nil {
				c.hashRows(s, x, some)
			}
		}
	}
}

func (l loader) Index(number int, entries index.Map) {
	x := l.table.contents.Load().indexes[number]
	x.use(entries)
	x.loaded = true
}
