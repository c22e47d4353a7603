package bare

import (
	"io"
	"math"
	"strings"
	"testing"
)

func TestZipfianFavoursLowRanks(t *testing.T) {
	const draws = 200_000
	maker, counts := NewMaker(1000), map[int]float64{}
	for range draws {
		counts[maker.rank()]++
	}
	if got, want := counts[0]/counts[9], math.Pow(10, zipfConstant); math.Abs(got/want-1) > 0.1 {
		t.Errorf("the first rank is %.2f times as frequent as the tenth, want %.2f", got, want)
	}
}

var tiny = Options{Rows: []int{300}, Ops: 400, Rounds: 2, Trials: 1}

func TestReportHasEveryRow(t *testing.T) {
	var out strings.Builder
	if err := Run(&out, tiny); err != nil {
		t.Fatal(err)
	}
	for _, w := range works {
		if !strings.Contains(out.String(), "| "+w.title) {
			t.Errorf("no row for %s in:\n%s", w.name, &out)
		}
	}
	if strings.Contains(out.String(), "NaN") || strings.Contains(out.String(), "(- ") {
		t.Errorf("a figure is missing:\n%s", &out)
	}
}

type losesRefs struct{ *Maps }

func (l losesRefs) GetEachByRef(refs []string) uint64 { return l.Maps.GetEachByRef(refs[1:]) }

func TestWrongAnswerIsCaught(t *testing.T) {
	o := tiny
	o.Work = []string{"string"}
	err := Run(io.Discard, o, Engine{Name: "faulty", NewTable: func() (Table, error) { return losesRefs{NewMaps()}, nil }})
	if err == nil || !strings.Contains(err.Error(), "faulty") {
		t.Errorf("error = %v", err)
	}
}

func TestUnknownWorkIsNamed(t *testing.T) {
	o := tiny
	o.Work = []string{"scna"}
	if err := Run(io.Discard, o); err == nil || !strings.Contains(err.Error(), "scna") {
		t.Errorf("error = %v", err)
	}
}
