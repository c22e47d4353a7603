package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/s3/internal/bucket"
	"github.com/worktable/worktable/persist/s3/internal/layout"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
)

// restoreRounds is the number of manifests that are tried, when clean-up overtakes the download.
const restoreRounds = 5

// Restore makes a store in dir from the copy in a bucket, which it only reads. It checks every
// checksum, row and index, and removes what it wrote if it fails. The copy's writer may be running.
//
// The error matches fs.ErrExist if dir holds a store, which is found out without the bucket, and
// fs.ErrNotExist if the bucket holds no copy under the prefix, which takes the right to list.
func Restore(ctx context.Context, config Config, dir string) error {
	return restore(ctx, config, dir, func(_ *bucket.Bucket, latest *layout.Manifest) (*layout.Manifest, error) { return latest, nil })
}

// RestoreAt is Restore for the last upload that was complete at t, of those that Points lists. The error
// matches ErrCompacted if there is none.
func RestoreAt(ctx context.Context, config Config, dir string, t time.Time) error {
	return restore(ctx, config, dir, func(b *bucket.Bucket, latest *layout.Manifest) (*layout.Manifest, error) {
		return copyAt(ctx, b, latest, t)
	})
}

func restore(ctx context.Context, config Config, dir string, choose func(*bucket.Bucket, *layout.Manifest) (*layout.Manifest, error)) error {
	b, err := config.connect()
	if err != nil {
		return err
	}
	defer b.Close()
	if _, err := os.Stat(filepath.Join(dir, format.ManifestName)); err == nil {
		return fmt.Errorf("cannot restore into %s, which holds a store: %w", dir, fs.ErrExist)
	}
	opts := persist.Options{Logger: config.Logger}
	if config.Progress != nil {
		opts.Progress = func(p persist.Progress) { config.Progress(p.Task, p.Done, p.Total) }
	}

	var lost *missingPart // what the last round missed
	for range restoreRounds {
		m, err := readCopy(ctx, b)
		if err == nil {
			m, err = choose(b, m)
		}
		if err == nil {
			err = install(ctx, b, m, dir, opts)
		}
		missing, ok := errors.AsType[*missingPart](err)
		switch {
		case !ok:
			return err
		case lost != nil && lost.name == missing.name: // a later manifest still names it
			return fmt.Errorf("%w: %w", errs.ErrCorrupt, err)
		}
		lost = missing
	}
	return fmt.Errorf("%s changes faster than it can be restored; raise its writer's Retain: %w", b, lost)
}

// readCopy returns the bucket's manifest if that has a copy.
func readCopy(ctx context.Context, b *bucket.Bucket) (*layout.Manifest, error) {
	m, _, err := readManifest(ctx, b)
	switch {
	case errors.Is(err, bucket.ErrMissing):
		// Any server's bare 404 reads as a missing object. A listing shows that this is a bucket.
		if _, err := b.List(ctx, layout.PartsFolder); err != nil {
			return nil, fmt.Errorf("cannot tell whether %s holds a copy; check the endpoint, the bucket and the right to list: %w", b, err)
		}
	case err != nil || m.HasCopy():
		return m, err
	}
	return nil, fmt.Errorf("%s holds no copy: %w", b, fs.ErrNotExist)
}

type missingPart struct{ location, name, file string }

func (e *missingPart) Error() string {
	return fmt.Sprintf("%s%s, a part of %s, is missing", e.location, e.name, e.file)
}

// A download is a part on its way. Its other fields are set before done is closed.
type download struct {
	done chan struct{}
	data []byte
	err  error
}

// install lays down one manifest's copy, downloading a few parts ahead of the disk.
func install(ctx context.Context, b *bucket.Bucket, m *layout.Manifest, dir string, opts persist.Options) error {
	// The log's parts are the first to be replaced, so they are the first to be fetched.
	rank := func(f layout.File) uint64 {
		if number, isLog := wal.ParseFileName(f.Name); isLog {
			return number
		}
		return 1 << 63
	}
	slices.SortStableFunc(m.Files, func(x, y layout.File) int { return cmp.Compare(rank(x), rank(y)) })

	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	queue := make(chan *download, transfers-1)
	running.Go(func() {
		defer close(queue)
		for _, f := range m.Files {
			for _, p := range f.Parts {
				d := &download{done: make(chan struct{})}
				select {
				case queue <- d:
				case <-ctx.Done():
					return
				}
				running.Go(func() {
					defer close(d.done)
					d.data, d.err = fetchPart(ctx, b, f.Name, p)
				})
			}
		}
	})

	// Install asks for the files in the image's order, which is the queue's.
	return persist.Install(ctx, dir, m.Image(), func(f persist.File, out io.Writer) error {
		for left := f.Size; left > 0; {
			d, ok := <-queue
			if !ok {
				return ctx.Err()
			}
			<-d.done
			if d.err != nil {
				return d.err
			}
			if _, err := out.Write(d.data); err != nil {
				return err
			}
			left -= int64(len(d.data))
		}
		return nil
	}, opts)
}

func fetchPart(ctx context.Context, b *bucket.Bucket, file string, p layout.Part) ([]byte, error) {
	data, _, err := b.Get(ctx, p.Name(), max(p.Size, layout.MaxPart))
	switch {
	case errors.Is(err, bucket.ErrMissing):
		return nil, &missingPart{b.String(), p.Name(), file}
	case err == nil && !p.Holds(data):
		return nil, fmt.Errorf("%w: %s%s, a part of %s, fails its checksum", errs.ErrCorrupt, b, p.Name(), file)
	}
	return data, err
}
