package simulation

import (
	"testing/synctest"
	"time"

	"github.com/worktable/worktable/tests/simulation/declare"
	"github.com/worktable/worktable/tests/simulation/model"
)

// Rows fall due at whole seconds, and steps happen at whole multiples of two ticks. So the model can stop the
// clock between any two sweeps of a table, and knows each commit that expiry makes.
const tick = 5 * time.Millisecond

// clockStart is that of testing/synctest.
var clockStart = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// since returns the moment of a commit that has just been made. Commits of one instant are nanoseconds apart.
func since(began time.Time) *model.Moment {
	return &model.Moment{From: began, To: time.Now().Add(time.Microsecond)}
}

// settle lets all happen that a commit sets off.
func (w *world) settle() {
	w.pass(tick)
	w.pass(tick)
}

func (w *world) wait() {
	d := oneOf(w.random, 50*time.Millisecond, time.Second, time.Second, time.Second, 3*time.Second, 6*time.Second, 20*time.Second)
	w.note("%v", d)
	w.pass(d)
}

// pass moves the clock, and stops wherever rows can expire.
func (w *world) pass(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); {
		from := time.Now()
		stop := w.state.NextDeadline(from, end)
		if w.full && stop.Sub(from) > tick { // a sweep that has failed can be tried again at any time
			stop = stop.Add(-tick)
		}
		time.Sleep(stop.Sub(from))
		synctest.Wait()
		w.expire(from)
		if !w.failing {
			w.line.syncedBefore(time.Now().Add(-w.interval))
		}
	}
}

// expire has the model make the sweeps since a time. Each group of tables has its own, so a crash can leave any
// subset of them.
func (w *world) expire(from time.Time) {
	now := time.Now()
	if w.db == nil || now.Before(w.nextSweep) {
		return
	}
	states := []model.State{w.state}
	for _, t := range w.state.Program.Tables {
		rows, when := w.sweepOf(w.state.Group(t), t, from)
		if len(rows) == 0 {
			continue
		}
		w.note("expired: %v", rows)
		for _, before := range states {
			after := before
			after.DeleteRows(rows...)
			w.must(after.Commit(&before, when), "the model's sweep")
			w.countIf(after.Size() < before.Size()-len(rows), "expiry: cascaded")
			states = append(states, after)
		}
	}
	if w.advance(states[1:]...); !w.full {
		w.nextSweep = w.state.NextDeadline(now, now.Add(time.Hour))
	}
}

// sweepOf returns the rows that have expired in a group, if it starts with a table.
func (w *world) sweepOf(group []*declare.Table, first *declare.Table, from time.Time) ([]*model.Row, *model.Moment) {
	if group[0] != first {
		return nil, nil
	}
	now := time.Now()
	rows := w.state.Expired(group, now)
	w.countIf(len(rows) > 0 && len(rows) < len(w.state.Due(group, now)), "expiry: passed over a held row")
	if len(rows) == 0 {
		return nil, nil
	}
	if t := rows[0].Table; w.full && !w.failing && w.db.Table(t).Get(t.Indexes[0], rows[0].Key()) != nil {
		w.count("expiry: put off by a full disk")
		return nil, nil
	}
	w.count("expiry: swept")
	if len(w.state.Expired(group, from)) == 0 {
		from = now
	}
	return rows, since(from)
}
