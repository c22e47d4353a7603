package evolve

import (
	"context"
	"errors"
	"slices"

	"github.com/worktable/worktable/persist/convert"
	"github.com/worktable/worktable/persist/internal/archive"
	"github.com/worktable/worktable/persist/internal/format"
)

// spotCheckRows is how many rows of a table are tried at an open by the program that has checked them all.
// The same code can still refuse them, as one does that was given the wrong key to decrypt them.
const spotCheckRows = 64

// review runs the program's code on the rows that no change rewrites anyway. It writes no file.
func (o *opening) review(ctx context.Context, e *evolution) error {
	for _, declared := range o.Tables {
		t := e.renamed.Table(declared.Plan.Table.Name)
		var err error
		if c := e.changeOf(t); c != nil {
			if err = c.Review(o.scanOf(ctx, t), o.store.Workers()); err == nil {
				err = c.CheckImported(o.scanOf(ctx, t), t.Rows)
			}
		} else if t != nil {
			err = o.spotCheck(ctx, t, convert.SpotCheck(declared.Plan))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// scanOf reads a stored table with the log's tail applied.
func (o *opening) scanOf(ctx context.Context, t *format.Table) convert.Scan {
	return func(visit func(row string) error) error {
		m := o.store.Progress.Start(ctx, "migrate", t.Schema.Name, t.Rows)
		return m.Finish(o.store.Reader(m).Scan(t, o.store.Tail.Of(t.ID), func(_ uint32, row string) error { return visit(row) }))
	}
}

func (o *opening) spotCheck(ctx context.Context, t *format.Table, converter *convert.Converter) error {
	if converter == nil {
		return nil
	}
	enough, left := errors.New("enough rows"), spotCheckRows
	quiet := o.store.Progress.Start(ctx, "migrate", t.Schema.Name, 0)
	err := o.store.Reader(quiet).Scan(t, o.store.Tail.Of(t.ID), func(_ uint32, row string) error {
		if left--; left < 0 {
			return enough
		}
		_, err := converter.Convert(row)
		return err
	})
	if errors.Is(err, enough) {
		return nil
	}
	return err
}

// checksHistory reports whether the rows of a table's history have values to try, which no rewriting will do.
func (c *tableChange) checksHistory() bool {
	return c.ChecksValues() && !c.RewritesRows() && c.From.Table.History > 0 && c.To.Table.History > 0
}

// reviewHistory has a table rewritten after all, unless the program reads all of its history as it is.
// The rewriting then converts the history, or drops it, or says why it cannot. None of it may be in the log.
func (o *opening) reviewHistory(ctx context.Context, c *tableChange, t *format.Table) error {
	if !c.checksHistory() {
		return nil
	}
	unfit, converter := errors.New("a row must change"), c.Converter()
	err := archive.EachRow(o.store.Dir, t, func(_ uint64, row string) error {
		if !converter.ReadsAsItIs(row) {
			return unfit
		}
		return ctx.Err()
	})
	if errors.Is(err, unfit) {
		c.RewriteRows()
		return nil
	}
	return err
}

// changeOf returns the change to a stored table, or nil if either is missing.
func (e *evolution) changeOf(t *format.Table) *tableChange {
	if i := slices.IndexFunc(e.changes, func(c tableChange) bool { return t != nil && c.id == t.ID }); i >= 0 {
		return &e.changes[i]
	}
	return nil
}

// onlyNamesProgram reports whether a reviewed change does no more than note which program has checked the
// rows. That is what most deployments come to, and it needs neither a checkpoint nor a new generation.
func (c *tableChange) onlyNamesProgram() bool {
	from, to := *c.From.Table.Declared(), c.To.Table.Declared()
	from.JSON = to.JSON
	return !c.RewritesRows() && !slices.Contains(c.Same, -1) && from.Equal(to) &&
		slices.Equal(c.From.Table.Carrying(), c.To.Table.Carrying()) && len(c.From.Indexes) == len(c.To.Indexes)
}
