package trial

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
)

func TestRunRotatesTurns(t *testing.T) {
	var order string
	contender := func(name string) Contender {
		return Contender{name, func() (Metrics, error) {
			order += name
			return Metrics{"turn": float64(len(order))}, nil
		}}
	}
	results, err := Run(3, contender("a"), contender("b"), contender("c"))
	if err != nil || order != "abcbcacab" {
		t.Fatalf("order %q, error %v", order, err)
	}
	if got := results["a"]["turn"]; !slices.Equal(got, Sample{1, 6, 8}) {
		t.Errorf("a's turns = %v", got)
	}
}

func TestRunNamesTheFailingContender(t *testing.T) {
	cause := errors.New("disk full")
	_, err := Run(1, Contender{"slow", func() (Metrics, error) { return nil, cause }})
	if !errors.Is(err, cause) || !strings.Contains(err.Error(), "slow") {
		t.Errorf("error = %v", err)
	}
}

func TestFigures(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Sample{1100, 900, 1000}.Format(Nanos), "1.00 µs ±10%"},
		{Sample{1, 4, 2, 3}.Format(Number), "2.50 ±60%"},
		{Sample{0, 0}.Format(Number), "0 ±0%"},
		{Sample{3 << 20}.Format(Bytes), "3.00 MiB"},
		{Sample{}.Format(Nanos), "-"},
		{Number(Sample{5, 1, 4, 2, 3}.Quantile(0.8)), "4.00"},
		{Number(Sample{5, 1, 4, 2, 3}.Quantile(0.81)), "5.00"},
		{Count(1234567), "1,234,567"},
		{Count(-123), "-123"},
		{AtLeast(Ratio(Sample{6}, Sample{2}), 3, Times), "3.00x (at least 3.00x): pass"},
		{AtLeast(2.9, 3, Times), "2.90x (at least 3.00x): MISS"},
		{AtMost(0.03, 0.02, Percent), "3.00% (at most 2.00%): MISS"},
		{AtMost(math.NaN(), 2, Times), "- (at most 2.00x): not measured"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestTableAlignsColumns(t *testing.T) {
	table := NewTable("op", "time")
	table.Add("get", "1.0 µs")
	table.Add("x")
	var out strings.Builder
	table.Print(&out)
	want := "| op  | time   |\n|-----|--------|\n| get | 1.0 µs |\n| x   |        |\n\n"
	if out.String() != want {
		t.Errorf("got\n%s", out.String())
	}
}

func TestSizes(t *testing.T) {
	var sizes Sizes
	if err := sizes.Set("500, 10K,1m"); err != nil || !slices.Equal(sizes, Sizes{500, 10_000, 1_000_000}) {
		t.Errorf("sizes %v, error %v", sizes, err)
	}
	for _, bad := range []string{"", "0", "-1", "1G", "1,,2", "99999999999"} {
		if sizes.Set(bad) == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}
