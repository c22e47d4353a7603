package raftstore

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/worktable/worktable/internal/fieldwalk"
	"github.com/worktable/worktable/persist/schema"
	binary "github.com/worktable/worktable/runtime/internal/program"
	"github.com/worktable/worktable/runtime/raftstore/internal/snapshot"
)

// A program is a release of the user's program, as hashes that say what two releases have in common.
type program struct {
	Build  uint64 // the same code and tables, so every command has the same outcome
	Rules  uint64 // the same indexes, references and checks, so the tables refuse the same writes
	Layout uint64 // equal rows have equal bytes
	Tables uint32 // the same tables, by name
}

func programOf(target *snapshot.Target) program {
	var descriptions, layouts []*schema.Table
	var names []string
	rules := map[string]tableRules{}
	for _, t := range target.DB.Tables() {
		table := t.Plan().Named().Table
		descriptions, names, rules[table.Name] = append(descriptions, table), append(names, table.Name), rulesOf(table)
		rows := *table
		rows.Indexes, rows.Checks = table.Indexes[:1], nil
		layouts = append(layouts, &rows)
	}
	slices.Sort(names)
	// A rename can give a table's name to an empty one.
	renames := fmt.Sprint(target.Renames)
	return program{
		Build: hashOf(fmt.Sprint(binary.Name(), hashOf(descriptions), renames)), Rules: hashOf(rules),
		Layout: hashOf(fmt.Sprint(hashOf(layouts), renames)), Tables: uint32(hashOf(fmt.Sprint(names, renames))),
	}
}

// tableRules is the part of a description that can refuse a write, or have it cascade.
type tableRules struct {
	Indexes []schema.Index
	Checks  []string
	NonZero [][]string
}

func rulesOf(table *schema.Table) tableRules {
	rules := tableRules{Checks: table.Checks}
	for _, x := range table.Indexes {
		// An expiry is an entry of its own, which does not depend on expire=.
		x.Name, x.Backend, x.Persist, x.Expire, x.ExpireAfter = "", "", false, false, 0
		rules.Indexes = append(rules.Indexes, x)
	}
	for path, field := range fieldwalk.All(table, table.Row) {
		if field.NonZero {
			rules.NonZero = append(rules.NonZero, path)
		}
	}
	return rules
}

// hashOf is never 0. It takes a value that JSON can encode.
func hashOf[T any](value T) uint64 {
	hash := fnv.New64a()
	_ = json.NewEncoder(hash).Encode(value) // neither the hash nor such a value fails
	return max(hash.Sum64(), 1)
}
