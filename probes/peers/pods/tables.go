package main

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/worktable/worktable/tests/jobs"
)

//go:generate go tool worktablegen

// Pod's primary key also serves as its index by namespace.
type Pod struct {
	corev1.Pod
	_ struct{} `wt:"pk=Namespace+Name;index=Spec.NodeName,omitzero;index=Labels"`
	_ struct{} `wt:"index=Spec.Containers.Image,name=Image"`
}

// Brief is two fields of a Pod.
type Brief struct {
	_    struct{} `wt:"of=Pod"`
	Name string
	Node string `wt:"from=Spec.NodeName"`
}

// Job has nested pointers, slices and maps.
type Job jobs.Job
