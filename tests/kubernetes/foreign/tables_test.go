package foreign

import (
	"encoding/json"
	"errors"
	"math/big"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	gogotypes "github.com/gogo/protobuf/types"
	"github.com/jackc/pgx/v5/pgtype"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/apipb"
	"google.golang.org/protobuf/types/known/sourcecontextpb"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/impl"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func wantRows[R any](t *testing.T, q wt.Query[R], want ...R) {
	t.Helper()
	if got := q.Collect(); len(got) != len(want) || len(got) > 0 && !reflect.DeepEqual(got, want) {
		t.Errorf(" got %+v\nwant %+v", got, want)
	}
}

// acrossReopens writes, and then checks the rows as written, as read from the log, and as read from a checkpoint.
func acrossReopens(t *testing.T, write func(db *DB) error, check func(db *DB)) {
	t.Helper()
	dir := t.TempDir()
	for round := range 3 {
		db, err := OpenDB(dir)
		must(t, err)
		if round == 0 {
			must(t, write(db))
		}
		check(db)
		if round == 1 {
			must(t, db.Checkpoint(t.Context()))
		}
		must(t, errors.Join(db.Verify(t.Context()), db.Close()))
	}
}

// filled returns a value in which every exported field is set, down to where a type would repeat.
func filled[T any]() (value T) {
	f := filler{enclosing: map[reflect.Type]bool{}}
	f.fill(reflect.ValueOf(&value).Elem())
	return value
}

type filler struct {
	count     int
	enclosing map[reflect.Type]bool
}

func (f *filler) fill(v reflect.Value) {
	if !v.CanSet() || f.enclosing[v.Type()] {
		return
	}
	f.count++
	f.enclosing[v.Type()] = true
	defer delete(f.enclosing, v.Type())
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(int64(f.count), 5).UTC()))
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			f.fill(field)
		}
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		f.fill(v.Elem())
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		f.fill(v.Index(0))
	case kind == reflect.Map:
		key, element := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		f.fill(key)
		f.fill(element)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, element)
	case kind == reflect.Interface:
		v.Set(reflect.ValueOf([]any{f.count, "text"}))
	case kind == reflect.String:
		v.SetString("text " + strconv.Itoa(f.count))
	case kind == reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(1 + f.count%100).Convert(v.Type()))
	}
}

func TestEC2InstanceComesBackEqual(t *testing.T) {
	full, bare := filled[Instance](), Instance{Instance: types.Instance{InstanceId: new("i-0")}}
	acrossReopens(t, func(db *DB) error { return errorOf(db.Instance.InsertMany([]Instance{full, bare})) }, func(db *DB) {
		wantRows(t, db.Instance.All(), bare, full)
		wantRows(t, db.Instance.ByStateName().Eq(full.State.Name).Limit(2), full)
		wantRows(t, db.Instance.ByTag().Eq(full.Tags[0].Key).Eq(full.Tags[0].Value), full)
	})
}

func TestGitHubIssueComesBackEqual(t *testing.T) {
	issue := filled[Issue]()
	acrossReopens(t, func(db *DB) error { return errorOf(db.Issue.Insert(issue)) }, func(db *DB) {
		wantRows(t, db.Issue.ByID().Eq(issue.GetID()), issue)
		wantRows(t, db.Issue.ByLabelsName().Eq(issue.Labels[0].GetName()), issue)
		wantRows(t, db.Issue.ByCreatedAt().Eq(*issue.CreatedAt), issue)
	})
}

func TestNullableTypesOfPgxComeBackEqual(t *testing.T) {
	day := pgtype.Date{Time: time.Date(2026, 5, 1, 0, 0, 0, 0, time.UTC), Valid: true}
	full := Booking{
		Day: day, ID: pgtype.UUID{Bytes: [16]byte{1}, Valid: true}, Starts: pgtype.Timestamp{Time: day.Time, Valid: true},
		Expires: pgtype.Timestamptz{InfinityModifier: pgtype.Infinity, Valid: true}, Note: pgtype.Text{String: "a", Valid: true},
		Price: pgtype.Numeric{Int: big.NewInt(1250), Exp: -2, Valid: true}, Duration: pgtype.Interval{Days: 2, Valid: true},
	}
	bare := Booking{ID: pgtype.UUID{Valid: true}}
	acrossReopens(t, func(db *DB) error { return errorOf(db.Booking.InsertMany([]Booking{full, bare})) }, func(db *DB) {
		wantRows(t, db.Booking.All(), bare, full)
		wantRows(t, db.Booking.ByStarts().Le(day.Time), full)
		wantRows(t, db.Booking.ByExpires().Gt(time.Now()), full)
		if got, _ := db.Booking.Get(BookingKey{ID: full.ID.Bytes, Day: day}); !reflect.DeepEqual(got, full) {
			t.Errorf("got %+v", got)
		}
	})
	if _, err := NewDB().Booking.Insert(Booking{}); !errors.Is(err, wt.ErrInvalidKey) {
		t.Errorf("a null key gave %v", err)
	}
}

func TestUnstructuredPodCostsNoMoreAllocationsThanItsDeepCopy(t *testing.T) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "k8s.io/api").Output()
	must(t, err)
	everyField, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "testdata", "HEAD", "core.v1.Pod.json"))
	must(t, err)
	for name, text := range map[string]string{
		"every field": string(everyField),
		"least":       `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"web"},"spec":{"containers":[{"name":"web","image":"nginx"}]}}`,
	} {
		pod := Object{Key: name}
		must(t, json.Unmarshal([]byte(text), &pod.Unstructured))
		acrossReopens(t, func(db *DB) error { return errorOf(db.Object.Insert(pod)) }, func(db *DB) { wantRows(t, db.Object.All(), pod) })
		db := NewDB()
		must(t, errorOf(db.Object.Insert(pod)))
		var got Object
		reading := testing.AllocsPerRun(20, func() { got, _ = db.Object.Get(name) })
		copying := testing.AllocsPerRun(20, func() { got.Unstructured = *pod.DeepCopy() })
		if t.Logf("%s: a read takes %v allocations, and DeepCopy %v", name, reading, copying); reading > copying {
			t.Fail()
		}
	}
}

func TestGogoMessageWithAOneofHasOneWireForm(t *testing.T) {
	fields := map[string]*gogotypes.Value{}
	for i := range 20 {
		fields[strconv.Itoa(i)] = &gogotypes.Value{Kind: &gogotypes.Value_NumberValue{NumberValue: float64(i)}}
	}
	object := func(fields map[string]*gogotypes.Value) *gogotypes.Value {
		return &gogotypes.Value{Kind: &gogotypes.Value_StructValue{StructValue: &gogotypes.Struct{Fields: fields}}}
	}
	setting := Setting{Name: "a", Value: object(map[string]*gogotypes.Value{"x": object(fields), "y": object(fields)}), At: &gogotypes.Timestamp{Seconds: 5}}
	acrossReopens(t, func(db *DB) error { return errorOf(db.Setting.Insert(setting)) }, func(db *DB) { wantRows(t, db.Setting.All(), setting) })
	var first, second impl.Encoder
	dbSettingDef.Encode(&first, &setting)
	dbSettingDef.Encode(&second, &setting)
	if string(first.Bytes()) != string(second.Bytes()) {
		t.Error("a message's bytes vary")
	}
}

func TestKeysReachIntoAProtobufMessage(t *testing.T) {
	api := &apipb.Api{Name: "shop", Methods: []*apipb.Method{{Name: "Buy"}, {Name: "Sell"}}, SourceContext: &sourcecontextpb.SourceContext{FileName: "shop.proto"}}
	acrossReopens(t, func(db *DB) error { return errorOf(db.Service.InsertMany([]Service{{api}, {&apipb.Api{}}})) }, func(db *DB) {
		for _, q := range []wt.Query[Service]{db.Service.ByName().Eq("shop").Limit(2), db.Service.ByMethodsName().Eq("Sell"), db.Service.ByFile().Limit(2)} {
			if got := q.Collect(); len(got) != 1 || !proto.Equal(got[0].Api, api) {
				t.Errorf("got %v", got)
			}
		}
	})
}
