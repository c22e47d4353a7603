package api

import (
	"reflect"

	wt "github.com/worktable/worktable/runtime"
)

// Each table has step types of its own, so a test that is generic in the table reaches them by reflection.

func callMethod(receiver any, name string, args ...any) any {
	var values []reflect.Value
	for _, arg := range args {
		values = append(values, reflect.ValueOf(arg))
	}
	return reflect.ValueOf(receiver).MethodByName(name).Call(values)[0].Interface()
}

// A field is a generated step on the last field of an index.
type field[R, K any] struct{ wt.Query[R] }

func fieldOf[R, K any](receiver any, name string, args ...any) field[R, K] {
	return field[R, K]{callMethod(receiver, name, args...).(wt.Query[R])}
}

func (f field[R, K]) Eq(v K) wt.Query[R]         { return fieldOf[R, K](f.Query, "Eq", v).Query }
func (f field[R, K]) Gt(v K) field[R, K]         { return fieldOf[R, K](f.Query, "Gt", v) }
func (f field[R, K]) Ge(v K) field[R, K]         { return fieldOf[R, K](f.Query, "Ge", v) }
func (f field[R, K]) Lt(v K) field[R, K]         { return fieldOf[R, K](f.Query, "Lt", v) }
func (f field[R, K]) Le(v K) field[R, K]         { return fieldOf[R, K](f.Query, "Le", v) }
func (f field[R, K]) Between(a, b K) field[R, K] { return fieldOf[R, K](f.Query, "Between", a, b) }

// A groupField is the first step of ByGroupScore.
type groupField[R any] struct{ wt.Query[R] }

func (f groupField[R]) Eq(v int8) field[R, float32] { return fieldOf[R, float32](f.Query, "Eq", v) }

type anyReader[R any] struct{ pointReads[R] }

func (r anyReader[R]) ByID() field[R, uint32]   { return fieldOf[R, uint32](r.pointReads, "ByID") }
func (r anyReader[R]) ByCode() field[R, uint16] { return fieldOf[R, uint16](r.pointReads, "ByCode") }
func (r anyReader[R]) BySerials() field[R, uint16] {
	return fieldOf[R, uint16](r.pointReads, "BySerials")
}
func (r anyReader[R]) ByGroup() field[R, int8] { return fieldOf[R, int8](r.pointReads, "ByGroup") }
func (r anyReader[R]) ByTags() field[R, int16] { return fieldOf[R, int16](r.pointReads, "ByTags") }

func (r anyReader[R]) ByGroupScore() groupField[R] {
	return groupField[R]{callMethod(r.pointReads, "ByGroupScore").(wt.Query[R])}
}

type anyWriter[R any] struct {
	anyReader[R]
	writes[R]
}

func writerOf[R any](table interface {
	pointReads[R]
	writes[R]
},
) writer[R] {
	return anyWriter[R]{anyReader[R]{table}, table}
}
