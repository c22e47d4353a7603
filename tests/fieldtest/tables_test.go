package fieldtest

import (
	"encoding/binary"
	"errors"
	"math"
	"time"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/fieldtest/vendored"
	"github.com/worktable/worktable/tests/jobs"
)

//go:generate go tool worktablegen -type Nested,Flat,Invoice,Event,Job -output worktable_gen_test.go
//go:generate go tool worktablegen -db Later -type LaterEvent -output later_gen_test.go

// Event has the fields whose bytes other code makes.
type Event struct {
	ID      int            `wt:"pk,persist"`
	Attrs   map[string]any `wt:"codec=json"`
	Wave    complex128     `wt:"codec=v"`
	Steps   []int          `wt:"codec=stepsCodec"`
	Amounts map[string]vendored.Amount
	Price   vendored.Price
	Config  vendored.Config
}

// LaterEvent is the next version of Event.
type LaterEvent struct {
	ID    int            `wt:"pk,persist,table=Event,version=2"`
	Attrs map[string]any `wt:"codec=json"`
	Steps []int
	Added complex128 `wt:"codec=v"`
}

// v has the name of a variable in generated code.
var v wt.Codec[complex128] = realCodec{}

// realCodec drops the imaginary part.
type realCodec struct{}

func (realCodec) Append(dst []byte, c complex128) ([]byte, error) {
	return binary.BigEndian.AppendUint64(dst, math.Float64bits(real(c))), nil
}

func (realCodec) Decode(src []byte) (complex128, error) {
	return complex(math.Float64frombits(binary.BigEndian.Uint64(src)), 0), nil
}

var errStep = errors.New("a step is a byte")

type stepsCodec struct{}

func (*stepsCodec) Append(dst []byte, steps []int) ([]byte, error) {
	for _, step := range steps {
		if step != int(byte(step)) {
			return nil, errStep
		}
		dst = append(dst, byte(step))
	}
	return dst, nil
}

func (*stepsCodec) Decode(src []byte) ([]int, error) {
	steps := make([]int, len(src))
	for i, step := range src {
		steps[i] = int(step)
	}
	return steps, checkSteps(steps)
}

type Job jobs.Job

type Brief struct {
	_        struct{} `wt:"of=Job"`
	Name     string
	Parallel int    `wt:"from=Update.Parallel"`
	Note     string `wt:"-"`
}

type Detail struct {
	_       struct{} `wt:"of=Job"`
	Payload []byte
	Groups  []*jobs.Group
	Canary  *int              `wt:"from=Update.Canary"`
	Tags    map[string]string `wt:"from=Meta.Labels"`
}

// Sample reaches into sparse structs.
type Sample struct {
	_     struct{}  `wt:"of=Nested"`
	Name  string    `wt:"from=Wide.Name"`
	At    time.Time `wt:"from=Wide.At"`
	Older time.Time `wt:"from=Wide.Unknown.At"`
	Y     int16     `wt:"from=Wide.Point.Y"`
	E     []bool    `wt:"from=Wide.Inner.E"`
}
