package engine

import (
	"sync"
	"sync/atomic"
)

const chunkBits = 12

type chunk[T any] [1 << chunkBits]atomic.Pointer[T]

// A directory maps links to pointers. Reads take no lock, and chunks never move.
type directory[T any] struct {
	chunks  atomic.Pointer[[]atomic.Pointer[chunk[T]]]
	growing sync.Mutex
}

// find returns the slot of any link, or nil if no link near it was ever stored.
func (d *directory[T]) find(link uint32) *atomic.Pointer[T] {
	if chunks := d.chunks.Load(); chunks != nil && int(link>>chunkBits) < len(*chunks) {
		if c := (*chunks)[link>>chunkBits].Load(); c != nil {
			return &c[link%(1<<chunkBits)]
		}
	}
	return nil
}

func (d *directory[T]) load(link uint32) *T {
	if chunks := d.chunks.Load(); chunks != nil && int(link>>chunkBits) < len(*chunks) {
		if c := (*chunks)[link>>chunkBits].Load(); c != nil {
			return c[link%(1<<chunkBits)].Load()
		}
	}
	return nil
}

// loadAll fills an empty out with what links map to.
func (d *directory[T]) loadAll(out []*T, links []uint32) {
	var chunks []atomic.Pointer[chunk[T]]
	if p := d.chunks.Load(); p != nil {
		chunks = *p
	}
	for i, link := range links[:len(out)] {
		if int(link>>chunkBits) < len(chunks) {
			if c := chunks[link>>chunkBits].Load(); c != nil {
				out[i] = c[link%(1<<chunkBits)].Load()
			}
		}
	}
}

func (d *directory[T]) slot(link uint32) *atomic.Pointer[T] {
	if slot := d.find(link); slot != nil {
		return slot
	}
	d.growing.Lock()
	defer d.growing.Unlock()
	var chunks []atomic.Pointer[chunk[T]]
	if p := d.chunks.Load(); p != nil {
		chunks = *p
	}
	n := int(link >> chunkBits)
	if n >= len(chunks) {
		grown := make([]atomic.Pointer[chunk[T]], max(n+1, 2*len(chunks)))
		for i := range chunks {
			grown[i].Store(chunks[i].Load())
		}
		chunks = grown
		d.chunks.Store(&grown)
	}
	if chunks[n].Load() == nil {
		chunks[n].Store(new(chunk[T]))
	}
	return d.find(link)
}

// span returns how many chunks the directory has room for.
func (d *directory[T]) span() int {
	if chunks := d.chunks.Load(); chunks != nil {
		return len(*chunks)
	}
	return 0
}
