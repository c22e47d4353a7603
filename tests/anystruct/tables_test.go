package anystruct

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/worktable/worktable/tests/anystruct/library"
)

//go:generate go tool worktablegen -type Doc,Task,Job,Plain -output worktable_gen_test.go
//go:generate go tool worktablegen -db Sealing -type Sealed -output sealed_gen_test.go
//go:generate go tool worktablegen -db Later -type LaterTask -output later_gen_test.go

type rules struct {
	_ library.Schedule `wt:"type,skip=cache"`
	_ error            `wt:"type,codec=errorTexts"`
	_ Card             `wt:"type,store=plain"`
}

type errorTexts struct{}

func (errorTexts) Append(dst []byte, err error) ([]byte, error) {
	return append(dst, err.Error()...), nil
}
func (errorTexts) Decode(src []byte) (error, error) { return errors.New(string(src)), nil }

// Doc needs no Go code to be read, so it can be imported.
type Doc struct {
	ID     *int64 `wt:"pk,persist,history=1h"`
	Rev    uint64 `wt:"revision"`
	Owner  string `wt:"nonzero;index=Owner+Tags,keepnil;index=Owner+Labels,keepnil"`
	Tags   []string
	Labels map[string]int
	Value  any
	Attrs  map[string]any
	Boxed  *any
	At     time.Time `wt:"index"`
	Zone   *time.Location
	Ends   library.Timestamptz `wt:"index,expire;index=Owner+Ends,keepnil"`
}

// Task has its keys in an embedded message.
type Task struct {
	*library.Task `wt:"pk=ID,persist,history=1h;index=Ports.Name+Ports.Number,name=Port;index=Labels"`
	Rev           uint64 `wt:"revision"`
	Note          string `wt:"index"`
}

// LaterTask is the next version of Task.
type LaterTask struct {
	*library.Task `wt:"pk=ID,persist,history=1h,table=Task,version=2;unique=Ports.Number"`
	Rev           uint64 `wt:"revision"`
	Note          string `wt:"nonzero"`
}

// Spec is stored as JSON.
type Spec struct {
	Name  string
	Limit *int
}

// Job has its keys in a codec's value.
type Job struct {
	Spec     `wt:"codec=json;pk=Name,persist;unique=Limit"`
	Schedule *library.Schedule
	Price    Money
	Steps    []Step
	_        struct{} `wt:"check=Validate()"`
}

type Step struct {
	Args []string  `wt:"nonzero"`
	At   time.Time `wt:"nonzero"`
}

var errReserved = errors.New("that name is reserved")

func (j *Job) Validate() error {
	if j.Name == "root" {
		return errReserved
	}
	return nil
}

// Money's marshaler forgets the currency.
type Money struct {
	cents    uint64
	currency string
}

func (m Money) MarshalBinary() ([]byte, error) { return binary.AppendUvarint(nil, m.cents), nil }

func (m *Money) UnmarshalBinary(data []byte) error {
	m.cents, _ = binary.Uvarint(data)
	return nil
}

// Plain and Sealed are one table in two releases.
type Plain struct {
	ID    int    `wt:"pk,persist,table=Account,history=1h"`
	Rev   uint64 `wt:"revision"`
	PIN   PIN    `wt:"store=plain;index"`
	Old   []PIN  `wt:"store=plain"`
	Key   Key    `wt:"store=plain"`
	Cards map[string]*Card
	Body  Body
}

type Sealed struct {
	ID    int              `wt:"pk,persist,table=Account,history=1h"`
	Rev   uint64           `wt:"revision"`
	PIN   PIN              `wt:"store=marshaler"`
	Old   []PIN            `wt:"store=marshaler"`
	Key   Key              `wt:"store=marshaler"`
	Cards map[string]*Card `wt:"store=marshaler"`
	Body  Body             `wt:"store=marshaler"`
}

// The marshalers below hide their values with base64.
type (
	PIN  string
	Key  []byte
	Card struct{ Holder, Number string }
	Body struct{ Object map[string]any }
)

func seal(text string) ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, []byte(text)), nil
}

func unseal(data []byte) (string, error) {
	text, err := base64.StdEncoding.AppendDecode(nil, data)
	return string(text), err
}

func (p PIN) MarshalText() ([]byte, error) { return seal(string(p)) }

func (p *PIN) UnmarshalText(data []byte) error {
	text, err := unseal(data)
	*p = PIN(text)
	return err
}

func (k Key) MarshalBinary() ([]byte, error) { return seal(string(k)) }

func (k *Key) UnmarshalBinary(data []byte) (err error) {
	*k, err = base64.StdEncoding.AppendDecode(nil, data)
	return err
}

func (c Card) MarshalText() ([]byte, error) { return seal(c.Holder + "/" + c.Number) }

func (c *Card) UnmarshalText(data []byte) error {
	text, err := unseal(data)
	c.Holder, c.Number, _ = strings.Cut(text, "/")
	return err
}

func (b Body) MarshalJSON() ([]byte, error)     { return json.Marshal(b.Object) }
func (b *Body) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &b.Object) }
