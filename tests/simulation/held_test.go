package simulation

import (
	"slices"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/simulation/driver"
)

// A held is a view, a fork or a cursor that stays open for some steps.
type held struct {
	use, close func()
}

const mostHeld = 4

func (w *world) hold() {
	state := w.state
	switch in := (session{state: &state, tables: state.Declared()}); w.IntN(3) {
	case 0:
		w.holdView(w.db.View(), in)
	case 1:
		w.holdFork(w.db.Fork(), in)
	default:
		w.holdCursor(w.direct())
	}
}

func (w *world) keep(h *held) {
	if w.held = append(w.held, h); len(w.held) > mostHeld {
		w.letGo(w.IntN(mostHeld))
	}
}

func (w *world) letGo(n int) {
	h := w.held[n]
	w.held = slices.Delete(w.held, n, n+1)
	h.close()
}

func (w *world) letGoOfAll() {
	for len(w.held) > 0 {
		w.letGo(0)
	}
}

func (w *world) useHeld() {
	if len(w.held) == 0 {
		w.hold()
		return
	}
	n := w.IntN(len(w.held))
	h := w.held[n]
	if h.use(); w.oneIn(8) && slices.Contains(w.held, h) {
		w.letGo(slices.Index(w.held, h))
	}
}

// holdView takes a session that lacks only its scope.
func (w *world) holdView(view driver.View, in session) {
	in.Scope = view.Scope
	w.note("view %p", in.state)
	w.keep(&held{close: view.Close, use: func() {
		w.note("in view %p", in.state)
		w.countIf(in.state.Size() != w.state.Size(), "read of an outdated view")
		switch choice := w.IntN(12); {
		case choice < 3 && in.past:
			w.forkPast(view, in)
		case choice == 0:
			w.holdFork(view.Fork(), in)
		case choice == 3:
			w.holdCursor(in)
		default:
			w.read(in)
			w.read(in)
		}
	}})
}

func (w *world) holdFork(fork driver.Tx, in session) {
	base, state := in.state, *in.state
	in.Scope, in.state = fork.Scope, &state
	w.note("fork %p", in.state)
	end := func() {
		w.agree("Commit of a fork", fork.Commit(), wt.ErrReadOnly)
		fork.Rollback()
	}
	w.keep(&held{close: end, use: func() {
		w.note("in fork %p", in.state)
		for range 1 + w.IntN(4) {
			w.count("write in a fork")
			w.write(in)
			w.read(in)
		}
		w.checkChanges(in, base)
	}})
}

func (w *world) holdCursor(in session) {
	q := w.anyQuery(in, w.anyTable(in.tables))
	w.note("cursor on %v", q)
	cursor, left := in.Query(q).Cursor(), in.state.Rows(q)
	w.keep(&held{close: cursor.Close, use: func() {
		for range 1 + w.IntN(w.tableRows/2) {
			if len(left) == 0 {
				w.sameRow("a cursor's end", q, cursor.Next(), nil)
				return
			}
			w.count("row from a cursor")
			w.sameRow("Next", q, cursor.Next(), left[0])
			left = left[1:]
		}
	}})
}
