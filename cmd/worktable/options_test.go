package main

import (
	"testing"
	"time"

	"github.com/worktable/worktable/persist/schema"
)

func TestInfoSpellsIndexOptions(t *testing.T) {
	fields := [][]string{{"A"}, {"B", "C"}}
	for want, x := range map[string]schema.Index{
		"":                           {},
		",fold,omitzero":             {Fold: true, OmitZero: true},
		",fold=A,desc=A+B.C,keepnil": {Fields: fields, Folded: []int{0}, Descending: []int{0, 1}, KeepNil: true},
		",ref=Account,cascade":       {Ref: "Account", Cascade: true},
		",expire":                    {Expire: true},
		",expire=30m0s":              {Expire: true, ExpireAfter: 30 * time.Minute},
	} {
		if got := indexOptions(x); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
