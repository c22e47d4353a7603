package simulation

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/worktable/worktable/internal/importer"
	"github.com/worktable/worktable/internal/rowjson"
	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/simulation/declare"
	"github.com/worktable/worktable/tests/simulation/model"
)

// importRows closes the store, and imports a few rows into one or two tables, as the command does.
func (w *world) importRows() {
	w.close()
	if !w.mayJump { // or the model could not know the import's revision
		c := w.prepareCrash(oneOf(w.random, 10, 100, 1000))
		w.tryImport()
		if w.disk.SetHook(nil); c.disk != nil {
			w.note("a crash in the middle of that")
			w.count("crash: during an import")
			w.recoverFrom(c)
		}
	}
	w.freeDisk() // the next open may have to finish the import, as it would a change of schema
	w.launch(w.state.Release)
}

func (w *world) tryImport() {
	mode, next, began := oneOf(w.random, model.Insert, model.Upsert), w.state, time.Now()
	job := importer.Job{FS: w.disk, Dir: storeDir, Upsert: mode == model.Upsert, Values: rowjson.Options{From: rowjson.FromGo}}
	tables := storedTables(next.Program, next.Release)
	w.Shuffle(len(tables), func(i, j int) { tables[i], tables[j] = tables[j], tables[i] })
	var want error
	var numbered bool
	for _, t := range tables[:min(len(tables), oneOf(w.random, 1, 1, 2))] {
		rows := w.rowsToImport(&next, t, mode)
		w.note("import, as by %v, of %v", mode, rows)
		text, err := w.code(next.Release).JSON(t, rows)
		w.must(err, "json.Marshal")
		job.Inputs = append(job.Inputs, importer.Input{Table: t.StoredName(next.Release), Text: bytes.NewReader(text)})
		want, numbered = errors.Join(want, next.Import(mode, rows)), numbered || slices.ContainsFunc(rows, (*model.Row).WantsKey)
	}
	want = errors.Join(want, next.Commit(&w.state, since(began)))
	// The command cannot run methods, so it leaves rows that only those would refuse to the program's next open.
	if want != nil && slices.ContainsFunc(tables, (*declare.Table).HasMethodKey) {
		return
	}
	_, got := job.Run(w.ctx)
	if numbered && errors.Is(got, wt.ErrReference) { // a row cannot refer to a number that the import has yet to give
		want = got
	}
	if w.agree("import", got, want) {
		next.NoteImport(&w.state)
		w.advance(next)
		w.line.synced()
	}
}

// rowsToImport returns rows that pass the table's checks and have no revision, of which the last may not fit.
func (w *world) rowsToImport(state *model.State, t *declare.Table, mode model.Mode) []*model.Row {
	rows := w.validRows(*state, t, mode, 1+w.IntN(4))
	if w.oneIn(3) {
		rows = append(rows, w.anyRow(state, t).With(declare.TitleColumn, model.Cell{{Text: "title"}}))
	}
	for i, row := range rows {
		rows[i] = row.With(declare.RevisionColumn, nil)
	}
	return rows
}
