package driver

import (
	"iter"
	"reflect"
	"time"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/simulation/declare"
	"github.com/worktable/worktable/tests/simulation/model"
)

// A Table is one of a database, a view or a transaction. Its methods are the generated ones. They give nil for a
// row that is not there.
type Table struct {
	*rowCodec
	release *Release
	value   reflect.Value
}

func (t Table) key(key model.Key) reflect.Value { return t.keyAs(parameter(t.value, "Get", 0), key) }

func (t Table) Len() int         { return int(call(t.value, "Len")[0].Int()) }
func (t Table) Revision() uint64 { return call(t.value, "Revision")[0].Uint() }

// Get is that, or the GetBy of a unique index.
func (t Table) Get(x *declare.Index, key model.Key) *model.Row {
	if x.Number == 0 {
		return t.decodeFound(call(t.value, "Get", t.key(key)))
	}
	method := t.value.MethodByName("GetBy" + t.table.IndexName(x))
	args := make([]reflect.Value, len(x.Parts))
	for i := range args {
		args[i] = valueAs(method.Type().In(i), key[i])
	}
	return t.decodeFound(method.Call(args))
}

func (t Table) GetMany(keys []model.Key) (rows []*model.Row) {
	list := reflect.Zero(parameter(t.value, "GetMany", 0))
	for _, key := range keys {
		list = reflect.Append(list, t.key(key))
	}
	for _, row := range call(t.value, "GetMany", list)[0].Seq2() {
		rows = append(rows, t.decode(row))
	}
	return rows
}

// Put is Insert, Update or Upsert.
func (t Table) Put(mode model.Mode, row *model.Row) (model.Key, error) {
	results := call(t.value, mode.String(), t.encode(row))
	if mode == model.Update {
		return row.Key(), errorOf(results)
	}
	return t.decodeKey(results[0]), errorOf(results)
}

func (t Table) InsertMany(rows []*model.Row) (keys []model.Key, err error) {
	results := call(t.value, "InsertMany", t.encodeAll(rows))
	for _, key := range results[0].Seq2() {
		keys = append(keys, t.decodeKey(key))
	}
	return keys, errorOf(results)
}

func (t Table) Modify(key model.Key, change func(*model.Row) (*model.Row, error)) error {
	return errorOf(call(t.value, "Modify", t.key(key), t.changer(parameter(t.value, "Modify", 1), change)))
}

func (t Table) Delete(key model.Key) error { return errorOf(call(t.value, "Delete", t.key(key))) }

func (t Table) UpdateIf(row *model.Row) (uint64, error) {
	results := call(t.value, "UpdateIf", t.encode(row))
	return results[0].Uint(), errorOf(results)
}

func (t Table) DeleteIf(key model.Key, revision uint64) error {
	return errorOf(call(t.value, "DeleteIf", t.key(key), revision))
}

func (t Table) ViewAt(revision uint64) (View, error) {
	results := call(t.value, "ViewAt", revision)
	return View{Scope{t.release, results[0]}}, errorOf(results)
}

// A Change is a wt.Change of the model's rows.
type Change = wt.Change[*model.Row]

func (t Table) Changes() (changes []Change) {
	for change := range call(t.value, "Changes")[0].Seq() {
		changes = append(changes, t.decodeChange(change))
	}
	return changes
}

func (t Table) History(key model.Key) iter.Seq2[Change, error] {
	return t.decodeChanges(call(t.value, "History", t.key(key))[0])
}

func (c *rowCodec) decodeChange(from reflect.Value) Change {
	change := Change{
		Kind: wt.ChangeKind(from.FieldByName("Kind").Uint()), Last: from.FieldByName("Last").Bool(),
		Revision: from.FieldByName("Revision").Uint(), Time: from.FieldByName("Time").Interface().(time.Time),
	}
	if change.Kind == wt.Updated || change.Kind == wt.Deleted {
		change.Old = c.decode(from.FieldByName("Old"))
	}
	if change.Kind == wt.Existing || change.Kind == wt.Inserted || change.Kind == wt.Updated {
		change.New = c.decode(from.FieldByName("New"))
	}
	return change
}

func (c *rowCodec) decodeChanges(changes reflect.Value) iter.Seq2[Change, error] {
	return func(yield func(Change, error) bool) {
		for change, err := range changes.Seq2() {
			if !yield(c.decodeChange(change), errorOf([]reflect.Value{err})) {
				return
			}
		}
	}
}
