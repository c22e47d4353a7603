// Package manual holds the tables and the compiled examples that the pages under docs/ quote.
// Each test file is named after its page.
package manual

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	wt "github.com/worktable/worktable/runtime"
)

//go:generate go tool worktablegen

type Account struct {
	ID      uint64 `wt:"pk,auto,persist"`
	Email   string `wt:"unique,fold"`
	Team    string `wt:"index"`
	Balance int
}

type Order struct {
	ID      uint64   `wt:"pk,auto,persist"`
	Account uint64   `wt:"index,ref=Account,cascade"`
	Symbol  string   `wt:"index=Symbol+Price"`
	Price   int      `wt:"index"`
	Tags    []string `wt:"index"`
}

type Doc struct {
	ID   string `wt:"pk,persist,history=24h"`
	Rev  uint64 `wt:"revision"`
	Text string
}

type Session struct {
	Token    string    `wt:"pk,persist=false"`
	LastSeen time.Time `wt:"index,expire=30m"`
}

type Note struct {
	ID        int64  `wt:"pk,auto,persist;check=Validate()"`
	Owner     string `wt:"nonzero;index=Owner+DeletedAt,keepnil"`
	Title     string `wt:"unique=LiveTitle()"`
	DeletedAt *time.Time
}

// LiveTitle makes a title unique among the notes that are not deleted.
func (n *Note) LiveTitle() (string, bool) { return n.Title, n.DeletedAt == nil }

// Validate runs at each write.
func (n *Note) Validate() error {
	if len(n.Title) > 80 {
		return errors.New("the title is too long")
	}
	return nil
}

type Event struct {
	ID     int            `wt:"pk,auto,persist"`
	Cookie *http.Cookie   `wt:"index=Cookie.Name"` // another package's struct
	Attrs  map[string]any // keeps its dynamic types
	Signal complex128     `wt:"codec=complexTexts"`
	Done   chan struct{}  `wt:"-"` // not stored
}

type rules struct {
	_ http.Cookie `wt:"type,skip=Raw+Unparsed"`
}

var complexTexts wt.Codec[complex128] = complexCodec{}

type complexCodec struct{}

func (complexCodec) Append(dst []byte, c complex128) ([]byte, error) {
	return fmt.Append(dst, c), nil
}

func (complexCodec) Decode(src []byte) (complex128, error) {
	return strconv.ParseComplex(string(src), 128)
}

type Brief struct {
	_      struct{} `wt:"of=Event"`
	ID     int
	Domain string `wt:"from=Cookie.Domain"`
}
