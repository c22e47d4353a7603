package main

import (
	"maps"
	"strings"
	"testing"

	"github.com/worktable/worktable/tests/operated"
)

func TestDropField(t *testing.T) {
	dir := blog(t)
	using(t, dir, func(db *operated.DB) {
		_, err := db.Sample.InsertMany(samples())
		must(t, err)
	})
	before := contents(t, dir)
	for name, complaint := range map[string]string{
		"User.ID": "primary key", "User.Mail": "the table has ID, Rev, Email", "User.": "not found",
		"Users.Email": "not found",
	} {
		says(t, worktable(t, exitFailed, "", "drop", dir, name).err, complaint)
	}
	if !maps.Equal(contents(t, dir), before) {
		t.Error("a refusal has changed the store's files")
	}

	says(t, worktable(t, exitOK, "", "drop", dir, "User.Age").out, "dropped field User.Age", "dropped index CountryAge")
	says(t, worktable(t, exitOK, "", "drop", dir, "User.Rev").out, "dropped the history")
	for _, name := range []string{"Derived.Note", "User.Login.Secret", "Sample.By", "Sample.Tree.Label", "Sample.Numbers.From"} {
		worktable(t, exitOK, "", "drop", dir, name)
	}
	worktable(t, exitOK, "", "verify", dir)
	says(t, worktable(t, exitOK, "", "query", dir, "User", "-eq", "3").out,
		`{"ID":3,"Email":"grace@example.com","Country":"US","Password":"","Login":{"From":""}}`)
	if rows := worktable(t, exitOK, "", "export", dir, "Sample").out; strings.Contains(rows, "Label") || strings.Contains(rows, "ada") {
		t.Errorf("dropped fields are left in:\n%s", rows)
	}
	using(t, dir, func(db *operated.DB) {
		if user, _ := db.User.GetByEmail("grace@example.com"); user.Country != "US" || user.Age != 0 || db.Post.Len() != 1 {
			t.Errorf("the program reads %+v", user)
		}
	})
}
