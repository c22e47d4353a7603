package keyplan

import (
	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
)

// Code is what only a program with the table's Go type can do. The program sets it before it shares the
// plan. A plan from a store has none.
type Code struct {
	// Program returns a name that changes whenever the code does. It is nil if the rows do not depend on any.
	Program func() string
	// Reencode decodes a row and encodes it again, which runs its methods. It is nil without method keys.
	Reencode func(row string) (string, error)
	// Check tries a row as a write would. It is nil without check= clauses.
	Check func(row string) error
	Zeros rowcodec.Zeros
	// Readers has one for each type in the description whose bytes a marshaler or a codec makes.
	Readers map[*schema.Type]Reader
	// Reforms is keyed by the String of the stored type.
	Reforms map[string]Reform
	// Carrier is nil unless the rows have fields that the program lacks.
	Carrier *Carrier
}

// A Carrier keeps the fields of another release through a program's writes.
type Carrier struct {
	// Zeros completes a row that the program has encoded.
	Zeros string
	// Inherit returns such a completed row with the carried values of the row that it replaces.
	Inherit func(before, after string) string
}

// A Reader tries stored bytes on the type that is to read them.
type Reader struct {
	// Read fails if the type refuses the bytes. For JSON it returns what the type would write for the value,
	// also with an error if it has read all but some members of the wrong type.
	Read func(content string) (again string, err error)
	// Same reports whether the type reads two runs of bytes as one value. They may differ all the same, by a nonce.
	Same func(a, b string) bool
	// Field, for JSON, names the field at a path of member names, without the keys of maps.
	Field func(path []string) string
	// IsZero, for JSON that Read has taken, reports whether it gives the zero value, which a row stores without any.
	IsZero func(content string) bool
}

// A Reform takes what a type's marshaler stored to the bytes of that type as a struct.
type Reform func(content string) (string, error)

// Named returns the plan with the name of the running program in its description. A plan without code gets
// no name, so after it has been written through, the next program tries every value and computes every method key.
func (p *Plan) Named() *Plan {
	if p.Program == nil {
		return p.Importing(0)
	}
	return p.namedAs(p.Program())
}

// Importing is Unnamed for a table that gets so many more rows from the command.
func (p *Plan) Importing(rows int64) *Plan {
	if rows += p.Table.Imported(); rows > 0 && p.Table.NeedsProgram() {
		return p.namedAs(schema.ImportOf(rows))
	}
	return p.Unnamed()
}

// Unnamed returns the plan of rows that no program has checked.
func (p *Plan) Unnamed() *Plan { return p.namedAs("") }

func (p *Plan) namedAs(program string) *Plan {
	plan, table := *p, *p.Table
	table.Program, plan.Table = program, &table
	return &plan
}
