package zones

import (
	_ "embed"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const maxZones = 1 << 10

// list has the names of the IANA time zone database. Rows refer to them by line, so a new name goes at
// the end, and none is ever moved or removed.
//
//go:embed names.txt
var list string

var (
	names   = sync.OnceValue(func() []string { return strings.Fields(list) })
	numbers = sync.OnceValue(func() map[string]int {
		numbers := map[string]int{}
		for number, name := range names() {
			numbers[name] = number
		}
		return numbers
	})
)

// nameOf returns "" for no number, and for one that only a later release knows.
func nameOf(number int) string {
	if number < 0 || number >= len(names()) {
		return ""
	}
	return names()[number]
}

// A lookup is the outcome of loading a zone, which reads a file. Its zone is nil if the machine lacks it.
type lookup struct{ zone *time.Location }

var lookups [maxZones]atomic.Pointer[lookup]

func load(number int) *time.Location {
	slot := &lookups[number]
	if slot.Load() == nil {
		zone, _ := time.LoadLocation(nameOf(number)) // which is nil after an error
		slot.CompareAndSwap(nil, &lookup{zone})
	}
	return slot.Load().zone
}
