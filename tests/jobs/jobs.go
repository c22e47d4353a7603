// Package jobs has a scheduler's row, with nested pointers, slices and maps, for tests and probes.
package jobs

import (
	"maps"
	"slices"
	"time"
)

// A Job is groups of tasks.
type Job struct {
	Meta
	Datacenters []string
	Constraints []*Constraint
	Update      *Update
	Groups      []*Group
	Payload     []byte
}

// Meta would be sparse, but for its revision.
type Meta struct {
	Name    string `wt:"pk,persist=false"`
	Labels  map[string]string
	Created time.Time
	Owner   string `wt:"index"`
	Rev     uint64 `wt:"revision"`
}

// A Constraint says where a job or group may run.
type Constraint struct{ Left, Op, Right string }

// An Update says how a new version is rolled out.
type Update struct {
	Parallel int
	Canary   *int
}

// A Group is tasks that run on one node.
type Group struct {
	Name        string
	Count       *int
	Constraints []*Constraint
	Update      *Update
	Tasks       []*Task
}

// A Task is one process.
type Task struct {
	Name      string
	Args      []string
	Env       map[string]string
	Resources *Resources
	Timeout   *time.Duration
}

// Resources are what a task needs.
type Resources struct {
	CPU, Memory int
	Ports       []uint16
}

// Sample returns a job called web, with two groups of two tasks.
func Sample() Job {
	constraints := func() []*Constraint { return []*Constraint{{"os", "=", "linux"}, {"arch", "!=", "arm"}} }
	job := Job{
		Meta:        Meta{Name: "web", Labels: map[string]string{"team": "shop"}, Owner: "ann"},
		Datacenters: []string{"east", "west"}, Constraints: constraints(), Update: &Update{2, new(1)}, Payload: []byte("payload"),
	}
	for range 2 {
		group := &Group{Name: "group", Count: new(3), Constraints: constraints(), Update: &Update{1, new(0)}}
		for range 2 {
			group.Tasks = append(group.Tasks, &Task{
				Name: "task", Args: []string{"-v"}, Env: map[string]string{"A": "1", "B": "2"},
				Resources: &Resources{500, 256, []uint16{80, 443}}, Timeout: new(time.Minute),
			})
		}
		job.Groups = append(job.Groups, group)
	}
	return job
}

// DeepCopy returns a job that shares only its strings with j.
func (j Job) DeepCopy() Job {
	j.Labels, j.Datacenters, j.Payload = maps.Clone(j.Labels), slices.Clone(j.Datacenters), slices.Clone(j.Payload)
	j.Constraints, j.Update, j.Groups = copyAll(j.Constraints, nil), copyOf(j.Update, detachUpdate), copyAll(j.Groups, detachGroup)
	return j
}

func detachUpdate(u *Update) { u.Canary = copyOf(u.Canary, nil) }

func detachGroup(g *Group) {
	g.Count, g.Update = copyOf(g.Count, nil), copyOf(g.Update, detachUpdate)
	g.Constraints, g.Tasks = copyAll(g.Constraints, nil), copyAll(g.Tasks, detachTask)
}

func detachTask(t *Task) {
	t.Args, t.Env, t.Timeout = slices.Clone(t.Args), maps.Clone(t.Env), copyOf(t.Timeout, nil)
	t.Resources = copyOf(t.Resources, func(r *Resources) { r.Ports = slices.Clone(r.Ports) })
}

// copyOf copies *p, and lets detach, if there is one, replace what the copy shares with it.
func copyOf[T any](p *T, detach func(*T)) *T {
	if p == nil {
		return nil
	}
	p = new(*p)
	if detach != nil {
		detach(p)
	}
	return p
}

func copyAll[T any](all []*T, detach func(*T)) []*T {
	all = slices.Clone(all)
	for i, p := range all {
		all[i] = copyOf(p, detach)
	}
	return all
}
