package impl

import (
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/rowcodec"
)

// A rowType is what the runtime works out from a Def. Each any is a pointer to a row.
type rowType struct {
	once   sync.Once
	plan   *keyplan.Plan
	goType reflect.Type
	encode func(*Encoder, any)
	codec  engine.Codec
}

func (r *rowType) prepare(def *Def) {
	table, err := keyplan.Parse([]byte(def.Schema))
	if err == nil {
		r.plan, err = keyplan.Compile(table)
	}
	if err != nil {
		panic(fmt.Errorf("worktable: the generated code is damaged; run go generate: %w", err))
	}
	r.goType, r.encode = reflect.TypeOf(def.Row).Elem(), def.Encode
	r.codec = engine.Codec{New: r.newRow, Decode: def.Decode, Reencode: r.reencode, Recode: r.recode, Owner: r}
	r.plan.Reforms = reformsOf(def.Reforms)
	if def.Arenas != nil {
		def.Arenas.prepare(r.plan, r.goType)
	}
	r.addCode(def.Readers)
}

func reformsOf(generated map[string]func(*Encoder, []byte) error) map[string]keyplan.Reform {
	reforms := map[string]keyplan.Reform{}
	for stored, rewrite := range generated {
		reforms[stored] = func(content string) (_ string, err error) {
			defer catchUnreadable(&err)
			var e Encoder
			if err := rewrite(&e, []byte(content)); err != nil {
				return "", err
			}
			return string(e.Bytes()), e.Err()
		}
	}
	return reforms
}

func (r *rowType) newRow() any { return reflect.New(r.goType).Interface() }

func (r *rowType) decoded(encoded string) any {
	row := r.newRow()
	r.codec.Decode(encoded, row)
	return row
}

// encoded returns the bytes of a row, which are good until w is used again.
func (r *rowType) encoded(w *Workspace, row any, replicated bool) (string, error) {
	r.encode(w.startRow(replicated), row)
	return w.finishRow(r)
}

// recode returns the row that a write of the decoded row would store in a replicated table.
func (r *rowType) recode(row string) (recoded string, err error) {
	defer catchUnreadable(&err)
	w := borrowWorkspace()
	defer w.giveBack()
	e := w.startRow(true)
	e.isWrite = false
	r.encode(e, r.decoded(strings.Clone(row)))
	recoded, err = w.finishRow(r)
	return strings.Clone(recoded), err
}

// catchUnreadable is deferred around decoding, which panics with an error if a type no longer reads what it stored.
func catchUnreadable(err *error) {
	switch cause := recover().(type) {
	case nil:
	case error:
		*err = cause
	default:
		panic(cause)
	}
}

// changer runs a callback of Modify on encoded rows. Each call gets a row of its own, which it may keep.
func (r *rowType) changer(w *Workspace, replicated bool, change func(row any) error) engine.Changer {
	return func(basis string) (string, error) {
		row := r.decoded(basis)
		if err := change(row); err != nil {
			return "", err
		}
		return r.encoded(w, row, replicated)
	}
}

// stored describes the table to a store. It also returns the migrations that are for other tables.
func (r *rowType) stored(migrations []engine.Migration) (table persist.Table, others []engine.Migration) {
	table.Plan = r.plan
	var steps []engine.Migration
	for _, m := range migrations {
		if m.Row == r.goType {
			steps = append(steps, m)
		} else {
			others = append(others, m)
		}
	}
	if len(steps) == 0 {
		return table, others
	}
	e := Encoder{isWrite: true}
	table.Migrate = func(from int, old rowcodec.Record, converted string) (string, error) {
		row := r.decoded(converted)
		for _, step := range steps {
			if err := step.Run(from, old, row); err != nil {
				return "", err
			}
		}
		e.Reset()
		r.encode(&e, row)
		return string(e.Bytes()), e.Err()
	}
	return table, others
}
