package keyplan

import (
	"errors"
	"slices"

	"github.com/worktable/worktable/persist/schema"
)

// Two kinds of field follow a row's own, in this order, and the program's decoder reads neither. The keys
// that the row's methods have computed come first, and then the fields that are carried for another release.

// compileTail finds where each kind begins.
func (p *Plan) compileTail() error {
	fields := p.Table.Resolve(p.Table.Row).Fields
	rank := func(f schema.Field) int {
		switch {
		case f.Carried:
			return 2
		case f.IsMethod():
			return 1
		}
		return 0
	}
	if !slices.IsSortedFunc(fields, func(a, b schema.Field) int { return rank(a) - rank(b) }) || p.Row.Sparse && p.Table.HasMethods() {
		return errors.New("the results of methods, and then the carried fields, must end the row")
	}
	if first := slices.IndexFunc(fields, schema.Field.IsMethod); first >= 0 {
		p.results = route{}.toField(p.Row, first)
	}
	if first := slices.IndexFunc(fields, func(f schema.Field) bool { return f.Carried }); first >= 0 {
		p.carried = new(route{}.toField(p.Row, first))
	}
	return nil
}

// CarriedPart returns the end of a row that holds its carried fields, if there are any.
func (p *Plan) CarriedPart(row string) string {
	if p.carried == nil {
		return ""
	}
	return p.carried.locate(row)
}

// Recompute returns the row with what its methods give now. All other fields keep their bytes.
// The plan must have Reencode.
func (p *Plan) Recompute(row string) (string, error) {
	again, err := p.Reencode(row)
	if err != nil {
		return "", err
	}
	stored, fresh := p.results.locate(row), p.results.locate(again)+p.CarriedPart(row)
	if stored == fresh {
		return row, nil
	}
	return row[:len(row)-len(stored)] + fresh, nil
}
