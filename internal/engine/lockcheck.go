package engine

import "sync"

// Under the race detector, a function that needs a lock checks that it is held. A mutex does not say by
// whom, but a caller that forgets it is caught the first time that no one else has it.

func mustBeLocked(lock *sync.Mutex) {
	if checksLocks && lock.TryLock() {
		panic("worktable: a lock that the caller should hold is free")
	}
}

func (t *Table) mustHoldLanes() {
	if !checksLocks {
		return
	}
	for i := range t.lanes {
		mustBeLocked(&t.lanes[i].Mutex)
	}
}
