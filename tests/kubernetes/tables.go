// Package kubernetes tests tables of other libraries' types. It is a module of its own, so that
// WorkTable does not depend on them.
package kubernetes

import (
	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
)

//go:generate go tool worktablegen

// Pod is a table.
type Pod struct {
	corev1.Pod
	_ struct{} `wt:"pk=Namespace+Name,persist;index=Spec.NodeName,omitzero;index=Labels"`
	_ struct{} `wt:"index=Spec.Containers.Image,name=Image"`
}

// Brief is a projection.
type Brief struct {
	_    struct{} `wt:"of=Pod"`
	Name string
	Node string `wt:"from=Spec.NodeName"`
	User *int64 `wt:"from=Spec.SecurityContext.RunAsUser"`
}

// Node is a table.
type Node struct {
	corev1.Node `wt:"pk=Name,persist"`
}

// Service is a table.
type Service struct {
	corev1.Service `wt:"pk=Namespace+Name,persist"`
}

// StatefulSet is a table.
type StatefulSet struct {
	appsv1.StatefulSet `wt:"pk=Namespace+Name,persist"`
}

// CronJob is a table.
type CronJob struct {
	batchv1.CronJob `wt:"pk=Namespace+Name,persist"`
}

// Call has protobuf messages and a nullable UUID.
type Call struct {
	ID     int           `wt:"pk,persist"`
	Parent uuid.NullUUID `wt:"unique"`
	At     *timestamppb.Timestamp
	Args   map[string]*structpb.Value
	Reply  proto.Message `wt:"codec=anyMessage"`
}

// anyMessage stores a message with the name of its type.
type anyMessage struct{}

func (anyMessage) Append(dst []byte, m proto.Message) ([]byte, error) {
	boxed, err := anypb.New(m)
	if err != nil {
		return nil, err
	}
	return proto.MarshalOptions{}.MarshalAppend(dst, boxed)
}

func (anyMessage) Decode(src []byte) (proto.Message, error) {
	var boxed anypb.Any
	if err := proto.Unmarshal(src, &boxed); err != nil {
		return nil, err
	}
	return boxed.UnmarshalNew()
}
