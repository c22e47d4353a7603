package convert

// Review looks only at a table's rows. These let a store do the same for the rows in its history, whose method
// keys nothing reads.

// ChecksValues reports whether the change tries stored values on the program's code.
func (c *Change) ChecksValues() bool { return c.step.row.checks }

// ReadsAsItIs reports whether the program reads all of a stored row, in a change that rewrites none.
func (v *Converter) ReadsAsItIs(stored string) bool {
	row, err := v.rewrite(v.change.step, stored)
	return err == nil && row == stored
}

// RewriteRows takes back the finding of Review that no row has to be rewritten.
func (c *Change) RewriteRows() { c.rewrites = true }
