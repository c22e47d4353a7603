package simulation

import (
	"cmp"
	"errors"
	"slices"
	"time"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/simulation/declare"
	"github.com/worktable/worktable/tests/simulation/model"
)

// An attempt is what the product and the model have made of one write.
type attempt struct {
	got, want           error
	gotValue, wantValue any
}

// try runs a write on the product, and on a copy of the model that takes the session's place if the write works.
func (w *world) try(in session, call string, write func(next *model.State) attempt) {
	next, began := *in.state, time.Now()
	a := write(&next)
	for n := range next.Tables {
		w.written[n] = w.written[n] || !slices.Equal(next.Tables[n].Rows, in.state.Tables[n].Rows)
	}
	if in.direct {
		a.want = errors.Join(a.want, next.Commit(in.state, since(began)))
	}
	if !w.agree(call, a.got, a.want) {
		w.refused(next, a.got, a.want)
		return
	}
	w.same(call, "the last write", a.gotValue, a.wantValue)
	if in.direct {
		w.committed(next, false)
	} else {
		*in.state = next
	}
}

// refused follows a commit that has given an error. After an I/O error it may be stored all the same.
func (w *world) refused(next model.State, got, want error) {
	if w.hasFailed(got) && want == nil {
		w.line.add(next)
	}
}

// committed follows a commit that has returned. It has been synced if it says so, or else unless there is a sync interval.
func (w *world) committed(next model.State, synced bool) {
	w.countIf(w.state.Release == declare.First && declare.Second.In(w.state.Had), "commit while rolled back")
	for _, t := range w.state.Program.Tables {
		shrunk := len(next.Tables[t.Number].Rows) < len(w.state.Tables[t.Number].Rows)
		w.countIf(shrunk && !w.state.Release.In(t.Releases), "cascade into a table that is not declared")
	}
	if w.advance(next); synced || w.interval == 0 {
		w.line.synced()
	}
	w.settle()
}

// write makes one write of any kind, and keeps the table near its size.
func (w *world) write(in session) {
	t := w.anyTable(in.tables)
	switch choice := w.IntN(100); {
	case in.past && choice < 30:
		w.modifyByQuery(in, t)
	case in.past:
		w.put(in, t, oneOf(w.random, model.Insert, model.Update, model.Upsert))
	case choice < 10 || choice < 35 && len(in.state.Tables[t.Number].Rows) > w.tableRows:
		w.deleteKey(in, t, w.anyKey(in.state, t, t.Indexes[0]))
	case choice < 35:
		w.put(in, t, model.Insert)
	case choice < 47:
		w.put(in, t, model.Upsert)
	case choice < 57:
		w.put(in, t, model.Update)
	case choice < 72:
		w.modify(in, t)
	case choice < 80 && w.state.Release.In(t.Revised):
		w.writeIf(in, t)
	case choice < 84:
		w.insertMany(in, t, 3)
	case choice < 86:
		w.deleteByQuery(in, t)
	case choice < 93:
		w.modifyByQuery(in, t)
	case choice < 98:
		w.replaceSome(in, t)
	default:
		w.writeInLoop(in, t)
	}
}

func (w *world) put(in session, t *declare.Table, mode model.Mode) {
	row := w.likelyRow(in.state, t, mode)
	w.note("%v(%v)", mode, row)
	w.try(in, mode.String(), func(next *model.State) attempt {
		key, got := in.Table(t).Put(mode, row)
		keys, want := next.Put(mode, row)
		return attempt{got, want, key, keys[0]}
	})
}

// fill adds rows to each table that has few, so that the other steps have something to work on.
func (w *world) fill() {
	for _, t := range w.state.Declared() {
		if len(w.state.Tables[t.Number].Rows) < w.tableRows/2 {
			w.insertMany(w.direct(), t, w.tableRows)
		}
	}
}

func (w *world) insertMany(in session, t *declare.Table, most int) {
	rows := w.validRows(*in.state, t, model.Insert, 1+most/2+w.IntN(most))
	if w.oneIn(10) {
		rows = append(rows, w.anyRow(in.state, t))
	}
	w.note("InsertMany(%v)", rows)
	w.try(in, "InsertMany", func(next *model.State) attempt {
		gotKeys, got := in.Table(t).InsertMany(rows)
		wantKeys, want := next.Put(model.Insert, rows...)
		return attempt{got, want, gotKeys, wantKeys}
	})
}

func (w *world) deleteKey(in session, t *declare.Table, key model.Key) {
	w.note("%s.Delete%v", t.Name, key[:len(t.Indexes[0].Parts)])
	w.try(in, "Delete", func(next *model.State) attempt {
		a := attempt{got: in.Table(t).Delete(key), want: next.Delete(t, key)}
		w.countIf(a.got == nil && next.Size() < in.state.Size()-1, "Delete: cascaded")
		return a
	})
}

// modifying returns a callback that may refuse its rows, and makes the model's write.
func (w *world) modifying(next *model.State, t *declare.Table, rows []*model.Row) (callback func(*model.Row) (*model.Row, error), want error) {
	edit := w.anyEdit(next, t)
	var refusal error
	if len(rows) > 0 {
		w.note("such as to %v", edit(rows[0]))
		if w.oneIn(15) {
			refusal = errRefused
		}
	}
	return func(row *model.Row) (*model.Row, error) { return edit(row), refusal }, errors.Join(refusal, next.Modify(rows, edit))
}

func (w *world) modify(in session, t *declare.Table) {
	key := w.anyKey(in.state, t, t.Indexes[0])
	w.note("%s.Modify%v", t.Name, key[:len(t.Indexes[0].Parts)])
	w.try(in, "Modify", func(next *model.State) attempt {
		rows := next.Holders(t, t.Indexes[0], key)
		callback, want := w.modifying(next, t, rows)
		if len(rows) == 0 {
			want = wt.ErrNotFound
		}
		return attempt{got: in.Table(t).Modify(key, callback), want: want}
	})
}

// writeIf is UpdateIf or DeleteIf, mostly with the right revision.
func (w *world) writeIf(in session, t *declare.Table) {
	row := w.likelyRow(in.state, t, model.Update)
	if stored := in.state.Row(t, row.Key()); stored != nil && !w.oneIn(4) {
		row = row.With(declare.RevisionColumn, stored.Cells[declare.RevisionColumn])
	}
	call, conflict := oneOf(w.random, "UpdateIf", "UpdateIf", "DeleteIf"), in.state.CheckRevision(t, row.Key(), row.Revision())
	w.note("%s(%v)", call, row)
	w.try(in, call, func(next *model.State) attempt {
		if call == "DeleteIf" {
			return attempt{got: in.Table(t).DeleteIf(row.Key(), row.Revision()), want: cmp.Or(conflict, next.Delete(t, row.Key()))}
		}
		revision, got := in.Table(t).UpdateIf(row)
		_, want := next.Put(model.Update, row)
		return attempt{got, errors.Join(conflict, want), revision, next.Tables[t.Number].Next}
	})
}

func (w *world) deleteByQuery(in session, t *declare.Table) {
	q := w.anyQuery(in, t)
	w.note("%v.Delete()", q)
	w.try(in, "query Delete", func(next *model.State) attempt {
		deleted, got := in.Query(q).Delete()
		rows := next.Rows(q)
		next.DeleteRows(rows...)
		return attempt{got, nil, deleted, len(rows)}
	})
}

func (w *world) modifyByQuery(in session, t *declare.Table) {
	q := w.anyQuery(in, t)
	w.note("%v.Modify()", q)
	w.try(in, "query Modify", func(next *model.State) attempt {
		rows := next.Rows(q)
		callback, want := w.modifying(next, t, rows)
		modified, got := in.Query(q).Modify(callback)
		return attempt{got, want, modified, len(rows)}
	})
}

// replaceSome keeps most of a query's rows, edits or leaves out others, and adds a few.
func (w *world) replaceSome(in session, t *declare.Table) {
	q := w.anySet(in, t)
	rows := w.validRows(*in.state, t, model.Upsert, w.IntN(3))
	for _, row := range in.state.Rows(q) {
		switch row = row.In(w.state.Release); w.IntN(8) {
		case 0:
		case 1:
			rows = append(rows, w.anyEdit(in.state, t)(row))
		default:
			rows = append(rows, row)
		}
	}
	if !w.oneIn(5) {
		rows = those(rows, func(row *model.Row) bool { return in.state.Matches(q, row) })
	}
	w.replace(in, q, rows)
}

func (w *world) replace(in session, q *model.Query, rows []*model.Row) {
	w.note("%v.Replace(%v)", q, rows)
	w.try(in, "Replace", func(next *model.State) attempt {
		gotDone, got := in.Query(q).Replace(rows)
		wantDone, want := next.Replace(q, rows)
		return attempt{got, want, gotDone, wantDone}
	})
}

// writeInLoop checks that a loop sees nothing of what its body does.
func (w *world) writeInLoop(in session, t *declare.Table) {
	q := w.anyQuery(in, t)
	w.note("in a loop over %v:", q)
	want, got := in.state.Rows(q), []*model.Row(nil)
	for row := range in.Query(q).Rows() {
		if got = append(got, row); len(got) < 6 {
			w.count("write in a loop")
			w.write(in)
		}
	}
	w.sameRows("a loop that writes", q, got, want)
}
