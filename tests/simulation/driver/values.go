// Package driver calls any of the simulation's generated databases with the model's rows, keys and queries.
// It finds their methods by name, as a user does in the manual, so that no table needs code of its own.
package driver

import (
	"reflect"
	"slices"
	"time"

	"github.com/worktable/worktable/tests/simulation/declare"
	"github.com/worktable/worktable/tests/simulation/model"
)

var timeType = reflect.TypeFor[time.Time]()

// set stores a value in a zero variable of any type that a cell's element or a look-up can have.
func set(to reflect.Value, v model.Value) {
	switch kind := to.Kind(); {
	case v.Nil:
	case kind == reflect.Pointer:
		to.Set(reflect.New(to.Type().Elem()))
		set(to.Elem(), v)
	case kind == reflect.String:
		to.SetString(v.Text)
	case to.CanInt():
		to.SetInt(v.Number)
	case to.CanUint():
		to.SetUint(uint64(v.Number))
	case to.CanFloat():
		to.SetFloat(float64(v.Number) / 2)
	case kind == reflect.Bool: // the Valid of a nullable struct
		to.SetBool(true)
	case to.Type() == timeType:
		to.Set(reflect.ValueOf(v.Time()))
	default:
		for i := range to.NumField() {
			set(to.Field(i), v)
		}
	}
}

// get is the inverse of set.
func get(from reflect.Value) (v model.Value) {
	switch kind := from.Kind(); {
	case kind == reflect.Pointer && from.IsNil(), kind == reflect.Bool && !from.Bool():
		v.Nil = true
	case kind == reflect.Pointer:
		return get(from.Elem())
	case kind == reflect.String:
		v.Text = from.String()
	case from.CanInt():
		v.Number = from.Int()
	case from.CanUint():
		v.Number = int64(from.Uint())
	case from.CanFloat():
		v.Number = int64(from.Float() * 2)
	case kind == reflect.Bool:
	case from.Type() == timeType:
		t, _ := reflect.TypeAssert[time.Time](from)
		return model.TimeValue(t)
	default:
		for i := range from.NumField() {
			field := get(from.Field(i))
			v = model.Value{Nil: v.Nil || field.Nil, Number: v.Number + field.Number, Text: v.Text + field.Text}
		}
	}
	return v
}

func valueAs(t reflect.Type, v model.Value) reflect.Value {
	made := reflect.New(t).Elem()
	set(made, v)
	return made
}

func setCell(to reflect.Value, cell model.Cell) {
	switch t := to.Type(); {
	case len(cell) == 0:
	case t.Kind() == reflect.Slice:
		to.Set(reflect.MakeSlice(t, len(cell), len(cell)))
		for i, v := range cell {
			set(to.Index(i), v)
		}
	case t.Kind() == reflect.Map:
		to.Set(reflect.MakeMap(t))
		for _, v := range cell {
			to.SetMapIndex(valueAs(t.Key(), v), valueAs(t.Elem(), v))
		}
	default:
		set(to, cell[0])
	}
}

// appendCell appends the values of a field.
func appendCell(values model.Cell, from reflect.Value, form declare.Options) model.Cell {
	switch start := len(values); form {
	case declare.OnSlice:
		for i := range from.Len() {
			values = append(values, get(from.Index(i)))
		}
	case declare.OnMap:
		for key, value := range from.Seq2() {
			values = append(values, model.Value{Text: key.String(), Number: value.Int()})
		}
		slices.SortFunc(values[start:], model.Value.Compare)
	default:
		values = append(values, model.CellOf(form, get(from))...)
	}
	return values
}

// A rowCodec converts between the model's rows and one release's struct.
type rowCodec struct {
	RowType
	table  *declare.Table
	fields []int // by column; -1 where the struct has none
}

func newRowCodec(rowType RowType, t *declare.Table, release declare.Release) *rowCodec {
	c := &rowCodec{rowType, t, make([]int, len(t.Columns))}
	for column := range t.Columns {
		c.fields[column] = -1
		if field, ok := rowType.goType.FieldByName(t.FieldName(column, release)); ok {
			c.fields[column] = field.Index[0]
		}
	}
	return c
}

func (c *rowCodec) encode(row *model.Row) reflect.Value {
	made := reflect.New(c.goType).Elem()
	for column, field := range c.fields {
		if field >= 0 {
			setCell(made.Field(field), row.Cells[column])
		}
	}
	return made
}

func (c *rowCodec) encodeAll(rows []*model.Row) reflect.Value {
	made := reflect.MakeSlice(reflect.SliceOf(c.goType), len(rows), len(rows))
	for i, row := range rows {
		made.Index(i).Set(c.encode(row))
	}
	return made
}

func (c *rowCodec) decode(from reflect.Value) *model.Row {
	row, values := model.NewRow(c.table), make(model.Cell, 0, len(c.fields))
	for column, field := range c.fields {
		if start := len(values); field >= 0 {
			values = appendCell(values, from.Field(field), c.table.Columns[column].Form)
			row.Cells[column] = slices.Clip(values[start:])
		}
	}
	return row
}

func (c *rowCodec) decodeAll(from reflect.Value) []*model.Row {
	rows := make([]*model.Row, from.Len())
	for i := range rows {
		rows[i] = c.decode(from.Index(i))
	}
	return rows
}

// decodeFound takes the results of a call such as Get.
func (c *rowCodec) decodeFound(results []reflect.Value) *model.Row {
	if !results[1].Bool() {
		return nil
	}
	return c.decode(results[0])
}

// keyAs returns a primary key as a value, or as the struct of a compound key.
func (c *rowCodec) keyAs(t reflect.Type, key model.Key) reflect.Value {
	if len(c.table.Indexes[0].Parts) == 1 {
		return valueAs(t, key[0])
	}
	made := reflect.New(t).Elem()
	for i := range made.NumField() {
		set(made.Field(i), key[i])
	}
	return made
}

// decodeKey gives a primary key as its index compares it.
func (c *rowCodec) decodeKey(from reflect.Value) (key model.Key) {
	primary := c.table.Indexes[0]
	if len(primary.Parts) == 1 {
		return model.Key{get(from)}.In(primary)
	}
	for i := range from.NumField() {
		key[i] = get(from.Field(i))
	}
	return key.In(primary)
}

// changer makes the func(*R) error of a Modify.
func (c *rowCodec) changer(t reflect.Type, change func(*model.Row) (*model.Row, error)) reflect.Value {
	return reflect.MakeFunc(t, func(args []reflect.Value) []reflect.Value {
		row, err := change(c.decode(args[0].Elem()))
		args[0].Elem().Set(c.encode(row))
		return []reflect.Value{reflect.ValueOf(&err).Elem()}
	})
}

// call calls a method by its name. An argument may be a reflect.Value.
func call(receiver reflect.Value, name string, args ...any) []reflect.Value {
	values := make([]reflect.Value, len(args))
	for i, arg := range args {
		var isValue bool
		if values[i], isValue = arg.(reflect.Value); !isValue {
			values[i] = reflect.ValueOf(arg)
		}
	}
	return receiver.MethodByName(name).Call(values)
}

// parameter returns the type that a method takes at a position.
func parameter(receiver reflect.Value, name string, position int) reflect.Type {
	return receiver.MethodByName(name).Type().In(position)
}

// errorOf returns the last of a call's results.
func errorOf(results []reflect.Value) error {
	err, _ := results[len(results)-1].Interface().(error)
	return err
}
