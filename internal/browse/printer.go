package browse

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/internal/fieldwalk"
	"github.com/worktable/worktable/internal/hiding"
	"github.com/worktable/worktable/internal/rowjson"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
)

// A Printer turns one table's rows and changes into answers. Each goroutine needs its own.
type Printer struct {
	plan    *keyplan.Plan
	rows    *rowcodec.Printer
	entries keyplan.Entries

	hidesKey, hidesRevision bool
}

// NewPrinter returns a printer that leaves out what is hidden, which may be nil.
func NewPrinter(plan *keyplan.Plan, hidden *hiding.Table) *Printer {
	p, table := &Printer{plan: plan, rows: plan.Printer()}, plan.Table
	p.rows.Readable, p.rows.Instead = rowjson.Readable, map[*schema.Type]func(string) []byte{}
	for _, f := range fieldwalk.All(table, table.Row) {
		for part := range fieldwalk.Parts(table, f.Type) {
			if part.Kind == schema.JSON {
				p.rows.Instead[part] = quoteIfTooDeep
			}
		}
	}
	if hidden != nil {
		p.rows.Omit = hidden.Omitted
		maps.Copy(p.rows.Instead, hidden.Redacted)
		p.hidesKey, p.hidesRevision = hidden.Hides(table.Indexes[0].Fields...), table.Revision != nil && hidden.Hides(table.Revision)
	}
	return p
}

// quoteIfTooDeep prints stored JSON as a string if package json could not read an answer around it.
func quoteIfTooDeep(value string) []byte {
	const limit, around = 10_000, 4 * schema.MaxDepth
	content, _, _ := rowcodec.CutContent(schema.JSON, value)
	if len(content) < 2*(limit-around) || json.Valid([]byte(strings.Repeat("[", around)+content+strings.Repeat("]", around))) {
		return nil
	}
	return marshal(content)
}

// marshal is for values that have JSON. It leaves markup as it is, as the printer of rows does.
func marshal(v any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v)
	return bytes.TrimSpace(out.Bytes())
}

// Row returns a row with its key.
func (p *Printer) Row(row string) Row { return Row{Key: p.key(row), Row: p.json(row)} }

// json returns nil for "", which is no row.
func (p *Printer) json(row string) json.RawMessage {
	if row == "" {
		return nil
	}
	return slices.Clone(p.rows.Line(row))
}

// key returns a row's primary key as a request takes it.
func (p *Printer) key(row string) (texts []string) {
	primary := p.plan.Indexes[0]
	if p.hidesKey || primary.Entries(&p.entries, row) != nil {
		return nil
	}
	var fixed keyplan.Bounds
	for place := range primary.Fields {
		var value keyplan.Arg
		value, fixed = primary.NextValue(&fixed, p.entries.At(0))
		texts = append(texts, fieldOf(p.plan.Table, primary, place).format(value))
	}
	return texts
}

// Revision returns 0 in place of a revision that is hidden.
func (p *Printer) Revision(revision uint64) uint64 {
	if p.hidesRevision {
		return 0
	}
	return revision
}

var kindNames = map[engine.ChangeKind]string{
	engine.Synced: "synced", engine.Inserted: "inserted", engine.Updated: "updated", engine.Deleted: "deleted",
}

// Change returns a change, with the paths at which it changed what is shown.
func (p *Printer) Change(c engine.Change) Change {
	shown := Change{
		Kind: kindNames[c.Kind], Old: p.json(c.Old), New: p.json(c.New), Outside: p.json(c.Outside),
		Revision: p.Revision(c.Revision), Time: timeOf(c),
	}
	if c.Kind != engine.Synced {
		shown.Key = p.key(cmp.Or(c.New, c.Old))
	}
	before, after := shown.Old, shown.New
	switch {
	case c.Outside != "" && c.Kind == engine.Inserted:
		shown.Crossed, before = "entered", shown.Outside
	case c.Outside != "":
		shown.Crossed, after = "left", shown.Outside
	}
	if before != nil && after != nil {
		// Every update changes the revision, which has a place of its own.
		revision := shownPath(p.plan.Table, p.plan.Table.Revision)
		shown.Changed = slices.DeleteFunc(Differences(before, after), func(d Difference) bool { return d.Path == revision })
	}
	return shown
}

// shownPath leaves out embedded structs, whose fields a row's JSON has in their place.
func shownPath(table *schema.Table, path []string) string {
	var names []string
	for _, f := range fieldwalk.Along(table, path) {
		if !f.Embedded || table.Resolve(f.Type).Kind != schema.Struct {
			names = append(names, f.Name)
		}
	}
	return strings.Join(names, ".")
}

func timeOf(c engine.Change) time.Time {
	if c.Time == 0 {
		return time.Time{}
	}
	return time.Unix(0, c.Time).UTC()
}
