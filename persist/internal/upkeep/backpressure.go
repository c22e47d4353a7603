package upkeep

import (
	"sync"
	"time"
)

const (
	easingStep     = 5 * time.Millisecond
	easingHalfTime = 250 * time.Millisecond
	mostHardLimits = 2 // about the greatest log
)

// writeLimit is the size of log at which writers wait while no job runs. It is above the size
// of an empty log, which no checkpoint could shrink.
func (k *Keeper) writeLimit() int64 { return max(k.hardLimit(), 1<<10) }

// Ease slows writers rather than stops them while a job runs: their limit rises, ever more
// slowly, by up to another hard limit. The function that it returns ends that. A job inside another
// shares its allowance. The caller holds the job lock.
func (k *Keeper) Ease() (end func()) {
	if k.store.Tuning.Manual || k.stopEasing != nil {
		return func() {}
	}
	k.startEasing()
	return func() { k.stopEasing() }
}

// suspendEasing lowers the limit while log is released, or writers would refill all of it. The
// function that it returns eases it afresh. The caller holds the job lock.
func (k *Keeper) suspendEasing() (resume func()) {
	if k.stopEasing == nil {
		return func() {}
	}
	k.stopEasing()
	return k.startEasing
}

func (k *Keeper) startEasing() {
	start, limit := time.Now(), k.writeLimit()
	base := max(limit, k.store.Log.Bytes())
	// Jobs can follow each other with no checkpoint between. They get less room then, but never none.
	room := max(min(limit, mostHardLimits*limit-base), limit/16)
	done := make(chan struct{})
	var easing sync.WaitGroup
	easing.Go(func() {
		ticker := time.NewTicker(easingStep)
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				elapsed := float64(time.Since(start))
				k.store.Log.SetLimit(base + int64(float64(room)*elapsed/(elapsed+float64(easingHalfTime))))
			}
		}
	})
	k.stopEasing = func() {
		close(done)
		easing.Wait()
		k.store.Log.SetLimit(k.writeLimit())
		k.stopEasing = nil
	}
}
