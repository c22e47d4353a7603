package keyplan

import (
	"errors"
	"github.com/worktable/worktable/persist/schema"
	"slices"
) // A key that a method of the row computes is stored at the end of the row, as an ordinary field. It
// is only as good as the program that computed it, so the description names that program, and a
// Change from another one has every row's methods run again.

// compileMethods finds where the row's own fields end.
func (p *Plan) compileMethods() error {
	fields := p.Table.Resolve(p.Table.Row).Fields
	first := slices.IndexFunc(fields, schema.Field.IsMethod)
	if first < 0 {
		return nil
	}
	if p.Row.Sparse || slices.ContainsFunc(fields[first:], func(f schema.Field) bool { return !f.IsMethod() }) {
		return errors.New("the results of methods must end the row")
	}
	p.results = route{}.toField(p.Row, first)
	return nil
}

// Recompute returns the row with what its methods give now. The row's own fields keep their bytes.
// The plan must have Reencode.
func (p *Plan) Recompute(row string) (string, error) {
	again, err := p.Reencode(row)
	if err != nil {
		return "", err
	}
	stored, fresh := p.results.locate(row), p.results.locate(again)
	if stored == fresh {
		return row, nil
	}
	return row[:len(row)-len(stored)] + fresh, nil
}
