package arena

// HasRoom reports whether the arena's tree may take another key. It writes nothing.
func (a *Arena) HasRoom() bool { return !a.full.Load() }

// updateRoom sets what HasRoom reports. The caller holds a.mu.
//
// A freed block serves only its own class. So each class has a reserve, which its free list meets as
// far as it can, and memory that no class has yet must cover the rest.
func (a *Arena) updateRoom() {
	reserve, short := a.limit/reserveShare, 0
	for class, size := range a.sizes {
		free := 0
		if class < len(a.free) {
			free = len(a.free[class]) * size
		}
		short += max(0, reserve-free)
	}
	if full := a.limit-a.held+a.remaining < short; full != a.full.Load() {
		a.full.Store(full)
	}
}

// reserveShare makes a class's reserve 16 MiB.
const reserveShare = 1024
