// Package library stands for the packages whose structs users cannot tag.
package library

import (
	"encoding/json"
	"errors"
	"time"
)

type noCompare [0]func()

// Schedule caches what it has parsed.
type Schedule struct {
	noCompare
	Spec  string
	Zone  *time.Location
	Err   error
	cache []int
}

// Parsed returns a schedule whose cache is filled.
func Parsed(spec string) Schedule {
	return Schedule{noCompare: noCompare{}, Spec: spec, cache: []int{1}}
}

// Cached reports whether the cache is filled.
func (s Schedule) Cached() bool { return s.cache != nil }

// Timestamptz is shaped as pgx's.
type Timestamptz struct {
	Time             time.Time
	InfinityModifier int8
	Valid            bool
}

// Task is shaped as a gogo/protobuf message with a oneof. JSON stands in for its wire form.
type Task struct {
	ID      string
	Ports   []*Port
	Labels  map[string]string
	Runtime interface{ isRuntime() } `json:"-"`
}

// Port is a message in a Task.
type Port struct {
	Name   string
	Number int32
}

// Container is the only kind of runtime.
type Container struct{ Image string }

func (*Container) isRuntime() {}

type wire struct {
	*Task
	Container *Container
}

// ProtoMessage marks a message.
func (*Task) ProtoMessage() {}

// Marshal returns the wire form.
func (t *Task) Marshal() ([]byte, error) {
	container, _ := t.Runtime.(*Container)
	return json.Marshal(wire{t, container})
}

// Unmarshal reads it.
func (t *Task) Unmarshal(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	w := wire{Task: t}
	if json.Unmarshal(data, &w) != nil {
		return errors.New("that is no task")
	}
	if w.Container != nil {
		t.Runtime = w.Container
	}
	return nil
}
