package anystruct

import (
	"maps"
	"testing"
	"testing/synctest"
	"time"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/anystruct/library"
)

func ids(q wt.Query[Doc]) (ids []int64) {
	for doc := range q.Rows() {
		ids = append(ids, *doc.ID)
	}
	return ids
}

func TestKeepNilKeepsARowWithAnEmptySliceOrMap(t *testing.T) {
	docs := []Doc{newDoc(1), newDoc(2), newDoc(3), newDoc(4)}
	docs[1].Tags, docs[1].Labels = []string{}, map[string]int{}
	docs[2].Tags, docs[2].Labels = []string{"", "b"}, map[string]int{"a": 0}
	docs[3].Tags, docs[3].Labels = []string{"b"}, map[string]int{"b": 1}
	acrossReopens(t, func(db *DB) {
		must(t, errorOf(db.Doc.InsertMany(docs)))
		must(t, db.Doc.Update(newDoc(4)))
	}, func(db *DB) {
		wantEqual(t, ids(db.Doc.ByOwnerTags().Eq("ann")), []int64{1, 2, 4, 3})
		wantEqual(t, ids(db.Doc.ByOwnerTags().Eq("ann").Eq(nil)), []int64{1, 2, 4})
		wantEqual(t, ids(db.Doc.ByOwnerTags().Eq("ann").Eq(new(""))), []int64{3})
		wantEqual(t, ids(db.Doc.ByOwnerLabels().Eq("ann").Eq(nil)), []int64{1, 2, 4})
		wantEqual(t, ids(db.Doc.ByOwnerLabels().Eq("ann").Eq(new("a")).Eq(new(0))), []int64{3})
	})
}

func TestNilPrimaryKeyIsInvalid(t *testing.T) {
	db := NewDB()
	key, err := db.Doc.Insert(newDoc(0))
	must(t, err)
	wantEqual(t, key, int64(0))
	nameless := Doc{Owner: "ann"}
	for _, err := range []error{
		errorOf(db.Doc.Insert(nameless)), errorOf(db.Doc.Upsert(nameless)), db.Doc.Update(nameless),
		errorOf(db.Doc.InsertMany([]Doc{newDoc(1), nameless})),
		db.Doc.Modify(0, func(doc *Doc) error { doc.ID = nil; return nil }),
		db.Update(func(tx *DBTx) error { return errorOf(tx.Doc.Insert(nameless)) }),
		errorOf(db.Task.Insert(Task{})),
	} {
		wantError(t, err, wt.ErrInvalidKey, "")
	}
	wantEqual(t, ids(db.Doc.All()), []int64{0})
}

func newTask(id string) Task {
	return Task{Note: "of " + id, Task: &library.Task{
		ID: id, Ports: []*library.Port{{Name: "http", Number: 80}, {Name: "ssh", Number: 22}},
		Labels: map[string]string{"app": id}, Runtime: &library.Container{Image: "nginx"},
	}}
}

func TestKeysReachIntoAnEmbeddedMessage(t *testing.T) {
	acrossReopens(t, func(db *DB) {
		key, err := db.Task.Insert(newTask("web"))
		must(t, err)
		wantEqual(t, key, "web")
		must(t, errorOf(db.Task.Insert(newTask("db"))))
		wantError(t, errorOf(db.Task.Insert(newTask("db"))), wt.ErrDuplicate, "db")
		must(t, db.Task.Modify("db", func(task *Task) error { task.Ports[0].Number = 8080; return nil }))
	}, func(db *DB) {
		got, _ := db.Task.Get("web")
		wantEqual(t, got.Task, newTask("web").Task)
		wantEqual(t, db.Task.ByPort().Eq("http").Eq(80).Collect(), []Task{got})
		wantEqual(t, db.Task.ByPort().Eq("http").Eq(22).Count(), 0)
		wantEqual(t, db.Task.ByLabels().Eq("app").Eq("web").Collect(), []Task{got})
		var ports []int32
		for change, err := range db.Task.History("db") {
			must(t, err)
			ports = append(ports, change.New.Ports[0].Number)
		}
		wantEqual(t, len(ports), 2)
	})
}

func TestKeysReachIntoACodecsValue(t *testing.T) {
	jobs := []Job{{Spec: Spec{"a", new(1)}}, {Spec: Spec{Name: "b"}}, {Spec: Spec{Name: "c"}}}
	acrossReopens(t, func(db *DB) {
		must(t, errorOf(db.Job.InsertMany(jobs)))
		wantError(t, errorOf(db.Job.Insert(Job{Spec: Spec{"d", new(1)}})), wt.ErrDuplicate, "Limit")
	}, func(db *DB) {
		wantEqual(t, db.Job.All().Collect(), jobs)
		got, _ := db.Job.GetByLimit(1)
		wantEqual(t, got, jobs[0])
	})
}

func TestNullableTimeWithAModifierIsAKeyAndExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, soon := NewDB(), time.Now().Add(time.Hour)
		defer func() { must(t, db.Close()) }()
		forever := library.Timestamptz{InfinityModifier: 1, Valid: true}
		for id, ends := range []library.Timestamptz{forever, {Time: soon, Valid: true}, {InfinityModifier: -1, Valid: true}, {Time: soon}} {
			doc := newDoc(int64(id))
			doc.Ends = ends
			must(t, errorOf(db.Doc.Insert(doc)))
		}
		wantEqual(t, ids(db.Doc.ByEnds().Gt(time.Now())), []int64{1, 0})
		wantEqual(t, ids(db.Doc.ByOwnerEnds().Eq("ann")), []int64{3, 2, 1, 0})
		wantEqual(t, ids(db.Doc.ByOwnerEnds().Eq("ann").Eq(forever)), []int64{0})
		wantEqual(t, ids(db.Doc.ByOwnerEnds().Eq("ann").Eq(library.Timestamptz{})), []int64{3})
		wantEqual(t, maps.Collect(db.Doc.ByOwnerEnds().Eq("ann").Counts()), map[library.Timestamptz]int{
			{}: 1, {InfinityModifier: -1, Valid: true}: 1, {Time: soon.UTC(), Valid: true}: 1, forever: 1,
		})
		time.Sleep(2 * time.Hour)
		synctest.Wait()
		wantEqual(t, ids(db.Doc.All()), []int64{0, 2, 3})
	})
}
