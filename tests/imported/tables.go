// Package imported has the tables on which the command's import and export are tested.
package imported

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
)

//go:generate go tool worktablegen

// Person has what sheets and SQL tables usually hold. It and Team refer to each other.
type Person struct {
	ID        int64  `wt:"pk,auto,persist" json:"id"`
	FirstName string `json:"first_name"`
	Active    bool
	Balance   float64
	Visits    int32
	Born      time.Time `json:"birthday"`
	Nickname  *string
	Phone     sql.NullString
	Tags      []string
	Photo     []byte
	Home      *Address `json:"address"`
	TeamID    int64    `wt:"index,ref=Team"`
}

// Address is inside a Person.
type Address struct {
	City string
	Zip  string `json:"postal_code"`
}

// Team has keys and a check that only the program can compute.
type Team struct {
	ID      int64  `wt:"pk,persist;check=Validate()"`
	Name    string `wt:"nonzero;unique=Lower()"`
	Captain int64  `wt:"index,ref=Person"`
	Note    string
	Level   *Level
}

// Lower is a method key.
func (t *Team) Lower() string { return strings.ToLower(t.Name) }

// Validate refuses one name.
func (t *Team) Validate() error {
	if t.Name == "root" {
		return errors.New("the name is reserved")
	}
	return nil
}

// Level has an unmarshaler that refuses some bytes.
type Level struct{ N int }

// MarshalBinary gives the digits.
func (l Level) MarshalBinary() ([]byte, error) { return strconv.AppendInt(nil, int64(l.N), 10), nil }

// UnmarshalBinary takes the digits.
func (l *Level) UnmarshalBinary(data []byte) (err error) {
	l.N, err = strconv.Atoi(string(data))
	return err
}

// Event has what encoding/json writes in another way than an export does.
type Event struct {
	ID     int `wt:"pk,auto,persist" json:"-"`
	Public int `json:"id,omitempty"`
	*Origin
	Raw     json.RawMessage `json:",omitempty"`
	Price   Cents           `json:",omitempty"`
	Parent  uuid.NullUUID
	Trace   uuid.UUID
	Level   slog.Level
	Amount  json.Number
	At      Stamp
	Timeout time.Duration
	Count   int64  `json:",string"`
	Label   string `json:",string"`
	Data    any
	Twice   **int
	Cache   string `wt:"-" json:"cache,omitempty"`
}

// Origin is embedded by a pointer.
type Origin struct {
	Host string `json:"Server"`
}

// Stamp has the marshalers of the time that it embeds.
type Stamp struct{ time.Time }

// Cents is written as a hundredth of itself.
type Cents int64

// MarshalJSON scales the number.
func (c Cents) MarshalJSON() ([]byte, error) { return fmt.Append(nil, float64(c)/100), nil }

// Span has its primary key inside a value that the command cannot look into.
type Span struct {
	Head Head `wt:"codec=json;pk=Head.Trace,persist;index=Head.Service"`
	Zone *time.Location
}

// Head is inside a Span.
type Head struct{ Trace, Service string }
