// Package keyplan derives the keys of a table's indexes from encoded rows, and builds the keys and
// bounds that queries ask for.
//
// This package serves the runtime and the commands. Programs do not import it, and its API may change.
package keyplan

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
)

// A Plan is a checked description, prepared for work on encoded rows. It is immutable.
// Except for Validate and Skip, its methods and those of its indexes assume valid rows.
type Plan struct {
	rowcodec.Layout
	Indexes []*IndexPlan
	Code

	keyRuns  []fieldRun // none for a sparse row
	revision route
	results  route  // to those of the methods
	carried  *route // to the first carried field, if there is one
}

// An IndexPlan derives one index's keys from encoded rows.
type IndexPlan struct {
	schema.Index
	Width int  // bytes of every entry, or 0 if they vary
	Multi bool // a field is in a slice or map, so a row can have several entries
	// PlainString says that the key is the bytes of one string field that every row has.
	PlainString bool
	// PlainInteger says the same of one integer field.
	PlainInteger bool
	// PlainArray says the same of one array of bytes, such as a UUID.
	PlainArray bool
	// UsesRevision says that the table's revision is one of the fields.
	UsesRevision bool

	table      string
	isPrimary  bool
	plain      bool
	parts      []keyPart
	verbatim   []keyPart   // see verbatimParts
	fields     []span      // the parts of each field
	collection *collection // set if Multi
	primary    *IndexPlan  // set for a non-unique index, whose entries end in the primary key
	target     []keyPart   // with Ref: the parts of that table's primary key
}

// Parse decodes and checks a description.
func Parse(description []byte) (*schema.Table, error) {
	var t schema.Table
	if err := json.Unmarshal(description, &t); err != nil {
		return nil, fmt.Errorf("table description: %w", err)
	}
	if _, err := Compile(&t); err != nil {
		return nil, err
	}
	return &t, nil
}

// Compile checks a description and prepares it. The description must not change afterwards.
func Compile(t *schema.Table) (*Plan, error) {
	if t == nil {
		return nil, errors.New("a table description is missing")
	}
	p := &Plan{}
	if err := p.compile(t); err != nil {
		return nil, fmt.Errorf("table %s: %w", t.Name, err)
	}
	return p, nil
}

func (p *Plan) compile(t *schema.Table) (err error) {
	if t.Name == "" || t.Version < 1 || len(t.Indexes) == 0 {
		return errors.New("a table needs a name, a version and a primary key")
	}
	if p.Layout, err = rowcodec.NewLayout(t); err != nil {
		return err
	}
	for i, index := range t.Indexes {
		if slices.ContainsFunc(t.Indexes[:i], func(x schema.Index) bool { return x.Name == index.Name }) {
			return fmt.Errorf("two indexes are named %s", index.Name)
		}
		x, err := p.compileIndex(index, i == 0)
		if err != nil {
			return fmt.Errorf("index %s: %w", index.Name, err)
		}
		p.Indexes = append(p.Indexes, x)
	}
	if t.Auto && !p.Indexes[0].PlainInteger {
		return errors.New("an automatic key must be one integer")
	}
	p.compileKeyRuns()
	return errors.Join(p.compileRevision(), p.compileTail())
}

// AutoValue returns the least that the counter of automatic keys can be once row is in the table.
func (p *Plan) AutoValue(row string) uint64 {
	x := p.Indexes[0]
	v := x.Integer(row)
	if x.parts[0].class == signedKey && int64(v) < 0 {
		return 0
	}
	return v
}

// AutoLimit returns the greatest automatic key.
func (p *Plan) AutoLimit() uint64 {
	f := &p.Indexes[0].parts[0]
	limit := uint64(math.MaxUint64) >> (64 - 8*f.width)
	if f.class == signedKey {
		limit >>= 1
	}
	return limit
}

// AutoField returns where in row the automatic key lies.
func (p *Plan) AutoField(row string) (offset, size int) {
	f := &p.Indexes[0].parts[0]
	return f.offsetIn(row), f.width
}

// EncodesLike reports whether two indexes turn the same values into the same keys.
func (x *IndexPlan) EncodesLike(other *IndexPlan) bool {
	return x.KeepEmpty == other.KeepEmpty && slices.EqualFunc(x.parts, other.parts, func(f, g keyPart) bool { return f.sameBytes(&g) })
}
