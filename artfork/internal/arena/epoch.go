package arena

import (
	"slices"
	"sync/atomic"
)

const (
	readerShards = 64
	retireBatch  = 32 // retirements between a shard's attempts to reclaim

	// The step out of a block's epoch may rest on a check made before the block was unlinked. The
	// next two are checked afterwards, and between them see both reader counts of each shard at zero.
	graceEpochs = 3
)

// One clock serves every arena in the process, so that a tree pays no memory for its many shards.
var clock struct {
	epoch   atomic.Uint64
	_       [120]byte
	readers [readerShards]struct {
		count [2]atomic.Int64 // by the parity of the epoch entered
		_     [112]byte
	}
}

type retiredBlock struct {
	addr  Addr
	class int32
	epoch uint64
}

// A Guard keeps every block that is retired after Enter from reuse until Leave.
type Guard struct{ count *atomic.Int64 }

// Enter begins a guarded section. It never waits or retries.
func Enter() Guard {
	count := &clock.readers[goroutineHash()%readerShards].count[clock.epoch.Load()&1]
	count.Add(1)
	return Guard{count}
}

// Leave ends the section.
func (g Guard) Leave() { g.count.Add(-1) }

// advance starts the next epoch if the readers of the previous one have left, and returns the epoch.
func advance() uint64 {
	epoch := clock.epoch.Load()
	for i := range clock.readers {
		if clock.readers[i].count[(epoch+1)&1].Load() != 0 {
			return epoch
		}
	}
	clock.epoch.CompareAndSwap(epoch, epoch+1)
	return epoch + 1
}

// Retire frees a block, already unlinked, once no guarded reader can hold its address.
func (a *Arena) Retire(class int, addr Addr) {
	s := a.lockShard()
	s.cache(class).live--
	s.retired = append(s.retired, retiredBlock{addr, int32(class), clock.epoch.Load()})
	if len(s.retired)%retireBatch == 0 {
		a.reclaim(s)
	}
	s.mu.Unlock()
}

func (a *Arena) reclaim(s *shard) {
	epoch, ripe := advance(), 0
	for _, block := range s.retired {
		if block.epoch+graceEpochs > epoch {
			break
		}
		c := &s.classes[block.class]
		if c.free = append(c.free, block.addr); a.hasSurplus(c, int(block.class)) {
			a.passOn(c, int(block.class))
		}
		ripe++
	}
	s.retired = slices.Delete(s.retired, 0, ripe)
}
