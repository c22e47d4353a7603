// Package porting holds the compiled examples of docs/porting.md.
package porting

import (
	"net/netip"
	"strings"
)

//go:generate go tool worktablegen

// Job has the indexes that a go-memdb schema would.
type Job struct {
	Namespace string            `wt:"pk=Namespace+ID"`
	ID        string            `wt:"index,fold"`
	Token     string            `wt:"unique,omitzero"`
	Regions   []string          `wt:"index"`
	Meta      map[string]string `wt:"index"`
	Periodic  *Schedule         `wt:"index=IsPeriodic()"`
}

// Schedule says when a Job runs.
type Schedule struct{ Cron string }

// IsPeriodic takes the place of a FieldSetIndex or a ConditionalIndex.
func (j *Job) IsPeriodic() bool { return j.Periodic != nil }

// Route has the indexes that a statedb table would.
type Route struct {
	Prefix  netip.Prefix `wt:"pk"`
	Gateway netip.Addr   `wt:"index"`
	Rev     uint64       `wt:"revision"`
}

// Pod has the indexes that an informer's cache would. It embeds a type that has no tags.
type Pod struct {
	APIPod
	_ struct{} `wt:"pk=Namespace+Name;index=Spec.NodeName,omitzero;index=Labels;index=Registries()"`
}

// Registries takes the place of an IndexFunc.
func (p *Pod) Registries() (hosts []string) {
	for _, c := range p.Spec.Containers {
		host, _, _ := strings.Cut(c.Image, "/")
		hosts = append(hosts, host)
	}
	return hosts
}

// APIPod stands for corev1.Pod, so that this module need not depend on Kubernetes.
type APIPod struct {
	Namespace, Name string
	Labels          map[string]string
	Spec            PodSpec
}

// PodSpec is part of an APIPod.
type PodSpec struct {
	NodeName   string
	Containers []Container
}

// Container is part of a PodSpec.
type Container struct{ Image string }
