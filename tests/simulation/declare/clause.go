package declare

import (
	"slices"
	"strings"
)

// Kind is the type of a value.
type Kind uint8

// The kinds. Only the first four are in the keys of a design.
const (
	Int Kind = iota
	Float
	Text
	Time
	Long
	Counter // a revision
	Secret  // text with marshalers
	Pair    // a text, and from the second release on a number
)

// A Field is the type of a struct's field. Its Form is one of Forms, or 0 for a plain value. A map has
// text keys, and values of the Kind.
type Field struct {
	Kind Kind
	Form Options
}

// A Key lists the fields of an index, as in "int+*text".
type Key string

var (
	primaryKeys   = []Key{"int", "text", "time", "int+int", "int+text", "text+int"}
	secondaryKeys = []Key{
		"int", "text", "time", ".int", ".text", ".time", "*int", "*text", "*time", "?int", "?text", "?time",
		"()int", "()text", "()time", "[]int", "[]text", "{}int",
		"int+int", "int+float", "text+text", "text+int", ".text+int", "*int+int", "int+*text", "?int+text", "()text+int",
		"[]int+text", "int+[]text", "int+{}int",
	}
	fieldsOfKeys = parseKeys(slices.Concat(primaryKeys, secondaryKeys))
)

func parseKeys(keys []Key) map[Key][]Field {
	kinds := map[string]Kind{"int": Int, "float": Float, "text": Text, "time": Time}
	forms := map[string]Options{".": OnPath, "*": OnPointer, "?": OnNullable, "()": OnMethod, "[]": OnSlice, "{}": OnMap}
	parsed := map[Key][]Field{}
	for _, key := range keys {
		var fields []Field
		for field := range strings.SplitSeq(string(key), "+") {
			kind := strings.TrimLeft(field, ".*?()[]{}")
			fields = append(fields, Field{kinds[kind], forms[strings.TrimSuffix(field, kind)]})
		}
		parsed[key] = fields
	}
	return parsed
}

// A Clause is the design of an index. It is a primary key unless it has Unique or NonUnique.
type Clause struct {
	Options Options
	Key     Key
	Target  int // with Ref or Cascade, the number of a table in the program
}

// A Design is the clauses of a table, the primary key first.
type Design []Clause

// A Part is one step of a query on an index. A map makes two, and any other field one.
type Part struct {
	Field
	Position   int // of its field in the key
	Desc, Fold bool
}

const (
	nilableForms    = OnPointer | OnNullable | OnSlice | OnMap
	collectionForms = OnSlice | OnMap
)

// parts returns the key's parts. DescSome turns the last field around, and FoldSome folds the first text.
func (c Clause) parts() (parts []Part) {
	fields, foldsNext := fieldsOfKeys[c.Key], c.Options.Has(Fold|FoldSome)
	for i, field := range fields {
		part := Part{Field: field, Position: i, Desc: c.Options.Has(Desc) || c.Options.Has(DescSome) && i == len(fields)-1}
		if field.Form == OnMap {
			parts = append(parts, Part{Field{Text, OnMap}, i, part.Desc, foldsNext})
		}
		part.Fold = foldsNext && field.Kind == Text
		parts = append(parts, part)
		foldsNext = foldsNext && (c.Options.Has(Fold) || field.Kind != Text && field.Form != OnMap)
	}
	return parts
}

// The rest of this file restates which clauses the generator accepts. A test compares the two.

func (c Clause) isAccepted() bool {
	o, fields := c.Options, fieldsOfKeys[c.Key]
	hasText := slices.ContainsFunc(fields, func(f Field) bool { return f.Kind == Text || f.Form == OnMap })
	oneTime := len(fields) == 1 && fields[0].Kind == Time && !o.Has(collectionForms)
	switch {
	case o.Has(Fold|FoldSome) && !hasText,
		o.Has(DescSome|FoldSome) && len(fields) == 1, // it would mean the same as Desc or Fold
		o.Has(Auto) && (c.Key != "int" || o.Has(Desc)),
		o.Has(History) && !o.Has(Revision),
		o.Has(Expire|ExpireAfter) && (!oneTime || o.Has(Desc|Hash)),
		o.Has(Hash) && o.Has(NonUnique|Persist),
		o.Has(Congee) && !c.fitsCongee(),
		o.Has(KeepNil|OmitNil) && !o.Has(nilableForms),
		!o.Has(KeepNil|OmitNil) && len(fields) > 1 && fields[1].Form.Has(nilableForms):
		return false
	}
	return true
}

func (c Clause) fitsCongee() bool {
	fields := fieldsOfKeys[c.Key]
	narrow := !slices.ContainsFunc(fields, func(f Field) bool { return f.Kind > Float || f.Form == OnMap })
	return narrow && (len(fields) == 1 || !c.Options.Has(KeepNil)) // whose mark takes a ninth byte
}

// fitsTable reports whether a secondary index can be in a table with a primary key.
func (c Clause) fitsTable(primary Clause) bool {
	return (!c.Options.Has(Persist) || primary.Options.Has(Persist)) &&
		(!c.Options.Has(Congee) || c.Options.Has(Unique) || primary.fitsCongee())
}

// canReferTo reports whether the key can hold a primary key.
func (c Clause) canReferTo(primary Clause) bool {
	own, wanted := c.parts(), primary.parts()
	if len(own) < len(wanted) || len(own) > len(wanted) && c.Options.Has(Hash) {
		return false
	}
	for i, part := range own {
		if i < len(wanted) && (part.Kind != wanted[i].Kind || part.Fold && !wanted[i].Fold) {
			return false
		}
		// A later field must not leave the row out.
		if i >= len(wanted) && (part.Form.Has(collectionForms) || part.Form.Has(nilableForms) && !c.Options.Has(KeepNil)) {
			return false
		}
	}
	return true
}

// Each line has options that exclude each other. A clause takes one from each; 0 stands for none.
var (
	sharedChoices = [][]Options{{0, Named}, {0, Desc, DescSome}, {0, Fold, FoldSome}, {0, Ref, Cascade}, {0, Expire, ExpireAfter}}

	primaryChoices = append([][]Options{
		{0, Congee, Arctic, BTree}, {Persist, Volatile}, {0, Auto}, {0, StoredName}, {0, Revision, Revision | History},
		{0, NonZero}, {0, Check}, {0, Hidden}, {0, Codec}, {0, Marshaler}, {0, Skipped},
	}, sharedChoices...)

	secondaryChoices = append([][]Options{
		{Unique, NonUnique}, {0, Congee, Arctic, BTree, Hash}, {0, Persist, Volatile}, {0, OmitZero}, {0, KeepNil, OmitNil},
	}, sharedChoices...)
)

// accepted returns every clause on one of the keys that some program could have.
func accepted(keys []Key, choices [][]Options) (clauses []Clause) {
	var choose func(Clause, [][]Options)
	choose = func(c Clause, choices [][]Options) {
		if len(choices) > 0 {
			for _, option := range choices[0] {
				choose(Clause{Options: c.Options | option, Key: c.Key}, choices[1:])
			}
		} else if c.isAccepted() && (!c.Options.Has(Ref|Cascade) || c.canRefer()) {
			clauses = append(clauses, c)
		}
	}
	for _, key := range keys {
		choose(Clause{Options: key.forms(), Key: key}, choices)
	}
	return clauses
}

func (c Clause) canRefer() bool {
	return slices.ContainsFunc(primaryKeys, func(key Key) bool { return c.canReferTo(Clause{Options: Fold, Key: key}) })
}

func (k Key) forms() (forms Options) {
	for _, field := range fieldsOfKeys[k] {
		forms |= field.Form
	}
	return forms
}
