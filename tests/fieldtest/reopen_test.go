package fieldtest

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/keyplan"
	wt "github.com/worktable/worktable/runtime"
)

// stepsRead counts the calls of stepsCodec.Decode, which refuses forbiddenStep unless that is 0.
var stepsRead, forbiddenStep atomic.Int64

func checkSteps(steps []int) error {
	stepsRead.Add(1)
	if step := int(forbiddenStep.Load()); step != 0 && slices.Contains(steps, step) {
		return errors.New("that step is forbidden")
	}
	return nil
}

const eventCount = 200

// storeEvents gives each event its ID as its step, and leaves the last ones in the log.
func storeEvents(t *testing.T) (dir string) {
	dir = t.TempDir()
	db, err := OpenDB(dir)
	must(t, err)
	var events []Event
	for id := 1; id <= eventCount; id++ {
		events = append(events, Event{ID: id, Steps: []int{id}})
	}
	must(t, errors.Join(errorOf(db.Event.InsertMany(events[:150])), db.Checkpoint(t.Context()), errorOf(db.Event.InsertMany(events[150:])), db.Close()))
	t.Cleanup(func() { forbiddenStep.Store(0) })
	return dir
}

// rebuildProgram makes the test's binary pass for another.
func rebuildProgram(t *testing.T) {
	plan := engine.Of(NewDB()).Tables()[slices.IndexFunc(engine.Of(NewDB()).Tables(), isEvent)].Plan()
	program := plan.Program
	plan.Program = func() string { return "rebuilt" }
	t.Cleanup(func() { plan.Program = program })
}

func isEvent(t *engine.Table) bool { return t.Plan().Table.Name == "Event" }

// readsAtOpen returns how many values an open tries.
func readsAtOpen(t *testing.T, dir string) int {
	t.Helper()
	before := stepsRead.Load()
	db, err := OpenDB(dir)
	must(t, err)
	must(t, db.Close())
	return int(stepsRead.Load() - before)
}

func TestStricterCodecIsFoundAtOpen(t *testing.T) {
	dir := storeEvents(t)
	rebuildProgram(t)
	for step, row := range map[int64]string{100: "ID 100", 199: "ID 199"} {
		forbiddenStep.Store(step)
		for _, opts := range [][]wt.Option{nil, {wt.ReadOnly()}} {
			err := errorOf(OpenDB(dir, opts...))
			wantError(t, err, wt.ErrSchema, "field Event.Steps")
			wantError(t, err, wt.ErrSchema, row)
		}
	}
	forbiddenStep.Store(0)
	wantEqual(t, readsAtOpen(t, dir), eventCount)
	wantEqual(t, readsAtOpen(t, dir) < eventCount/2, true) // the store knows this program now
}

func TestSameProgramWithAnotherSettingIsSpotChecked(t *testing.T) {
	dir := storeEvents(t)
	forbiddenStep.Store(3)
	wantError(t, errorOf(OpenDB(dir)), wt.ErrSchema, "ID 3")
}

func TestRowsWrittenWithoutGoTypesAreChecked(t *testing.T) {
	isEvent := func(p *keyplan.Plan) bool { return p.Table.Name == "Event" }
	for name, write := range map[string]func(dir string) error{
		"commit": func(dir string) error {
			store, err := persist.Open(t.Context(), dir, nil, persist.Options{})
			must(t, err)
			plan := store.Tables()[slices.IndexFunc(store.Tables(), isEvent)]
			must(t, store.Close())
			db, err := engine.Open(t.Context(), dir, []persist.Table{{Plan: plan}}, nil, persist.Options{})
			must(t, err)
			return db.Close()
		},
		"rewrite": func(dir string) error {
			store, err := persist.Open(t.Context(), dir, nil, persist.Options{})
			must(t, err)
			return errors.Join(store.ReplaceTables(t.Context(), persist.Replacement{Table: "Event", Rows: func(_ uint64, keep func(string) error, _ func(_, _ string) error) error {
				return store.Scan(t.Context(), "Event", func(_ *keyplan.Plan, row string) error { return keep(row) })
			}}), store.Close())
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := storeEvents(t)
			must(t, write(dir))
			forbiddenStep.Store(199)
			wantError(t, errorOf(OpenDB(dir)), wt.ErrSchema, "ID 199")
		})
	}
}
