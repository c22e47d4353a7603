package manual

import (
	"fmt"
	"net/http"

	wt "github.com/worktable/worktable/runtime"
)

func Example_fields() {
	db := NewDB()
	id, err := db.Event.Insert(Event{
		Cookie: &http.Cookie{Name: "session", Domain: "example.com", Raw: "session="},
		Attrs:  map[string]any{"retries": 3},
		Signal: 1 + 2i,
	})
	must(err)
	event, _ := db.Event.Get(id)
	fmt.Printf("%q %T %v\n", event.Cookie.Raw, event.Attrs["retries"], event.Signal)

	brief, ok := db.Event.GetBrief(id)
	for brief := range wt.Select[Brief](db.Event.ByCookieName().Eq("session")) {
		fmt.Println(brief.ID, brief.Domain)
	}

	fmt.Println(brief.Domain, ok)
	// Output:
	// "" int (1+2i)
	// 1 example.com
	// example.com true
}
