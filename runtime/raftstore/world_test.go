package raftstore_test

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/raftstore"
	"github.com/worktable/worktable/runtime/raftstore/internal/transport"
)

// election is the ElectionTimeout in a world, whose time is simulated.
const election = 200 * time.Millisecond

// A world is a cluster whose network and disks are in memory.
type world struct {
	*cluster
	deadline time.Duration // of one request
	fastPath bool          // takes out the correction of Raft's heartbeats

	mu         sync.Mutex
	wires      map[string]*simWire
	disks      map[string]*simDisk
	weather    func(message) (delay time.Duration, lost bool)
	leaders    map[uint64]string // by term
	twoLeaders string            // describes the first term that had two
}

func simulate(t *testing.T, run func(*testing.T, *world)) {
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(time.Minute) }) // for the messages that are still on their way
		w := &world{
			cluster: newCluster(t, "a", "b", "c"), deadline: 3 * election,
			wires: map[string]*simWire{}, disks: map[string]*simDisk{}, leaders: map[uint64]string{},
		}
		w.timeout, w.kept, w.connect = election, 8, w.connectInMemory
		t.Cleanup(func() {
			for _, r := range w.replicas() {
				_ = w.crash(r.id()) // tests look at the errors that matter to them
			}
		})
		run(t, w)
	})
}

func (w *world) connectInMemory(config *raftstore.Config) {
	wire, d := newSimWire(w, config.ID), w.disk(config.ID)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.wires[config.ID] = wire
	config.Listener, config.Dial, config.SnapshotInterval = simListener{wire}, wire.dial, 5*election
	if *raftLog {
		config.Logger = slog.New(slog.NewTextHandler(w.t.Output(), nil)).With("node", config.ID)
	}
	config.Simulate(d, d, simMarks{d}, func(real transport.Wire) transport.Wire {
		wire.Wire = real
		return wire
	}, func(corrected transport.Wire) transport.Wire {
		if w.fastPath {
			return withFastPath{corrected, wire}
		}
		return corrected
	})
}

func (w *world) disk(id string) *simDisk {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.disks[id] == nil {
		w.disks[id] = newSimDisk()
	}
	return w.disks[id]
}

func (w *world) wireOf(id string) *simWire {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.wires[id]
}

// crash lets a node send and save nothing more, and returns what closing it gives.
func (w *world) crash(id string) error {
	w.wireOf(id).cut()
	w.disk(id).failAfter(0, false)
	defer w.disk(id).mend()
	r := w.remove(id)
	if err := r.Close(); errors.Is(r.Err(), wt.ErrFailed) || !errors.Is(err, errDisk) {
		return err
	}
	return nil // Close could save nothing
}

// crashOther is crash for a node with other tables than a replica's.
func (w *world) crashOther(id string, node io.Closer) {
	w.disk(id).failAfter(0, false)
	defer w.disk(id).mend()
	wantError(w.t, node.Close(), errDisk, "")
}

// loseDisk gives a node that is down an empty one.
func (w *world) loseDisk(id string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.disks, id)
}

// seal puts a node's envelope on a request that is made in its name.
func (w *world) seal(from, to string, command any) any {
	if r, running := w.node(from); running {
		header, _ := transport.HeaderOf(command)
		transport.Seal(header, r.Envelope(to))
	}
	return command
}

// setWeather decides the fate of every message from now on. It is called with the world locked.
func (w *world) setWeather(weather func(message) (delay time.Duration, lost bool)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.weather = weather
}

// isolate loses all messages from and to the given nodes, and no others.
func (w *world) isolate(ids ...string) {
	w.setWeather(func(m message) (time.Duration, bool) {
		return 0, slices.Contains(ids, m.from) || slices.Contains(ids, m.to)
	})
}

// travel takes as long as a message does, and reports whether it arrives.
func (w *world) travel(m message) bool {
	var delay time.Duration
	w.mu.Lock()
	lost := w.twoLeaders != "" // Raft may panic on what would follow
	if w.weather != nil && !lost {
		delay, lost = w.weather(m)
	}
	w.mu.Unlock()
	time.Sleep(delay + time.Millisecond)
	return !lost
}

func (w *world) noteLeader(id string, term uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if first := w.leaders[term]; first == "" {
		w.leaders[term] = id
	} else if first != id && term != 0 && w.twoLeaders == "" {
		w.twoLeaders = fmt.Sprintf("%s and %s both lead in term %d", first, id, term)
	}
}

func (w *world) splitBrain() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.twoLeaders
}

// others returns the IDs of the running nodes but one.
func (w *world) others(id string) (ids []string) {
	for _, r := range w.replicas() {
		if r.id() != id {
			ids = append(ids, r.id())
		}
	}
	slices.Sort(ids)
	return ids
}

// bootstrapAsReleased fills a node's empty disk as formats 1 and 2 did: with the members, and no identity.
func (w *world) bootstrapAsReleased(id string) {
	var members raft.Configuration
	for _, m := range w.members {
		members.Servers = append(members.Servers, raft.Server{ID: raft.ServerID(m.ID), Address: raft.ServerAddress(m.Address)})
	}
	settings, d := raft.DefaultConfig(), w.disk(id)
	settings.LocalID = raft.ServerID(id)
	must(w.t, raft.BootstrapCluster(settings, d, d, d, nil, members))
}
