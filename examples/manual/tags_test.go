package manual

import (
	"errors"
	"fmt"
	"strings"
	"time"

	wt "github.com/worktable/worktable/runtime"
)

func Example_tags() {
	db := NewDB()
	_, err := db.Note.InsertMany([]Note{
		{Owner: "ann", Title: "plan", DeletedAt: new(time.Now())},
		{Owner: "ann", Title: "plan"},
	})
	must(err)

	all := db.Note.ByOwnerDeletedAt().Eq("ann")
	live := db.Note.ByOwnerDeletedAt().Eq("ann").Eq(nil)
	note, ok := db.Note.GetByLiveTitle("plan")

	fmt.Println(all.Count(), live.Count(), note.ID, ok)
	for _, bad := range []Note{{Title: "no owner"}, {Owner: "ann", Title: strings.Repeat("long ", 20)}} {
		_, err := db.Note.Insert(bad)
		fmt.Println(errors.Is(err, wt.ErrInvalid))
	}
	// Output:
	// 2 1 2 true
	// true
	// true
}
