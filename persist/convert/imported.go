package convert

import "fmt"

// CheckImported runs the check methods on the rows that the command has added to a table of so many.
// It spares older rows, as a new check= clause does.
func (c *Change) CheckImported(scan Scan, rows int64) error {
	imported := c.From.Table.Imported()
	if imported == 0 || c.To.Check == nil || c.Migrates { // a migration checks every row
		return nil
	}
	converter := c.Converter()
	return scan(func(stored string) error {
		if rows--; rows >= imported {
			return nil
		}
		row, err := converter.Convert(stored)
		if err != nil {
			return err
		}
		if err := c.To.Check(row); err != nil {
			return fmt.Errorf("table %s: %w, in the imported row with %s: replace it with worktable import -upsert",
				c.To.Table.Name, err, NameRow(c.From, stored))
		}
		return nil
	})
}
