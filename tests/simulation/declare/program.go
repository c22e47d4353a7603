package declare

import (
	"fmt"
	"slices"
	"time"
)

// Release is a release of a program, or a set of them.
//
// The second has the designs as they were chosen. The first lacks some of its fields, indexes, references and
// histories, and its last table, and has other names and narrower numbers. So a store can go back and forth between
// those two. The third migrates some tables, and drops a field and most indexes.
type Release uint8

// The releases.
const (
	First Release = 1 << iota
	Second
	Third

	always = First | Second | Third
	later  = Second | Third
)

// Releases lists them in order.
var Releases = []Release{First, Second, Third}

// In reports whether a release is in a set.
func (r Release) In(set Release) bool { return r&set != 0 }

// Number counts from 1.
func (r Release) Number() int { return slices.Index(Releases, r) + 1 }

// A Program is the tables of one database.
type Program struct {
	Name   string
	Tables []*Table
	Narrow bool // the first release has int16 where the others have int32
}

// A Table is a struct through all releases.
type Table struct {
	Number  int
	Name    string
	Options Options // of its primary key
	Columns []Column
	Indexes []*Index // the primary key first

	Releases, Revised, Historied Release
	History                      time.Duration
	Renamed                      bool // its table= is new in the second release
	Migrated                     bool // by the third release
}

// A Column is a field of a table.
type Column struct {
	Field
	Name     string
	Releases Release
}

// Every table starts with these columns, though some are in no release.
const (
	SerialColumn = iota // differs in each write, so that no state of a table comes twice
	TitleColumn         // is renamed, and has the checks
	CountColumn         // is widened, and then migrated into the label
	LabelColumn
	NoteColumn // comes with the second release, and goes with the third
	RevisionColumn
	SecretColumn
	JSONColumn
	LinesColumn
)

// BadTitle is what check= refuses.
const BadTitle = "bad"

// An Index is a clause with its columns.
type Index struct {
	Number  int
	Options Options
	Columns []int
	Parts   []Part

	Target, TargetParts int // of a reference
	Releases, Refers    Release
}

// Lifetime is the duration in expire=.
const Lifetime = 3 * time.Second

// Stored reports whether the table is on disk.
func (t *Table) Stored() bool { return t.Options.Has(Persist) }

// HasMethodKey reports whether any release indexes the result of a method.
func (t *Table) HasMethodKey() bool {
	return slices.ContainsFunc(t.Indexes, func(x *Index) bool { return x.Options.Has(OnMethod) })
}

// IsUnique is true of a primary key too.
func (x *Index) IsUnique() bool { return !x.Options.Has(NonUnique) }

// IsMulti reports whether a row can have several keys.
func (x *Index) IsMulti() bool { return x.Options.Has(collectionForms) }

// KeepsNil reports whether nil is a key of a part.
func (x *Index) KeepsNil(part Part) bool {
	return x.Options.Has(KeepNil) && part.Form.Has(nilableForms)
}

// Programs spells out a cover, and the everyday program after it. What differs between the releases goes by turns.
func Programs(cover [][]Design) (programs []*Program) {
	var b builder
	for n, tables := range append(slices.Clip(cover), everyday) {
		b.program = &Program{Name: string(rune('a' + n)), Narrow: n%2 == 0}
		for _, design := range tables {
			b.addTable(design, len(b.program.Tables) == len(tables)-1)
		}
		programs = append(programs, b.program)
	}
	return programs
}

type builder struct {
	program                    *Program
	tables, revised, secondary int // so far, in all programs
}

func when(condition bool, releases Release) Release {
	if condition {
		return releases
	}
	return 0
}

func (b *builder) addTable(design Design, isLast bool) {
	b.tables++
	o, number := design[0].Options, len(b.program.Tables)
	t := &Table{Number: number, Name: fmt.Sprint("T", number), Options: o, Releases: later | when(!isLast, First)}
	t.Renamed = o.Has(StoredName) && t.Stored() && !isLast && b.tables%2 == 0
	t.Migrated = t.Stored() && (number == 0 || b.tables%2 == 0)
	if o.Has(Revision) {
		b.revised++
		t.Revised = later | when(b.revised%4 != 0, First)
		t.Historied = when(o.Has(History), later|when(b.revised%2 != 0, First))
		t.History = time.Duration(1+b.revised%3) * 16 * time.Second
	}
	t.Columns = []Column{
		SerialColumn:   {Field{Kind: Long}, "Serial", always},
		TitleColumn:    {Field{Kind: Text}, "Title", always},
		CountColumn:    {Field{Kind: Int}, "Count", First | Second | when(!t.Migrated, Third)},
		LabelColumn:    {Field{Kind: Text}, "Label", when(t.Migrated, Third)},
		NoteColumn:     {Field{Kind: Text}, "Note", Second},
		RevisionColumn: {Field{Kind: Counter}, "Rev", t.Revised},
		SecretColumn:   {Field{Kind: Secret}, "Secret", when(o.Has(Marshaler), always)},
		JSONColumn:     {Field{Kind: Pair}, "Attrs", when(o.Has(Codec), always)},
		LinesColumn:    {Field{Pair, OnSlice}, "Lines", when(b.tables%3 == 0, always)},
	}
	b.program.Tables = append(b.program.Tables, t)
	primary := b.addIndex(t, design[0], t.addColumns(design[0].Key, always), always)
	primary.Refers &= later | when(b.tables%3 != 0, First)
	for _, clause := range design[1:] {
		b.addSecondary(t, clause)
	}
	b.addSharedIndexes(t, design[0])
}

// addSecondary has the first release lack every other index, and half of the fields of those.
func (b *builder) addSecondary(t *Table, clause Clause) {
	b.secondary++
	o := clause.Options
	zeroesFit := o.Has(NonUnique|OmitZero) || o.Has(nilableForms|OnMethod) && !o.Has(KeepNil)
	columns := t.addColumns(clause.Key, later|when(b.secondary%4 != 3 || !zeroesFit, First))
	b.addIndex(t, clause, columns, Second|when(b.secondary%2 == 0, First)|when(b.secondary%3 == 0, Third))
}

// addSharedIndexes adds those on fields that have another job, which the cover does not know.
func (b *builder) addSharedIndexes(t *Table, primary Clause) {
	if t.Revised != 0 && b.revised%3 == 0 {
		t.Indexes = append(t.Indexes, &Index{
			Number: len(t.Indexes), Options: NonUnique, Columns: []int{RevisionColumn}, Parts: []Part{{Field: Field{Kind: Counter}}}, Releases: t.Revised,
		})
	}
	// The generator moves such a reference into the primary index.
	first := t.Indexes[0].Parts[0]
	if len(t.Indexes[0].Parts) == 1 || first.Kind != Int || primary.Options.Has(Ref|Cascade) {
		return
	}
	for _, target := range b.program.Tables[:t.Number] {
		if key := target.Indexes[0].Parts; len(key) == 1 && key[0].Kind == Int && (target.Stored() || !t.Stored()) {
			b.addIndex(t, Clause{NonUnique | Cascade | primary.Options&Desc, "int", target.Number}, t.Indexes[0].Columns[:1], later)
			return
		}
	}
}

func (t *Table) addColumns(key Key, releases Release) (columns []int) {
	for i, field := range fieldsOfKeys[key] {
		columns = append(columns, len(t.Columns))
		t.Columns = append(t.Columns, Column{field, fmt.Sprintf("%c%d", 'A'+i, len(t.Indexes)), releases})
	}
	return columns
}

func (b *builder) addIndex(t *Table, clause Clause, columns []int, releases Release) *Index {
	x := &Index{Number: len(t.Indexes), Options: clause.Options, Columns: columns, Parts: clause.parts(), Releases: releases & t.Releases}
	if clause.Options.Has(Ref | Cascade) {
		wanted := b.program.Tables[clause.Target].Indexes[0].Parts
		x.Target, x.TargetParts, x.Refers = clause.Target, len(wanted), x.Releases
		for i, part := range wanted {
			x.Parts[i].Fold = part.Fold
		}
	}
	t.Indexes = append(t.Indexes, x)
	return x
}
