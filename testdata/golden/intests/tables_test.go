package intests_test

import (
	"testing"

	"github.com/worktable/worktable/testdata/golden/intests"
)

type Fixture struct {
	ID int `wt:"pk=Label"`
	intests.Shared
}

func TestTableFromTestFile(t *testing.T) {
	key, err := NewDB().Fixture.Insert(Fixture{Shared: intests.Shared{Label: "a"}})
	if key != "a" || err != nil {
		t.Errorf("Insert = %q, %v", key, err)
	}
}
