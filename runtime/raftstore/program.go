package raftstore

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/worktable/worktable/persist/schema"
	binary "github.com/worktable/worktable/runtime/internal/program"
	"github.com/worktable/worktable/runtime/raftstore/internal/snapshot"
)

// A program is a release of the user's program, as hashes that say what two releases have in common.
type program struct {
	Build  uint64 // the same code and tables, so every command has the same outcome
	Rules  uint64 // the same indexes and references, so the tables refuse the same writes
	Layout uint64 // equal rows have equal bytes
	Tables uint32 // the same tables, by name
}

func programOf(target *snapshot.Target) program {
	var descriptions []*schema.Table
	var names []string
	rules := map[string][]schema.Index{}
	for _, t := range target.DB.Tables() {
		table := t.Plan().Named().Table
		descriptions, names, rules[table.Name] = append(descriptions, table), append(names, table.Name), table.Indexes
	}
	slices.Sort(names)
	// A rename can give a table's name to an empty one.
	layout := hashOf(fmt.Sprint(hashOf(descriptions), target.Renames))
	return program{
		Build: hashOf(fmt.Sprint(binary.Name(), layout)), Rules: hashOf(rules), Layout: layout,
		Tables: uint32(hashOf(fmt.Sprint(names, target.Renames))),
	}
}

// hashOf is never 0. It takes a value that JSON can encode.
func hashOf[T any](value T) uint64 {
	hash := fnv.New64a()
	_ = json.NewEncoder(hash).Encode(value) // neither the hash nor such a value fails
	return max(hash.Sum64(), 1)
}
