package snapshot

import (
	"errors"
	"math/big"
	"strings"
	"testing"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/wal/errs"
)

//go:generate go tool worktablegen -db Counted -type CountedPage,draft -output counted_gen_test.go

// CountedPage is Page with fields that only the program can make and read.
type CountedPage struct {
	ID    uint32 `wt:"pk,auto,table=Page"`
	Title string
	Body  []byte
	Views big.Int
	Tag   string `wt:"codec=tags"`
}

type draft struct {
	ID uint8 `wt:"pk,auto,table=Note"`
}

// tags refuses one longer than its limit.
var tags = &tagCodec{limit: 10}

type tagCodec struct{ limit int }

func (*tagCodec) Append(dst []byte, tag string) ([]byte, error) { return append(dst, tag...), nil }

func (c *tagCodec) Decode(src []byte) (string, error) {
	if len(src) > c.limit {
		return "", errors.New("the tag is too long")
	}
	return string(src), nil
}

func wantSchemaError(t *testing.T, err error, says ...string) {
	t.Helper()
	for _, text := range says {
		if !errors.Is(err, errs.ErrSchema) || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want ErrSchema with %q", err, text)
		}
	}
}

func TestTableGainsAMarshalerBesideAnUnexportedOne(t *testing.T) {
	db := NewCounted()
	must(t, targetOf(t, db).restore(save(t, pages(t, "a"), 1)))
	if page, _ := db.CountedPage.Get(1); page.Title != "a" || page.Views.Sign() != 0 {
		t.Errorf("got %+v", page)
	}
}

func TestStricterCodecRefusesASnapshot(t *testing.T) {
	db := NewCounted()
	_, err := db.CountedPage.InsertMany([]CountedPage{{Tag: "a"}, {Tag: "longer"}})
	must(t, err)
	plan := engine.Of(db).Tables()[0].Plan()
	program := plan.Program
	plan.Program = func() string { return "more lenient" }
	data := save(t, db, 1)
	defer func(limit int) { tags.limit = limit }(tags.limit)
	plan.Program, tags.limit = program, 3
	wantSchemaError(t, targetOf(t, NewCounted()).restore(data), "Page.Tag", "ID 2")
}

func TestReplicaTakesBackAnIndexButNoField(t *testing.T) {
	indexed := NewStricter()
	_, err := indexed.UniquePage.Insert(UniquePage{Title: "a"})
	must(t, err)
	old := NewOld()
	if must(t, targetOf(t, old).restore(save(t, indexed, 1))); old.Page.Len() != 1 {
		t.Error("the row is lost")
	}
	wantSchemaError(t, targetOf(t, NewOld()).restore(save(t, NewCounted(), 1)), "Page.Views", "rollback")
}
