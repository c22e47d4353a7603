package s3

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/worktable/worktable/persist/s3/internal/bucket"
	"github.com/worktable/worktable/persist/s3/internal/layout"
	"github.com/worktable/worktable/wal/errs"
)

// A Point is a state of the store that the bucket can restore.
type Point struct {
	Time  time.Time // when its upload was complete, by the writer's clock
	Event uint64    // the number of its last commit
}

// Points lists the states that RestoreAt can give, oldest first. The last is the one that Restore gives.
// The error matches fs.ErrNotExist if the bucket holds no copy under the prefix.
func Points(ctx context.Context, config Config) ([]Point, error) {
	b, err := config.connect()
	if err != nil {
		return nil, err
	}
	defer b.Close()
	m, err := readCopy(ctx, b)
	if err != nil {
		return nil, err
	}
	var points []Point
	for _, p := range m.Points {
		points = append(points, Point{p.Time, p.Event})
	}
	return append(points, Point{m.Copied, m.Event}), nil
}

// copyAt returns the manifest of the last copy that was complete at t.
func copyAt(ctx context.Context, b *bucket.Bucket, latest *layout.Manifest, t time.Time) (*layout.Manifest, error) {
	if !latest.Copied.After(t) {
		return latest, nil
	}
	oldest := latest.Copied
	for _, p := range slices.Backward(latest.Points) {
		if !p.Time.After(t) {
			return readPoint(ctx, b, p)
		}
		oldest = p.Time
	}
	return nil, fmt.Errorf("%s: %w: its oldest state is from %s, which is after %s",
		b, errs.ErrCompacted, oldest.Format(time.RFC3339Nano), t.Format(time.RFC3339Nano))
}

func readPoint(ctx context.Context, b *bucket.Bucket, p layout.Point) (*layout.Manifest, error) {
	data, err := fetchPart(ctx, b, "the state at "+p.Time.Format(time.RFC3339Nano), p.Object)
	if err != nil {
		return nil, err
	}
	return layout.Decode(b.String()+p.Object.Name(), data)
}

// keepPoint returns m's points and, if there is to be a history, one for m itself, whose object it uploads.
func (w *writer) keepPoint(ctx context.Context, m layout.Manifest) ([]layout.Point, error) {
	points := m.Points
	if w.config.History < 0 || !m.HasCopy() || w.lacksPartsOf(&m) {
		return points, nil
	}
	m.Points = nil
	data, err := m.Encode()
	if err != nil {
		return nil, err
	}
	object, err := w.put(ctx, m.Serial+1, data)
	return append(slices.Clip(points), layout.Point{Time: m.Copied, Event: m.Event, Object: object}), err
}

// isLost reports whether reading a point failed because of what is in the bucket, and so always will.
func isLost(err error) bool {
	return errors.As(err, new(*missingPart)) || errors.Is(err, errs.ErrCorrupt)
}
