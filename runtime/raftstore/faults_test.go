package raftstore_test

import (
	"errors"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/raftstore"
)

// send makes a request in a node's name, as its Raft might have.
func send[Response any](w *world, from, to string, kind messageKind, command any, content io.Reader) (response Response) {
	w.t.Helper()
	must(w.t, exchange(w.wireOf(from), raft.ServerAddress(member(to).Address), kind, raft.RPC{Command: w.seal(from, to, command), Reader: content}, &response))
	return response
}

func headerOf(id string) raft.RPCHeader {
	return raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(id), Addr: []byte(member(id).Address)}
}

func (w *world) stand(id string) {
	w.wireOf(id).receive(timeoutNowMessage, raft.RPC{Command: w.seal(id, id, &raft.TimeoutNowRequest{RPCHeader: headerOf(id)})})
}

func TestLateVotesMakeNoSecondLeader(t *testing.T) {
	provoke := func(fastPath bool) (twoLeaders string) {
		simulate(t, func(t *testing.T, w *world) {
			w.fastPath = fastPath
			w.startAll().propose(deposit{Account: "x", Amount: 1})
			followers := w.others(w.converge().id())
			late := followers[0]
			w.setWeather(func(m message) (time.Duration, bool) {
				if m.to == late && m.kind != heartbeatMessage && m.kind != timeoutNowMessage {
					if m.reply {
						return election / 2, false
					}
					return election, false
				}
				return 0, false
			})
			w.stand(late)
			time.Sleep(election / 10)
			w.stand(followers[1])
			time.Sleep(election)
			twoLeaders = w.splitBrain()
		})
		return twoLeaders
	}
	// Raft's timers are random, and now and then keep its fault from showing.
	for range 20 {
		if got := provoke(false); got != "" {
			t.Fatal(got)
		}
		if provoke(true) != "" {
			return
		}
	}
	t.Fatal("Raft's own fast path makes no second leader either, so this test shows nothing")
}

func TestSlowDisksCostNoElection(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.startAll().propose(deposit{Account: "x"})
		leader := w.converge() // every node has now saved the cluster's identity, which a heartbeat would wait for
		before := leader.Status().Term
		for _, m := range w.members {
			w.disk(m.ID).slow(5 * election / 2)
		}
		for range 5 {
			leader.mustPropose(t, deposit{Account: "x", Amount: 1})
		}
		if after := w.converge().Status().Term; after != before {
			t.Fatalf("the term went from %d to %d", before, after)
		}
	})
}

func TestElectionOnSlowDisks(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		old := w.startAll().leader()
		for _, m := range w.members {
			w.disk(m.ID).slow(election / 5)
		}
		must(t, w.crash(old.id()))
		w.propose(deposit{Account: "x", Amount: 1})
	})
}

func TestRepeatedHandoverLeavesNodeAbleToLead(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.deadline = 10 * election
		old := w.startAll().leader()
		w.setWeather(func(m message) (time.Duration, bool) {
			if m.kind == appendMessage && m.reply {
				return 6 * election, false
			}
			return 0, false
		})
		go func() { _, _ = old.Propose(t.Context(), deposit{Account: "slow"}) }()
		time.Sleep(election / 2)
		for range 3 {
			if handOver(t.Context(), old) == nil {
				t.Fatal("the lead went to a node that has not confirmed the last entry")
			}
			time.Sleep(election / 10)
		}
		w.isolate(old.id())
		time.Sleep(w.deadline + election)
		w.isolate()
		w.propose(deposit{Account: "x", Amount: 1})
		w.converge()
		w.stand(old.id())
		time.Sleep(election)
		old.mustPropose(t, deposit{Account: "x", Amount: 1})
	})
}

func TestHandoverUnderLoadTakesNoElectionTimeout(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.startAll().leader()
		for _, m := range w.members {
			w.disk(m.ID).slow(election / 40)
		}
		clients := startWorkload(w.cluster)
		for range 4 {
			time.Sleep(election / 4)
			old := w.leader()
			term := old.Status().Term
			must(t, old.TransferLeadership(t.Context()))
			if heir := w.leader(); heir == old || heir.Status().Term != term+1 {
				t.Fatalf("%s in term %d was followed by %+v", old.id(), term, heir.Status())
			}
		}
		clients.check()
	})
}

func TestFollowerCatchesUpOverSlowLink(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.kept = 0
		leader := w.startAll().leader()
		behind := w.others(leader.id())[0]
		w.isolate(behind)
		for range 12 {
			leader.mustPropose(t, deposit{Account: "x", Amount: 1, Memo: strings.Repeat("m", 300<<10)})
		}
		w.setWeather(func(m message) (delay time.Duration, lost bool) {
			if request, ok := m.command.(*raft.AppendEntriesRequest); ok {
				for _, entry := range request.Entries {
					delay += w.deadline * time.Duration(len(entry.Data)) / (2 << 20)
				}
			}
			return delay, delay > w.deadline
		})
		w.converge()
	})
}

func TestFollowerCatchesUpSoonAfterLongAbsence(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		leader := w.startAll().leader()
		id := w.others(leader.id())[0]
		for round := range int32(3) {
			must(t, w.crash(id))
			leader.mustPropose(t, deposit{Account: "x", Amount: 1})
			time.Sleep(25 * time.Second)
			back := w.start(id)
			time.Sleep(3 * election)
			if back.balance("x") != round+1 {
				t.Fatalf("after absence %d the balance is %d", round+1, back.balance("x"))
			}
		}
	})
}

func TestFailedDiskStopsOnlyItsNode(t *testing.T) {
	wantFailure := func(w *world, r replica, text string) {
		w.t.Helper()
		select {
		case <-r.Done():
		case <-time.After(patience):
		}
		wantError(w.t, r.Err(), wt.ErrFailed, text)
		_, err := r.Propose(w.t.Context(), deposit{})
		wantError(w.t, err, errDisk, text)
		wantError(w.t, w.crash(r.id()), wt.ErrFailed, text)
		w.start(r.id())
		w.propose(deposit{Account: "x", Amount: 1})
		w.converge()
	}
	for writes, text := range []string{"saving the term", "saving the vote", "saving the vote", "appending to the log"} {
		simulate(t, func(t *testing.T, w *world) {
			candidate, _ := w.node(w.others(w.startAll().converge().id())[0])
			time.Sleep(election)
			w.disk(candidate.id()).failAfter(writes, false)
			w.stand(candidate.id())
			wantFailure(w, candidate, text)
		})
	}
	simulate(t, func(t *testing.T, w *world) {
		leader := w.startAll().leader()
		w.disk(leader.id()).failAfter(0, true)
		_, err := leader.Propose(t.Context(), deposit{})
		wantError(t, err, raftstore.ErrUnknownOutcome, errDisk.Error())
		wantFailure(w, leader, "appending to the log")
	})
	simulate(t, func(t *testing.T, w *world) {
		w.startAll().propose(deposit{Account: "x", Amount: 1})
		id := w.others(w.converge().id())[0]
		must(t, w.crash(id))
		w.isolate(id)
		r, d := w.start(id), w.disk(id)
		d.set(func() { d.unreadable = true })
		w.isolate()
		wantFailure(w, r, "reading the log")
	})
}

func TestHalfSavedVoteGoesToNobody(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.startAll().propose(deposit{Account: "x", Amount: 1})
		first := w.converge()
		voter, second := w.others(first.id())[0], w.others(first.id())[1]
		term := first.Status().Term + 1
		ask := func(from string, logEnd uint64) bool {
			request := raft.RequestVoteRequest{RPCHeader: headerOf(from), Term: term, LastLogIndex: logEnd, LastLogTerm: logEnd, LeadershipTransfer: true}
			return send[raft.RequestVoteResponse](w, from, voter, voteMessage, &request, nil).Granted
		}
		w.setWeather(func(m message) (time.Duration, bool) { return 0, m.kind != voteMessage })
		time.Sleep(election / 10)
		if !ask(first.id(), 100) {
			t.Fatal("the first vote was refused")
		}
		term++
		w.disk(voter).failAfter(2, false) // the term, and half of the vote
		request := raft.RequestVoteRequest{RPCHeader: headerOf(second), Term: term, LastLogTerm: 100, LeadershipTransfer: true}
		w.seal(second, voter, &request)
		go func() {
			_ = w.wireOf(second).RequestVote("", raft.ServerAddress(member(voter).Address), &request, new(raft.RequestVoteResponse))
		}()
		time.Sleep(election / 10)
		wantError(t, w.crash(voter), errDisk, "saving the vote")
		w.start(voter)
		if ask(first.id(), 0) {
			t.Fatal("a candidate with an empty log got the vote")
		}
	})
}

// countSnapshots mends the network, and counts the snapshots that are sent from then on.
func (w *world) countSnapshots(lose func(message) bool) *atomic.Int32 {
	var count atomic.Int32
	w.setWeather(func(m message) (time.Duration, bool) {
		if m.kind == snapshotMessage && !m.reply {
			count.Add(1)
		}
		return 0, lose(m)
	})
	return &count
}

// outrun commits commands while a node is cut off, until only a snapshot can catch it up.
func (w *world) outrun(id string) {
	w.t.Helper()
	for range 2 * w.kept {
		w.propose(deposit{Account: "x", Amount: 1})
	}
	reached := w.leader().Status().Applied
	for _, other := range w.others(id) {
		r, _ := w.node(other)
		must(w.t, errors.Join(r.WaitApplied(bounded(w.t), reached), r.Snapshot(bounded(w.t))))
	}
	time.Sleep(w.deadline)
}

func TestSnapshotIsSentOnceToNodeWithLongUncommittedTail(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		old := w.startAll().leader()
		w.isolate(old.id())
		var proposers sync.WaitGroup
		for range 100 {
			proposers.Go(func() { _, _ = old.Propose(t.Context(), deposit{Account: "lost", Amount: 1}) })
		}
		proposers.Wait()
		w.outrun(old.id())
		sent := w.countSnapshots(func(message) bool { return false })
		w.propose(deposit{Account: "x", Amount: 1})
		w.converge()
		if sent.Load() != 1 || old.balance("lost") != 0 {
			t.Fatalf("%d snapshots were sent, and %d uncommitted commands applied", sent.Load(), old.balance("lost"))
		}
	})
}

func TestSnapshotIsSentOnceThoughTheNextAnswerIsLost(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		behind := w.others(w.startAll().leader().id())[0]
		w.isolate(behind)
		w.outrun(behind)
		w.propose(deposit{Account: "x", Amount: 1})
		installed, lost := false, false
		sent := w.countSnapshots(func(m message) bool {
			installed = installed || m.kind == snapshotMessage
			lose := installed && !lost && m.from == behind && m.kind == appendMessage
			lost = lost || lose
			return lose
		})
		w.converge()
		w.propose(deposit{Account: "x", Amount: 1})
		w.converge()
		if sent.Load() != 1 {
			t.Fatalf("%d snapshots were sent", sent.Load())
		}
	})
}

// snapshotOf returns the request with which a leader would send its snapshot.
func (w *world) snapshotOf(leader replica) (*raft.InstallSnapshotRequest, io.Reader) {
	must(w.t, leader.Snapshot(w.t.Context()))
	listed, err := w.disk(leader.id()).List()
	must(w.t, err)
	meta, content, err := w.disk(leader.id()).Open(listed[0].ID)
	must(w.t, err)
	return &raft.InstallSnapshotRequest{
		RPCHeader: headerOf(leader.id()), SnapshotVersion: meta.Version, Term: leader.Status().Term, LastLogIndex: meta.Index, LastLogTerm: meta.Term,
		Size: meta.Size, Configuration: raft.EncodeConfiguration(meta.Configuration), ConfigurationIndex: meta.ConfigurationIndex,
	}, content
}

func TestLateSnapshotBringsBackNoOldMembers(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.startAll().propose(deposit{Account: "x", Amount: 1})
		leader := w.converge()
		follower, _ := w.node(w.others(leader.id())[0])
		request, content := w.snapshotOf(leader)
		w.start("d")
		w.add(member("d"))
		time.Sleep(election)
		response := send[raft.InstallSnapshotResponse](w, leader.id(), follower.id(), snapshotMessage, request, content)
		if got := follower.Members(); !response.Success || len(got) != 4 {
			t.Fatalf("the answer is %+v, and the members are %v", response, got)
		}
	})
}

func TestStalledSnapshotDoesNotBlockNode(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		leader := w.startAll().leader()
		behind := w.others(leader.id())[0]
		w.isolate(behind)
		w.outrun(behind)
		request, _ := w.snapshotOf(leader)
		stalled, sender := io.Pipe()
		defer sender.CloseWithError(errLost)
		go w.wireOf(behind).receive(snapshotMessage, raft.RPC{Command: w.seal(leader.id(), behind, request), Reader: stalled})
		time.Sleep(election)
		w.isolate()
		w.converge()
	})
}

func TestFollowerAppliesOnlyWhatTheLeaderHasChecked(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		old := w.startAll().leader()
		time.Sleep(election)
		end, term := old.Raft().LastIndex(), old.Status().Term
		w.isolate(old.id())
		_, err := old.Propose(t.Context(), deposit{Account: "lost", Amount: 1})
		wantError(t, err, raftstore.ErrUnknownOutcome, "")
		w.propose(deposit{Account: "x", Amount: 1})
		heir := w.leader()
		request := raft.AppendEntriesRequest{RPCHeader: headerOf(heir.id()), Term: heir.Status().Term, PrevLogEntry: end, PrevLogTerm: term, LeaderCommitIndex: heir.Status().Applied}
		w.wireOf(old.id()).receive(appendMessage, raft.RPC{Command: w.seal(heir.id(), old.id(), &request)})
		time.Sleep(election)
		if old.balance("lost") != 0 {
			t.Fatal("a command was applied that was never committed")
		}
	})
}

func TestLeaderOfTwoThatIsCutOffAsItLeavesStillVotes(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.startAll().propose(deposit{Account: "x", Amount: 1})
		leader := w.converge()
		last, third := w.others(leader.id())[0], w.others(leader.id())[1]
		must(t, leader.RemoveMember(t.Context(), third))
		w.kill(third)
		w.isolate(last)
		if leader.Raft().RemoveServer(raft.ServerID(leader.id()), 0, 0).Error() == nil {
			t.Fatal("the removal was committed without the other voter")
		}
		time.Sleep(3 * election)
		w.isolate()
		w.propose(deposit{Account: "x", Amount: 1})
		if got := w.leader().balance("x"); got != 2 {
			t.Fatalf("the balance is %d", got)
		}
	})
}

func TestSoleVoterThatHasLostItsDiskGetsNoVote(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.startAll().propose(deposit{Account: "x", Amount: 1})
		leader := w.converge()
		voter := leader.id()
		demoted, third := member(w.others(voter)[0]), w.others(voter)[1]
		demoted.NonVoter = true
		must(t, errors.Join(leader.RemoveMember(t.Context(), third), leader.AddMember(t.Context(), demoted)))
		time.Sleep(election)
		for _, id := range []string{voter, demoted.ID, third} {
			w.kill(id)
		}
		w.loseDisk(voter)
		w.start(demoted.ID)
		emptied := w.start(voter)
		time.Sleep(20 * election)
		if emptied.Raft().State() == raft.Leader {
			t.Fatal("a node with an empty log leads")
		}
	})
}
