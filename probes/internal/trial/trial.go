// Package trial is what the probes share: interleaved trials, medians and spreads, ratios held
// against targets, and Markdown tables.
//
// A machine's speed drifts, so a probe reports ratios between contenders that took turns in one run.
package trial

import (
	"fmt"
	"math"
	"slices"
	"time"
)

// Metrics is what one contender measured in one trial, by name.
type Metrics map[string]float64

// A Contender is one side of a comparison. Run makes one trial.
type Contender struct {
	Name string
	Run  func() (Metrics, error)
}

// Results holds a sample for each contender and metric: results[contender][metric].
type Results map[string]map[string]Sample

// Add records one trial of a contender.
func (r Results) Add(contender string, metrics Metrics) {
	if r[contender] == nil {
		r[contender] = map[string]Sample{}
	}
	for name, value := range metrics {
		r[contender][name] = append(r[contender][name], value)
	}
}

// Run gives every contender one turn in each trial. The order rotates from trial to trial, so that
// none is always first. It stops at the first error.
func Run(trials int, contenders ...Contender) (Results, error) {
	if trials < 1 {
		return nil, fmt.Errorf("%d trials: at least one is needed", trials)
	}
	results := Results{}
	for trial := range trials {
		for turn := range contenders {
			contender := contenders[(trial+turn)%len(contenders)]
			metrics, err := contender.Run()
			if err != nil {
				return nil, fmt.Errorf("%s, trial %d: %w", contender.Name, trial+1, err)
			}
			results.Add(contender.Name, metrics)
		}
	}
	return results, nil
}

// PerOp times a call that performs ops operations, and returns the nanoseconds that each took.
func PerOp(ops int, run func()) float64 {
	start := time.Now()
	run()
	return float64(time.Since(start)) / float64(ops)
}

// A Sample is repeated measurements of one quantity. The statistics of an empty one are NaN, which
// prints as a dash and meets no target.
type Sample []float64

// Median returns the middle value, or the mean of the middle two.
func (s Sample) Median() float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// Quantile returns the least value that at least the fraction q of the sample does not exceed.
func (s Sample) Quantile(q float64) float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	rank := int(math.Ceil(q * float64(len(s))))
	return slices.Sorted(slices.Values(s))[min(max(rank, 1), len(s))-1]
}

// Spread returns half the distance from the least value to the greatest, as a fraction of the median.
func (s Sample) Spread() float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	width := slices.Max(s) - slices.Min(s)
	if width == 0 {
		return 0
	}
	return width / 2 / math.Abs(s.Median())
}

// Format gives the median in a unit, and the spread if there were several trials: "412 ns ±3%".
func (s Sample) Format(unit Unit) string {
	if len(s) < 2 {
		return unit(s.Median())
	}
	return fmt.Sprintf("%s ±%.0f%%", unit(s.Median()), 100*s.Spread())
}

// Ratio returns the median of a over the median of b.
func Ratio(a, b Sample) float64 { return a.Median() / b.Median() }
