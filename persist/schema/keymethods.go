package schema

import (
	"errors"
	"fmt"
	"slices"
)

// A key that a method of the row computes is stored at the end of the row, as an ordinary field. It
// is only as good as the program that computed it, so the description names that program, and a
// Change from another one has every row's methods run again.

// HasMethods reports whether rows end in the results of methods.
func (t *Table) HasMethods() bool {
	return slices.ContainsFunc(t.Resolve(t.Row).Fields, Field.IsMethod)
}

// compileMethods finds where the row's own fields end.
func (p *Plan) compileMethods() error {
	fields := p.Table.Resolve(p.Table.Row).Fields
	first := slices.IndexFunc(fields, Field.IsMethod)
	if first < 0 {
		return nil
	}
	if p.row.sparse || slices.ContainsFunc(fields[first:], func(f Field) bool { return !f.IsMethod() }) {
		return errors.New("the results of methods must end the row")
	}
	p.results = route{}.toField(p.row, first)
	return nil
}

// WithMethods returns the plan of a table with methods as a program declares it. The program's name
// changes whenever its code does. reencode decodes a row and encodes it again, which runs the methods.
func (p *Plan) WithMethods(program string, reencode func(row string) (string, error)) *Plan {
	plan, table := *p, *p.Table
	table.Program, plan.Table, plan.reencode = program, &table, reencode
	return &plan
}

// Recompute returns the row with what its methods give now. The row's own fields keep their bytes.
// The plan must come from WithMethods.
func (p *Plan) Recompute(row string) (string, error) {
	again, err := p.reencode(row)
	if err != nil {
		return "", err
	}
	stored, fresh := p.results.locate(row), p.results.locate(again)
	if stored == fresh {
		return row, nil
	}
	return row[:len(row)-len(stored)] + fresh, nil
}

// usesMethod reports whether any of the index's fields is the result of a method.
func (x Index) usesMethod() bool {
	return slices.ContainsFunc(x.Fields, func(path []string) bool { return len(path) > 0 && Field{Name: path[0]}.IsMethod() })
}

// distrustMethods makes a change compute every method key again, and rebuild the indexes on them.
// A migration encodes each row anew, which does the same.
func (c *Change) distrustMethods() {
	c.recomputes = c.To.reencode != nil && !c.Migrates && (c.row.changes || c.From.Table.Program != c.To.Table.Program)
	if !c.recomputes {
		return
	}
	c.sameIfTrusted = slices.Clone(c.Same)
	for i, x := range c.To.Indexes {
		if x.usesMethod() {
			c.Same[i] = -1
		}
	}
}

// Review returns a change with the same effect that spares the rows and indexes whose method keys turn
// out to be right. It calls scan at most once, to visit every stored row.
func (c *Change) Review(scan func(visit func(row string) error) error) (*Change, error) {
	if !c.recomputes || c.row.changes {
		return c, nil
	}
	reviewed := *c
	reviewed.recomputes, reviewed.Same = false, slices.Clone(c.sameIfTrusted)
	return &reviewed, scan(func(row string) error {
		fresh, err := c.To.Recompute(row)
		if err != nil {
			return fmt.Errorf("table %s: %w", c.To.Table.Name, err)
		}
		if fresh == row {
			return nil
		}
		reviewed.recomputes = true
		for i, x := range c.To.Indexes {
			if reviewed.Same[i] >= 0 && !x.SameFields(row, fresh) {
				reviewed.Same[i] = -1
			}
		}
		return nil
	})
}
