package alike

import (
	"container/list"
	"math"
	"math/big"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"
)

type cached struct {
	N     int
	cache string `wt:"-"`
}

type ring struct {
	n    int
	next *ring
}

func ringOf(n int) *ring {
	r := &ring{n: n}
	r.next = r
	return r
}

// listOf has so many paths through its pointers that only a walk which remembers them ends.
func listOf(n int) *list.List {
	l := list.New()
	for i := range n {
		l.PushBack(i)
	}
	return l
}

// folded has an Equal that only its pointer has.
type folded struct{ text string }

func (f *folded) Equal(g *folded) bool { return strings.EqualFold(f.text, g.text) }

func check[T any](written, read T) error { return Check(&written, &read) }

func TestValuesThatAreAlike(t *testing.T) {
	now := time.Now()
	for name, err := range map[string]error{
		"nil and empty": check(map[string][]int{"a": nil}, map[string][]int{"a": {}}),
		"NaN":           check(math.NaN(), math.NaN()),
		"functions":     check(strings.ToUpper, strings.ToUpper),
		"unstored":      check(cached{1, "x"}, cached{1, ""}),
		"cycles":        check(ringOf(1), ringOf(1)),
		"linked list":   check(listOf(3), listOf(3)),
		"Equal":         check(map[int]time.Time{1: now}, map[int]time.Time{1: now.UTC()}),
		"inner Equal":   check(struct{ f folded }{folded{"a"}}, struct{ f folded }{folded{"A"}}),
		"Cmp":           check(new(big.Rat), big.NewRat(0, 1)),
		"nil zone":      check((*time.Location)(nil), time.UTC),
		"URL":           check(url.URL{Host: "h", Path: "a"}, url.URL{Host: "h", Path: "/a"}),
		"zone":          check(time.UTC, time.FixedZone("UTC", 0)),
		"regexp":        check(regexp.MustCompile(`^a+(b|c)$`), regexp.MustCompile(`^a+(b|c)$`)),
	} {
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestDifferencesAreLocated(t *testing.T) {
	for where, err := range map[string]error{
		"value.N ":               check(cached{N: 1}, cached{N: 2}),
		"value.n ":               check(ringOf(1), ringOf(2)),
		"value[1] ":              check([]float32{1, 2}, []float32{1, 3}),
		"value[0] ":              check([][]int{{1}}, [][]int{{1, 2}}),
		`value["a"] `:            check(map[string]int{"a": 0}, map[string]int{"b": 0}),
		"value.text ":            check(folded{"a"}, folded{"b"}),
		"value.abs[0] ":          check(big.NewInt(1), big.NewInt(2)),
		"the value.Host would":   check(url.URL{Scheme: "file", Path: "data/x"}, url.URL{Scheme: "file", Host: "data", Path: "/x"}),
		"value.Host ":            check(url.URL{Host: "a"}, url.URL{Host: "b"}),
		"value would":            check(new(1), nil),
		"int8 and would":         check[any](int8(1), 1),
		"value[0][0] would read": check([1][1]func(){{func() {}}}, [1][1]func(){}),
	} {
		if err == nil || !strings.Contains(err.Error(), where) {
			t.Errorf("got %v, want %q", err, where)
		}
	}
}
