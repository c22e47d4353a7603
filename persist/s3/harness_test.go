package s3_test

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/worktable/worktable/persist/s3"
	"github.com/worktable/worktable/persist/s3/internal/bucket"
	"github.com/worktable/worktable/persist/s3/internal/layout"
	"github.com/worktable/worktable/persist/s3/internal/s3test"
	wt "github.com/worktable/worktable/runtime"
)

// speedUp shortens minio-go's pauses between attempts, which would make each outage last seconds.
const speedUp = 25

func TestMain(m *testing.M) {
	minio.DefaultRetryUnit /= speedUp
	minio.DefaultRetryCap /= speedUp
	m.Run()
}

// A site is a fresh prefix on the test server. Its config goes through the proxy, and copies only
// when asked to and without history; direct and bucket go around it.
type site struct {
	*testing.T
	ctx            context.Context
	config, direct s3.Config
	proxy          *s3test.Proxy
	bucket         *bucket.Bucket
}

func newSite(t *testing.T) *site {
	t.Helper()
	return newSiteAt(t, s3test.Server(t))
}

func newSiteAt(t *testing.T, endpoint string) *site {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute) // turns a hang into a failure
	t.Cleanup(cancel)
	s := &site{T: t, ctx: ctx, direct: s3.Config{
		Endpoint: endpoint, Region: s3test.Region, Bucket: s3test.Bucket, Prefix: rand.Text(),
		Credentials: s3.StaticCredentials(s3test.AccessKey, s3test.SecretKey, ""), MaxLag: time.Hour,
		History: -1, Logger: slog.New(slog.DiscardHandler),
	}}
	s.proxy = s3test.NewProxy(t, s.direct.Endpoint)
	s.config = s.direct
	s.config.Endpoint = s.proxy.URL
	s.bucket = s.bucketAt(endpoint)
	return s
}

func (s *site) bucketAt(endpoint string) *bucket.Bucket {
	s.Helper()
	b, err := bucket.New(bucket.Options{
		Endpoint: endpoint, Region: s3test.Region, Name: s3test.Bucket, Prefix: s.direct.Prefix, Timeout: time.Minute,
		Keys: func(context.Context) (bucket.Keys, error) {
			return bucket.Keys{AccessKey: s3test.AccessKey, SecretKey: s3test.SecretKey}, nil
		},
	})
	s.must(err)
	s.Cleanup(b.Close)
	return b
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// fails requires an error that matches target, if that is not nil, and has a text.
func (s *site) fails(err, target error, text string) {
	s.Helper()
	if err == nil || target != nil && !errors.Is(err, target) || !strings.Contains(err.Error(), text) {
		s.Fatalf("got error %v, want %v with %q", err, target, text)
	}
}

func (s *site) eventually(what string, done func() bool) {
	s.Helper()
	for !done() {
		if s.ctx.Err() != nil {
			s.Fatalf("timed out waiting until %s", what)
		}
		time.Sleep(2 * time.Millisecond)
	}
}

func (s *site) open(dir string, opts ...wt.Option) *DB {
	s.Helper()
	db, err := OpenDB(dir, append(opts, wt.WithSyncInterval(time.Second))...)
	s.must(err)
	s.Cleanup(func() {
		if err := db.Close(); err != nil {
			s.Error(err)
		}
	})
	return db
}

// seeded returns a new database with a checkpoint and a log.
func (s *site) seeded(dir string) *DB {
	s.Helper()
	db := s.open(dir)
	s.add(db, 20)
	s.must(db.Checkpoint(s.ctx))
	s.add(db, 5)
	return db
}

// add makes n commits, whose rows no other database has.
func (s *site) add(db *DB, n int) {
	s.Helper()
	for range n {
		_, err := db.Note.Insert(Note{Tag: rand.Text()[:2], Body: rand.Text()})
		s.must(err)
	}
}

func (s *site) start(db *DB, config s3.Config) *s3.Copier {
	s.Helper()
	c, err := s3.Start(db, config)
	s.must(err)
	s.Cleanup(func() { kill(c) })
	return c
}

// copying starts a copier and waits for its first copy.
func (s *site) copying(db *DB, config s3.Config) *s3.Copier {
	s.Helper()
	c := s.start(db, config)
	s.must(c.Wait(s.ctx))
	return c
}

// kill stops a copier where it stands.
func kill(c *s3.Copier) {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_ = c.Close(ctx) // it is meant to fail
}

func (s *site) restored() *DB {
	s.Helper()
	dir := filepath.Join(s.TempDir(), "restored")
	s.must(s3.Restore(s.ctx, s.direct, dir))
	db := s.open(dir, wt.MustExist())
	s.must(db.Verify(s.ctx))
	return db
}

func rows(db *DB) []Note { return db.Note.All().Collect() }

// holds requires that a restore gives these rows.
func (s *site) holds(want []Note) {
	s.Helper()
	if got := rows(s.restored()); !slices.Equal(got, want) {
		s.Fatalf("the copy has %d rows, which are not the %d expected", len(got), len(want))
	}
}

func (s *site) objects() []string {
	s.Helper()
	names, err := s.bucket.List(s.ctx, "")
	s.must(err)
	slices.Sort(names)
	return names
}

func (s *site) get(name string) []byte {
	s.Helper()
	data, _, err := s.bucket.Get(s.ctx, name, layout.MaxManifest)
	s.must(err)
	return data
}

func (s *site) manifest() *layout.Manifest {
	s.Helper()
	m, err := layout.Decode(layout.ManifestName, s.get(layout.ManifestName))
	s.must(err)
	return m
}

// needed returns the sorted names of the copy's objects, and any others given.
func (s *site) needed(others ...string) []string {
	s.Helper()
	names := slices.AppendSeq(append(slices.Clone(others), layout.ManifestName), maps.Keys(s.manifest().PartNames()))
	slices.Sort(names)
	return names
}

func (s *site) isClean(others ...string) {
	s.Helper()
	if got, want := s.objects(), s.needed(others...); !slices.Equal(got, want) {
		s.Fatalf("the prefix holds %d objects, want %d:\n%q\n%q", len(got), len(want), got, want)
	}
}

// duplicate copies a closed store's directory, as cp or a disk snapshot would.
func (s *site) duplicate(dir string) string {
	s.Helper()
	to := s.TempDir()
	s.must(os.CopyFS(to, os.DirFS(dir)))
	return to
}

func isManifestPut(r *http.Request) bool {
	return r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, layout.ManifestName)
}

func isPart(r *http.Request) bool { return strings.Contains(r.URL.Path, layout.PartsFolder) }

// gate holds up the requests that match until open is called. reached waits for the first.
func (s *site) gate(match func(*http.Request) bool) (reached func(), open func()) {
	arrived, arrive := context.WithCancel(s.ctx)
	opened, open := context.WithCancel(s.ctx)
	s.proxy.Set(func(r *http.Request) s3test.Fault {
		if match(r) {
			arrive()
			select {
			case <-opened.Done():
			case <-r.Context().Done():
			}
			if r.Context().Err() != nil {
				return s3test.Stall // its sender was killed
			}
		}
		return s3test.None
	})
	return func() {
		<-arrived.Done()
		s.must(s.ctx.Err())
	}, open
}
