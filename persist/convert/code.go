package convert

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
)

// WithCode returns the plan by which a program works on a stored table, whose description is its declared one
// but for what the store has added.
func WithCode(stored *schema.Table, declared *keyplan.Plan) (*keyplan.Plan, error) {
	table := *stored
	table.Program = declared.Table.Program
	plan, err := keyplan.Compile(&table)
	if err != nil {
		return nil, err
	}
	lendCode(plan, declared)
	// The command declares carried fields itself, and writes them like any others.
	if declared.Table.Lineage == nil && slices.ContainsFunc(table.Resolve(table.Row).Fields, func(f schema.Field) bool { return f.Carried }) {
		plan.Carrier, err = newCarrier(plan)
	}
	return plan, err
}

// withCode is WithCode for a whole description, which it does not copy. If it has nested carried fields, the
// plan has no indexes. declared may be nil.
func withCode(table *schema.Table, declared *keyplan.Plan) (plan *keyplan.Plan, err error) {
	if len(nestingTypes(table)) == 0 {
		plan, err = keyplan.Compile(table)
	} else {
		plan = new(keyplan.Plan)
		plan.Layout, err = rowcodec.NewLayout(table)
	}
	if err == nil && declared != nil {
		lendCode(plan, declared)
	}
	return plan, err
}

// wholeOf returns the plan of a stored table's rows with their carried fields in place.
func wholeOf(stored *keyplan.Plan) (*keyplan.Plan, error) {
	if whole := stored.Table.Whole(); whole != stored.Table {
		return withCode(whole, nil)
	}
	return stored, nil
}

// lendCode gives a plan the code of the declared one, whose description its own extends.
func lendCode(plan, declared *keyplan.Plan) {
	originals := map[*schema.Type]*schema.Type{}
	pairTypes(declared.Table, plan.Table, func(original, copied *schema.Type) { originals[copied] = original })
	plan.Code, plan.Readers = declared.Code, map[*schema.Type]keyplan.Reader{}
	for copied, original := range originals {
		if reader, ok := declared.Readers[original]; ok {
			plan.Readers[copied] = reader
		}
	}
	if declared.Zeros != nil {
		plan.Zeros = func(typ *schema.Type) (string, error) {
			if originals[typ] == nil {
				return "", fmt.Errorf("only another release knows that of %v", typ)
			}
			return declared.Zeros(originals[typ])
		}
	}
}

// pairTypes visits each type of a description with its counterpart in one that extends it.
func pairTypes(own, extended *schema.Table, visit func(original, copied *schema.Type)) {
	seen := map[*schema.Type]bool{}
	var walk func(original, copied *schema.Type)
	walk = func(original, copied *schema.Type) {
		if original == nil || seen[extended.Resolve(copied)] {
			return
		}
		original, copied = own.Resolve(original), extended.Resolve(copied)
		seen[copied] = true
		visit(original, copied)
		walk(original.Key, copied.Key)
		walk(original.Elem, copied.Elem)
		walk(original.Plain, copied.Plain)
		for i, f := range original.Fields {
			if !f.Carried {
				walk(f.Type, copied.Fields[i].Type)
			}
		}
	}
	walk(own.Row, extended.Row)
}

// withZeros returns a copy of a declared description with the zero values that only its program knows.
// A release that carries such a field needs one for the rows that it inserts.
func withZeros(declared *keyplan.Plan) *schema.Table {
	table := declared.Table.Copy()
	pairTypes(declared.Table, table, func(original, copied *schema.Type) {
		if original.Kind == schema.Binary || original.Kind == schema.Text {
			if zero, err := declared.AppendZero(nil, original, declared.Zeros); err == nil {
				copied.Zero = zero
			}
		}
	})
	return table
}

// newCarrier returns what a program's writes need to keep the carried fields of a plan's rows.
func newCarrier(plan *keyplan.Plan) (_ *keyplan.Carrier, err error) {
	var zeros []byte
	for _, f := range plan.Table.Resolve(plan.Table.Row).Fields {
		if f.Carried && err == nil {
			zeros, err = plan.AppendZero(zeros, f.Type, nil)
		}
	}
	if err != nil {
		return nil, err
	}
	whole, err := wholeOf(plan)
	if err != nil {
		return nil, err
	}
	nested, hasRevision := newNesting(whole, plan), plan.Table.IsCarried(plan.Table.Revision)
	inherit := func(before, after string) string {
		row := after[:len(after)-len(zeros)] + plan.CarriedPart(before)
		if nested != nil {
			row = nested.follow(before, row)
		}
		if !hasRevision {
			return row
		}
		data := []byte(row)
		binary.LittleEndian.PutUint64(data[plan.RevisionOffset(row):], rowcodec.LittleEndian(after[plan.RevisionOffset(after):], 8))
		return string(data)
	}
	return &keyplan.Carrier{Zeros: string(zeros), Inherit: inherit}, nil
}
