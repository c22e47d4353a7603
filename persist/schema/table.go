package schema

import (
	"slices"
	"time"
)

// Backend names the structure behind an index.
type Backend string

// The backends.
const (
	Congee Backend = "congee"
	Arctic Backend = "arctic"
	BTree  Backend = "btree"
	Hash   Backend = "hash" // unique secondary indexes only, never checkpointed
)

// In the path of an index's field, these follow a map's name.
const (
	MapKey   = "(key)"
	MapValue = "(value)"
)

// Index describes a primary or secondary index.
type Index struct {
	Name     string     `json:"name"`
	Fields   [][]string `json:"fields"` // each a path of field names from the row, through pointers and one slice or map
	Backend  Backend    `json:"backend"`
	Unique   bool       `json:"unique,omitempty"`  // true of the primary index
	Persist  bool       `json:"persist,omitempty"` // checkpointed; true of a stored table's primary index
	Fold     bool       `json:"fold,omitempty"`    // every string ignores letter case
	OmitZero bool       `json:"omitzero,omitempty"`

	Folded     []int `json:"folded,omitempty"`    // without Fold: the places in Fields whose strings ignore letter case
	Descending []int `json:"desc,omitempty"`      // the places in Fields that run from high to low
	KeepNil    bool  `json:"keepnil,omitempty"`   // nil is a key, below every value
	KeepEmpty  bool  `json:"keepempty,omitempty"` // with KeepNil: an empty slice or map has the key nil
	Modifiers  bool  `json:"modifiers,omitempty"` // a struct of Valid, a time and a modifier is a nullable time

	Ref         string        `json:"ref,omitempty"`         // the stored name of the table whose primary key this key is
	RefFields   int           `json:"refFields,omitempty"`   // if not 0, only so many leading fields are that key
	RefName     string        `json:"refName,omitempty"`     // of the declared index on those fields, for which this one stands in
	RefDesc     []int         `json:"refDesc,omitempty"`     // the parts of that key that run from high to low there, structs flattened
	Cascade     bool          `json:"cascade,omitempty"`     // deleting a row of Ref deletes the rows that refer to it
	Expire      bool          `json:"expire,omitempty"`      // the key is one time, and the row is deleted then
	ExpireAfter time.Duration `json:"expireAfter,omitempty"` // or this long after it

	// Only a stored description has these; see Lineage.
	Carried  bool   `json:"carried,omitempty"`  // it keeps the reference of another release
	RefKinds []Kind `json:"refKinds,omitempty"` // of the parts of Ref's key, if a rollback has left their widths different
}

// Folds reports whether any field of the index ignores letter case.
func (x Index) Folds() bool { return x.Fold || len(x.Folded) > 0 }

// Table describes a table. Its JSON form is what generated code embeds and a manifest stores.
type Table struct {
	Name    string           `json:"name"`
	Version int              `json:"version"`
	Persist bool             `json:"persist,omitempty"`
	Auto    bool             `json:"auto,omitempty"`
	Row     *Type            `json:"row"`
	Types   map[string]*Type `json:"types,omitempty"`
	Indexes []Index          `json:"indexes"` // the primary index first

	Revision []string      `json:"revision,omitempty"` // the path of the uint64 that holds a row's revision
	History  time.Duration `json:"history,omitempty"`  // how long changes are kept; needs Revision
	Checks   []string      `json:"checks,omitempty"`   // the methods that a written row must pass

	// JSON is a digest of the Go types that are stored as JSON, if there are any. It tells releases apart.
	JSON string `json:"json,omitempty"`
	// Program names the code that has computed the rows' method keys, and is known to read their other values.
	Program string `json:"program,omitempty"`

	Lineage *Lineage `json:"lineage,omitempty"` // only of a stored description
}

// Resolve returns the type that a Ref stands for, and any other type as it is.
func (t *Table) Resolve(typ *Type) *Type {
	if typ.Kind == Ref {
		return t.Types[typ.Name]
	}
	return typ
}

// HasMethods reports whether rows end in the results of methods.
func (t *Table) HasMethods() bool {
	return slices.ContainsFunc(t.Resolve(t.Row).Fields, Field.IsMethod)
}

// UsesMethod reports whether any of the index's fields is the result of a method.
func (x Index) UsesMethod() bool {
	return slices.ContainsFunc(x.Fields, func(path []string) bool { return len(path) > 0 && Field{Name: path[0]}.IsMethod() })
}
