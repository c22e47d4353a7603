package fieldtest

import (
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/runtime/impl"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func wantEqual(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf(" got %+v\nwant %+v", got, want)
	}
}

// wantError accepts any error if kind is nil.
func wantError(t *testing.T, err, kind error, phrase string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want %v with %q", err, kind, phrase)
	}
}

func planOf(t *testing.T, def *impl.Def) *keyplan.Plan {
	t.Helper()
	return planFrom(t, def.Schema)
}

func planFrom(t *testing.T, description string) *keyplan.Plan {
	t.Helper()
	table, err := keyplan.Parse([]byte(description))
	must(t, err)
	plan, err := keyplan.Compile(table)
	must(t, err)
	return plan
}

func encode[R any](t *testing.T, def *impl.Def, row R) string {
	t.Helper()
	var e impl.Encoder
	def.Encode(&e, &row)
	must(t, e.Err())
	return string(e.Bytes())
}

// random returns the value for a seed. About half of its parts are zero.
func random[T any](seed int) (value T) {
	fill(rand.New(rand.NewPCG(uint64(seed), 0)), reflect.ValueOf(&value).Elem(), 0)
	return value
}

func fill(r *rand.Rand, v reflect.Value, depth int) {
	if depth > 7 || depth > 0 && r.IntN(5) < 2 {
		return
	}
	switch p := v.Addr().Interface().(type) {
	case *time.Time:
		*p = time.Unix(r.Int64N(2)*1e9, r.Int64N(2)).UTC()
	case *netip.Addr:
		*p = netip.AddrFrom4([4]byte{byte(r.IntN(2))})
	case *big.Int:
		p.SetInt64(1 + r.Int64N(99))
	case *float64:
		*p = []float64{math.Copysign(0, -1), 1.5}[r.IntN(2)]
	case *string:
		*p = strings.Repeat("x", []int{1, 2, 120 + r.IntN(10), 17000}[r.IntN(31)/10])
	case *bool:
		*p = true
	default:
		fillKind(r, v, depth+1)
	}
}

func fillKind(r *rand.Rand, v reflect.Value, depth int) {
	switch v.Kind() {
	case reflect.Struct:
		for _, field := range v.Fields() {
			fill(r, field, depth)
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(r, v.Elem(), depth)
	case reflect.Slice, reflect.Array:
		if n := r.IntN(5); v.Kind() == reflect.Slice {
			v.Set(reflect.MakeSlice(v.Type(), n, n))
		}
		for i := range min(v.Len(), 5) {
			fill(r, v.Index(i), depth)
		}
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for range r.IntN(4) {
			key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			fill(r, key, depth)
			fill(r, value, depth)
			v.SetMapIndex(key, value)
		}
	default:
		v.Set(reflect.ValueOf(r.IntN(100)).Convert(v.Type()))
	}
}

// wantAlike compares the encoded rows, which tells -0 from 0, and not the two forms of a zero big.Int.
func wantAlike(t *testing.T, got, want Nested) {
	t.Helper()
	if encode(t, &dbNestedDef, got) != encode(t, &dbNestedDef, want) {
		t.Fatalf(" got %+v\nwant %+v", got, want)
	}
}

// frozenDir has what the release of format 1 made of the types in forms_test.go. It is never made again.
const frozenDir = "testdata/format1"

func frozen(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(frozenDir, name))
	must(t, err)
	return string(data)
}

func frozenCopy(t *testing.T, name string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(filepath.Join(frozenDir, name))))
	return dir
}
