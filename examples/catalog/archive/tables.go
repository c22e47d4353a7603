// Package archive keeps a Debian package index in three tables, and answers the catalog's queries.
package archive

import (
	"strings"
	"unicode"
)

//go:generate go tool worktablegen

// A Maintainer is a person or a team.
type Maintainer struct {
	Email string `wt:"pk,persist"`
	Name  string `wt:"index,fold"`
}

// A Package is the highest version that the index has of a name.
type Package struct {
	Name       string `wt:"pk,persist"`
	Version    string
	Section    string   `wt:"index"`
	Size       int64    `wt:"index"` // in KiB, once installed
	Maintainer string   `wt:"index,ref=Maintainer"`
	Tags       []string `wt:"index"`
	Summary    string   `wt:"index=Words()"`
}

// A Dependency says that a package needs or recommends another, alone or as one of several alternatives.
type Dependency struct {
	Package string `wt:"pk=Package+On,persist;index,ref=Package,cascade"`
	On      string `wt:"index"` // no reference, since it may be a virtual package or one from another index
	Kind    string // Pre-Depends, Depends or Recommends
}

// Words returns the words under which a search finds the package.
func (p *Package) Words() []string { return Words(p.Name + " " + p.Summary) }

// Words splits a text into runs of letters and digits, in lower case.
func Words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) })
}
