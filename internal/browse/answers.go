package browse

import (
	"encoding/json"
	"time"
)

// Header is on every answer of the API, with its version. It tells the handler from a proxy's error page
// or another service, whose JSON could pass for an empty table.
const Header = "Worktable-Api"

// Info is the answer to api/info.
type Info struct {
	Tables            []Table   `json:"tables"`
	Started           time.Time `json:"started"` // when the handler was made; the counts start again with it
	Commits           uint64    `json:"commits"` // the sum of the tables'
	OpenViews         int       `json:"openViews"`
	OldestViewSeconds float64   `json:"oldestViewSeconds"`

	Stored         bool   `json:"stored"` // otherwise the rest is zero
	Event          uint64 `json:"event"`  // the last commit in the log
	DiskBytes      int64  `json:"diskBytes"`
	LogBytes       int64  `json:"logBytes"`
	CompactionDebt int64  `json:"compactionDebt"`
	RefusingWrites bool   `json:"refusingWrites"`
}

// Table describes a table of a running program.
type Table struct {
	Name     string  `json:"name"`
	Version  int     `json:"version"`
	Stored   bool    `json:"stored"`
	History  bool    `json:"history"`
	Rows     int     `json:"rows"`
	RowBytes int64   `json:"rowBytes"`
	Commits  uint64  `json:"commits"`
	Watchers int     `json:"watchers"`
	Fields   []Field `json:"fields"`  // nested ones too, but none that is hidden
	Indexes  []Index `json:"indexes"` // the primary index first
}

// Field describes a field of a row or of an index.
type Field struct {
	Name string `json:"name"` // a path
	Type string `json:"type"`
	Text bool   `json:"text,omitempty"` // of an index: it can be narrowed by a prefix
}

// Index describes an index.
type Index struct {
	Name    string  `json:"name"`
	Fields  []Field `json:"fields"`
	Backend string  `json:"backend"`
	Unique  bool    `json:"unique"`
	Ordered bool    `json:"ordered"`
	Hidden  bool    `json:"hidden"` // its keys tell of a hidden field, so it cannot be queried
	Entries int     `json:"entries"`
	Bytes   int64   `json:"bytes"`
}

// Page is the answer to api/rows.
type Page struct {
	Rows []Row     `json:"rows"`
	Next string    `json:"next"`        // empty after the last page
	At   time.Time `json:"at,omitzero"` // the time that was asked for, perhaps as a duration
}

// Row is a row of a page.
type Row struct {
	Key []string        `json:"key,omitempty"` // the primary key, as a Request takes it; absent if it is hidden
	Row json.RawMessage `json:"row"`
}

// Change is one row's change.
type Change struct {
	Kind     string          `json:"kind"` // inserted, updated or deleted
	Key      []string        `json:"key,omitempty"`
	Old      json.RawMessage `json:"old,omitempty"`
	New      json.RawMessage `json:"new,omitempty"`
	Revision uint64          `json:"revision,omitempty"`
	Time     time.Time       `json:"time,omitzero"` // of a table with history
	Changed  []Difference    `json:"changed,omitempty"`

	// To one who keeps a query's rows, a row that enters it is inserted, and one that leaves it is deleted.
	Crossed string          `json:"crossed,omitempty"` // entered or left, if so
	Outside json.RawMessage `json:"outside,omitempty"` // the row before it entered, or after it left
}

// End is the last line of api/watch and api/changes, unless that is a Failure.
type End struct {
	End      string `json:"end"`                // done, or the bound that a watch has reached: time, changes or lagged
	Revision uint64 `json:"revision,omitempty"` // from which a watch can go on
}

// Count is the answer to api/count.
type Count struct {
	Count int `json:"count"`
}

// Failure is the answer to a request that fails.
type Failure struct {
	Error string `json:"error"`
	// These are those of a ValueError.
	Parameter string `json:"parameter,omitempty"`
	Place     int    `json:"place,omitempty"`
}
