// Package foreign tests tables of popular libraries' types, declared by tags and rules alone.
package foreign

import (
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	gogotypes "github.com/gogo/protobuf/types"
	"github.com/google/go-github/v93/github"
	"github.com/jackc/pgx/v5/pgtype"
	"google.golang.org/protobuf/types/known/apipb"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

//go:generate go tool worktablegen

// Instance is EC2's.
type Instance struct {
	types.Instance
	_ struct{} `wt:"pk=InstanceId,persist;index=State.Name;index=Tags.Key+Tags.Value,name=Tag,keepnil"`
}

// Issue is GitHub's.
type Issue struct {
	github.Issue
	_ struct{} `wt:"pk=ID,persist;index=User.Login;index=Labels.Name;index=CreatedAt"`
}

// Booking has pgx's nullable types, as sqlc generates them.
type Booking struct {
	Day      pgtype.Date `wt:"pk=ID+Day,persist"`
	ID       pgtype.UUID
	Starts   pgtype.Timestamp   `wt:"index"`
	Expires  pgtype.Timestamptz `wt:"index,expire"`
	Note     pgtype.Text        `wt:"unique"`
	Price    pgtype.Numeric
	Duration pgtype.Interval
}

// Object is any object of Kubernetes.
type Object struct {
	Key string `wt:"pk,persist"`
	unstructured.Unstructured
}

// Setting has gogo/protobuf messages, of which Value has a oneof.
type Setting struct {
	Name  string `wt:"pk,persist"`
	Value *gogotypes.Value
	At    *gogotypes.Timestamp
}

// Service has its keys in an embedded protobuf message.
type Service struct {
	*apipb.Api `wt:"pk=Name,persist;index=Methods.Name;index=SourceContext.FileName,name=File"`
}
