package snapshot

import (
	"strings"

	"github.com/worktable/worktable/tests/released"
)

//go:generate go tool worktablegen -db Old -type Page,Note -output old_gen_test.go
//go:generate go tool worktablegen -db Rekeyed -type PageByTitle -output rekeyed_gen_test.go
//go:generate go tool worktablegen -db Stricter -type UniquePage -output stricter_gen_test.go
//go:generate go tool worktablegen -db Raised -type RaisedPage -output raised_gen_test.go
//go:generate go tool worktablegen -db Moved -type Archive,NewPage -output moved_gen_test.go
//go:generate go tool worktablegen -db Revised -type RevisedPage -output revised_gen_test.go
//go:generate go tool worktablegen -db Today -type Valued,Session -output today_gen_test.go

type Page struct {
	ID    uint32 `wt:"pk,auto"`
	Title string
	Body  []byte
}

type Note struct {
	ID uint8 `wt:"pk,auto"`
}

// The rest are Page in later releases.

type PageByTitle struct {
	ID    uint32
	Title string `wt:"pk,table=Page"`
	Body  []byte
}

type UniquePage struct {
	ID    uint32 `wt:"pk,auto,table=Page"`
	Title string `wt:"unique"`
	Body  []byte
}

type RaisedPage struct {
	ID    uint32 `wt:"pk,auto,table=Page,version=2"`
	Title string
	Body  []byte
}

// Archive is Page under another name, and NewPage has taken the old one.
type Archive struct {
	ID    uint32 `wt:"pk,auto"`
	Title string
}

type NewPage struct {
	ID  uint32 `wt:"pk,auto,table=Page"`
	URL string
}

// Valued is the first release's, with the row layout that the generator now gives it.
type Valued released.Valued

// Session is the first release's, with a method key and a field of a new kind.
type Session struct {
	Token string `wt:"pk,persist=false;index=Upper()"`
	Hits  int
	Extra map[string]any `wt:"codec=json"`
}

func (s Session) Upper() string { return strings.ToUpper(s.Token) }

type RevisedPage struct {
	ID    uint32 `wt:"pk,auto,table=Page"`
	Rev   uint64 `wt:"revision"`
	Title string
	Body  []byte
}
