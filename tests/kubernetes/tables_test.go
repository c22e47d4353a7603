package kubernetes

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/impl"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture reads one of Kubernetes' own test objects, in which every field is set.
func fixture[R any](t *testing.T, name string) (row R) {
	t.Helper()
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "k8s.io/api").Output()
	must(t, err)
	f, err := os.Open(filepath.Join(strings.TrimSpace(string(dir)), "testdata", "HEAD", name+".json"))
	must(t, err)
	decoder := json.NewDecoder(f)
	decoder.DisallowUnknownFields()
	must(t, decoder.Decode(&row))
	must(t, f.Close())
	return row
}

type table[R, K any] interface {
	Upsert(R) (K, error)
	All() wt.Query[R]
}

// checkKept writes a zero row and the fixture to an empty table, and checks that the table holds them.
func checkKept[R, K any](t *testing.T, tab table[R, K], name string) {
	t.Helper()
	want := []R{*new(R), fixture[R](t, name)}
	if tab.All().Count() == 0 {
		for _, row := range want {
			_, err := tab.Upsert(row)
			must(t, err)
		}
	}
	if got := tab.All().Collect(); !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", name, got, want)
	}
}

func TestFixturesComeBackEqual(t *testing.T) {
	dir := t.TempDir()
	for round := range 3 { // as written, from the log, and from a checkpoint
		db, err := OpenDB(dir)
		must(t, err)
		if round > 0 && db.Pod.Len()+db.Node.Len()+db.Service.Len()+db.StatefulSet.Len()+db.CronJob.Len() != 10 {
			t.Fatal("rows are missing")
		}
		checkKept(t, db.Pod, "core.v1.Pod")
		checkKept(t, db.Node, "core.v1.Node")
		checkKept(t, db.Service, "core.v1.Service")
		checkKept(t, db.StatefulSet, "apps.v1.StatefulSet")
		checkKept(t, db.CronJob, "batch.v1.CronJob")
		if round == 1 {
			must(t, db.Checkpoint(t.Context()))
		}
		must(t, db.Verify(t.Context()))
		must(t, db.Close())
	}
}

func TestIndexesAndProjectionReachIntoAPod(t *testing.T) {
	db, pod := NewDB(), fixture[Pod](t, "core.v1.Pod")
	_, err := db.Pod.InsertMany([]Pod{{}, pod})
	must(t, err)
	want := []Brief{{Name: pod.Name, Node: pod.Spec.NodeName, User: pod.Spec.SecurityContext.RunAsUser}}
	for _, q := range []wt.Query[Pod]{
		db.Pod.BySpecNodeName(), db.Pod.ByLabels().Eq("labelsKey").Eq("labelsValue"), db.Pod.ByImage().Eq(pod.Spec.Containers[0].Image),
	} {
		if got := slices.Collect(wt.Select[Brief](q)); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	if got, ok := db.Pod.GetBrief(PodKey{}); !ok || got != (Brief{}) {
		t.Errorf("the zero Pod gave %+v, %v", got, ok)
	}
}

func TestQuantitiesKeepTheirValue(t *testing.T) {
	db, pod := NewDB(), Pod{}
	sum := resource.MustParse("1Gi")
	sum.Add(resource.MustParse("100m"))
	pod.Spec.Overhead = corev1.ResourceList{
		"zero": {}, "sum": sum, "made": *resource.NewQuantity(1000, resource.BinarySI), "long": resource.MustParse("0.5"), "huge": resource.MustParse("12e30"),
	}
	_, err := db.Pod.Insert(pod)
	must(t, err)
	if got, _ := db.Pod.Get(PodKey{}); !equality.Semantic.DeepEqual(got.Pod, pod.Pod) {
		t.Errorf("got %v", got.Spec.Overhead)
	}
	// Its text is rounded up to whole nanos.
	pod.Spec.Overhead["fine"] = *resource.NewScaledQuantity(15, -10)
	if err := db.Pod.Update(pod); err == nil || !strings.Contains(err.Error(), "Spec.Overhead") {
		t.Errorf("got %v", err)
	}
}

func TestMessagesAndNullUUIDs(t *testing.T) {
	fields := map[string]any{}
	for i := range 20 {
		fields[strconv.Itoa(i)] = []any{i, "x"}
	}
	value, err := structpb.NewValue(fields)
	must(t, err)
	calls := []Call{
		{}, {ID: 1, At: &timestamppb.Timestamp{}, Reply: value},
		{ID: 2, Parent: uuid.NullUUID{UUID: uuid.New(), Valid: true}, At: timestamppb.Now(), Args: map[string]*structpb.Value{"a": value, "nil": nil}},
	}
	dir := t.TempDir()
	for round := range 2 {
		db, err := OpenDB(dir)
		must(t, err)
		if round == 0 {
			_, err = db.Call.InsertMany(calls)
			must(t, err)
		}
		if !slices.EqualFunc(db.Call.All().Collect(), calls, func(a, b Call) bool {
			return a.Parent == b.Parent && proto.Equal(a.At, b.At) && proto.Equal(a.Reply, b.Reply) && len(a.Args) == len(b.Args) &&
				proto.Equal(a.Args["a"], b.Args["a"]) && a.Args["nil"] == nil
		}) {
			t.Errorf("got %v", db.Call.All().Collect())
		}
		_, err = db.Call.Insert(Call{ID: 3, Args: map[string]*structpb.Value{"bad": structpb.NewStringValue("\xff")}})
		if err == nil || !strings.Contains(err.Error(), "field Args") {
			t.Errorf("a string that protobuf refuses gave %v", err)
		}
		must(t, db.Close())
	}
	var first, second impl.Encoder
	dbCallDef.Encode(&first, &calls[2])
	dbCallDef.Encode(&second, &calls[2])
	if !slices.Equal(first.Bytes(), second.Bytes()) {
		t.Error("a message's bytes vary")
	}
}
