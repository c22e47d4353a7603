package table

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/worktable/worktable/wal/borrow"
)

const (
	// bucketLinks is few enough that a bucket's changes are put in order within the processor's cache.
	bucketLinks = 4096

	recordHead      = 16 // link:4 length and removal:4 order:8
	chunkBytes      = 8 << 10
	minSqueezeBytes = 2 << 20
)

// A chunkPool lets the windows of a checkpoint use the same memory, one after another.
type chunkPool struct{ all, free [][]byte }

func (p *chunkPool) get() []byte {
	if last := len(p.free) - 1; last >= 0 {
		chunk := p.free[last]
		p.free = p.free[:last]
		return chunk
	}
	p.all = append(p.all, make([]byte, 0, chunkBytes))
	return p.all[len(p.all)-1]
}

// put takes the chunks that have its size.
func (p *chunkPool) put(chunks [][]byte) {
	for _, chunk := range chunks {
		if cap(chunk) == chunkBytes {
			p.free = append(p.free, chunk[:0])
		}
	}
}

// putAll takes every chunk back.
func (p *chunkPool) putAll() { p.free = append(p.free[:0], p.all...) }

// A bucket holds the changes to a range of links in the order logged, packed so that the garbage
// collector has nothing to scan.
type bucket struct {
	first    uint32
	pool     *chunkPool
	chunks   [][]byte // of records
	records  int
	size     int64 // of the records, and of the list that they will make
	squeezed int64 // the size after the last squeeze
}

func (b *bucket) add(c change) {
	b.push(c)
	if b.size > max(2*b.squeezed, minSqueezeBytes) {
		b.squeeze()
	}
}

func (b *bucket) push(c change) {
	last, need := len(b.chunks)-1, recordHead+len(c.row)
	if last < 0 || cap(b.chunks[last])-len(b.chunks[last]) < need {
		b.chunks = append(b.chunks, b.newChunk(need))
		last++
	}
	length := uint32(len(c.row)) << 1
	if c.removed {
		length |= 1
	}
	chunk := binary.LittleEndian.AppendUint32(b.chunks[last], c.link)
	chunk = binary.LittleEndian.AppendUint32(chunk, length)
	chunk = binary.LittleEndian.AppendUint64(chunk, uint64(c.order))
	b.chunks[last] = append(chunk, c.row...)
	b.records++
	b.size += c.size()
}

// newChunk wastes little on a bucket with few records, or on long ones.
func (b *bucket) newChunk(need int) []byte {
	if b.size >= chunkBytes && need <= chunkBytes/8 {
		return b.pool.get()
	}
	return make([]byte, 0, need+int(min(b.size, chunkBytes))/need*need)
}

// squeeze drops the changes that later ones replace, so that rows that change often take no more
// memory than others.
func (b *bucket) squeeze() {
	if newest := b.appendNewest(nil); len(newest) < b.records-b.records/4 {
		b.refill(newest)
	}
	b.squeezed = b.size
}

// cut keeps the lowest links, as many as fit into a size but at least one. It returns the first link
// that it has dropped, if there is one.
func (b *bucket) cut(size int64) (end uint32, dropped bool) {
	newest := b.appendNewest(nil)
	n := 1
	for size -= newest[0].size(); n < len(newest) && newest[n].size() <= size; n++ {
		size -= newest[n].size()
	}
	if dropped = n < len(newest); dropped {
		end = newest[n].link
	}
	clear(newest[n:])
	b.refill(newest[:n])
	b.squeezed = b.size
	return end, dropped
}

// refill makes some of the bucket's own changes its only ones. It lets go of each long row once that is
// copied, so that the bucket is never in memory twice.
func (b *bucket) refill(changes changeList) {
	pooled := slices.DeleteFunc(b.chunks, func(chunk []byte) bool { return cap(chunk) != chunkBytes })
	*b = bucket{first: b.first, pool: b.pool}
	for i, c := range changes {
		b.push(c)
		changes[i] = change{}
	}
	b.pool.put(pooled)
}

// size returns what a change takes in a bucket, and in the list that is made from it.
func (c change) size() int64 { return recordHead + int64(len(c.row)) + int64(unsafe.Sizeof(c)) }

// appendNewest appends the last change of each link, in ascending order. The rows stay in the bucket's memory.
func (b *bucket) appendNewest(list changeList) changeList {
	var (
		changed [bucketLinks / 64]uint64
		newest  [bucketLinks]struct{ chunk, at uint32 }
	)
	for i, chunk := range b.chunks {
		for at := 0; at < len(chunk); {
			c := recordAt(chunk[at:])
			slot := c.link % bucketLinks
			changed[slot/64] |= 1 << (slot % 64)
			newest[slot].chunk, newest[slot].at = uint32(i), uint32(at)
			at += recordHead + len(c.row)
		}
	}
	for i, word := range changed {
		for ; word != 0; word &= word - 1 {
			where := newest[i*64+bits.TrailingZeros64(word)]
			list = append(list, recordAt(b.chunks[where.chunk][where.at:]))
		}
	}
	return list
}

func recordAt(b []byte) change {
	length := binary.LittleEndian.Uint32(b[4:])
	return change{
		row: borrow.String(b[recordHead:][:length>>1]), order: int(binary.LittleEndian.Uint64(b[8:])),
		link: binary.LittleEndian.Uint32(b), removed: length&1 == 1,
	}
}
