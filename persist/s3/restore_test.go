package s3_test

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/worktable/worktable/persist/s3"
	"github.com/worktable/worktable/persist/s3/internal/layout"
	"github.com/worktable/worktable/persist/s3/internal/s3test"
	wt "github.com/worktable/worktable/runtime"
)

func TestRestoreRefusesEveryDamagedOrMissingObject(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	db := s.seeded(t.TempDir())
	s.must(s.copying(db, s.config).Close(s.ctx))
	dir := filepath.Join(t.TempDir(), "restored")
	for _, name := range s.objects() {
		good := s.get(name)
		flipped := bytes.Clone(good)
		flipped[len(good)/2] ^= 1
		for _, bad := range [][]byte{flipped, good[:len(good)-1], append(bytes.Clone(good), 0)} {
			s.must(s.bucket.Put(s.ctx, name, bad))
			s.fails(s3.Restore(s.ctx, s.config, dir), wt.ErrCorrupt, name)
			s.leftNothing(dir)
		}
		if name != layout.ManifestName {
			s.must(s.bucket.Delete(s.ctx, name))
			err := s3.Restore(s.ctx, s.config, dir)
			s.fails(err, wt.ErrCorrupt, name)
			if errors.Is(err, fs.ErrNotExist) {
				t.Fatal("a copy that lacks a part passes for no copy")
			}
			s.leftNothing(dir)
		}
		s.must(s.bucket.Put(s.ctx, name, good))
	}
	s.holds(rows(db))
}

// The objects then match their manifest, so only the store's own checksums can tell.
func TestRestoreRefusesDamageThatAnEarlierReleaseUploaded(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.must(s.copying(s.seeded(t.TempDir()), s.config).Close(s.ctx))
	m := s.manifest()
	part := &m.Files[slices.IndexFunc(m.Files, func(f layout.File) bool { return strings.HasSuffix(f.Name, ".wtseg") })].Parts[0]
	data := s.get(part.Name())
	data[len(data)/2] ^= 1
	*part = layout.NewPart(part.Serial, data)
	manifest, err := m.Encode()
	s.must(errors.Join(err, s.bucket.Put(s.ctx, part.Name(), data), s.bucket.Put(s.ctx, layout.ManifestName, manifest)))
	dir := filepath.Join(t.TempDir(), "restored")
	s.fails(s3.Restore(s.ctx, s.config, dir), wt.ErrCorrupt, ".wtseg")
	s.leftNothing(dir)
}

func TestRestoreWritesOnlyInsideItsDirectory(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.must(s.copying(s.seeded(t.TempDir()), s.config).Close(s.ctx))
	m := s.manifest()
	m.Files = append(m.Files, layout.File{Name: "../outside", Parts: m.Files[0].Parts})
	data, err := m.Encode()
	s.must(errors.Join(err, s.bucket.Put(s.ctx, layout.ManifestName, data)))
	parent := t.TempDir()
	s.fails(s3.Restore(s.ctx, s.config, filepath.Join(parent, "restored")), wt.ErrCorrupt, "not a file of its store")
	s.leftNothing(filepath.Join(parent, "outside"))
}

func TestRestoreOvertakenByCleanUpGetsTheNewerCopy(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	db := s.seeded(t.TempDir())
	c := s.copying(db, s.direct)
	reached, open := s.gate(isPart)
	dir, restored := t.TempDir(), make(chan error)
	go func() { restored <- s3.Restore(s.ctx, s.config, dir) }()
	reached()
	s.add(db, 5)
	s.must(errors.Join(db.Checkpoint(s.ctx), c.Close(s.ctx)))
	open()
	s.must(<-restored)
	if got := rows(s.open(dir)); !slices.Equal(got, rows(db)) {
		t.Fatalf("restored %d rows", len(got))
	}
}

func TestRestoreTellsItsFailuresApart(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	source, dir := t.TempDir(), filepath.Join(t.TempDir(), "restored")
	s.fails(s3.Restore(s.ctx, s.config, dir), fs.ErrNotExist, "holds no copy")
	wrong := s.config
	wrong.Bucket = "worktable-absent"
	err := s3.Restore(s.ctx, wrong, dir)
	s.fails(err, nil, "NoSuchBucket")
	if errors.Is(err, fs.ErrNotExist) {
		t.Fatal("a wrong bucket passes for no copy")
	}

	s.copying(s.seeded(source), s.direct)
	ctx, cancel := context.WithCancel(s.ctx)
	s.proxy.Set(func(r *http.Request) s3test.Fault {
		if isPart(r) {
			cancel()
			return s3test.Stall
		}
		return s3test.None
	})
	s.fails(s3.Restore(ctx, s.config, dir), context.Canceled, "")
	s.leftNothing(dir)

	s.proxy.Set(s3test.Always(s3test.Unavailable))
	s.fails(s3.Restore(s.ctx, s.config, source), fs.ErrExist, "holds a store")
}

func TestRestoreReportsProgress(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.copying(s.seeded(t.TempDir()), s.direct)
	finished := map[string]bool{}
	s.config.Progress = func(task string, done, total int64) { finished[task] = total > 0 && done == total }
	s.must(s3.Restore(s.ctx, s.config, t.TempDir()))
	if !finished["restore"] {
		t.Fatalf("the tasks ended as %v", finished)
	}
}

func TestCommandRestoresFromABucket(t *testing.T) {
	t.Parallel()
	command := filepath.Join(t.TempDir(), "worktable.exe")
	if out, err := exec.Command("go", "build", "-o", command, "../../cmd/worktable").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	s := newSite(t)
	s.direct.Prefix += "/a b+c%20é"
	db := s.seeded(t.TempDir())
	s.direct.History = time.Hour
	c, earlier := s.copying(db, s.direct), rows(db)
	s.add(db, 1)
	s.must(c.Close(s.ctx))
	run := func(args ...string) string {
		restore := exec.CommandContext(s.ctx, command, append([]string{"restore", "S3://" + s3test.Bucket + "/" + s.direct.Prefix + "/",
			"-endpoint", s.config.Endpoint, "-region", s3test.Region}, args...)...)
		restore.Env = append(os.Environ(), "AWS_ACCESS_KEY_ID="+s3test.AccessKey, "AWS_SECRET_ACCESS_KEY="+s3test.SecretKey, "AWS_SESSION_TOKEN=")
		out, err := restore.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return string(out)
	}
	restores := func(want []Note, flags ...string) {
		dir := filepath.Join(t.TempDir(), "restored")
		if out := run(append(flags, dir)...); !strings.HasPrefix(out, "restored ") || !slices.Equal(rows(s.open(dir)), want) {
			t.Fatalf("with the flags %q: %s", flags, out)
		}
	}
	restores(rows(db))
	listed := strings.Fields(run("-list"))
	if len(listed) != 6 {
		t.Fatalf("the list is %q", listed)
	}
	restores(earlier, "-at", listed[0])
}

func TestBare404DoesNotPassForNoCopy(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	s.config.Endpoint = server.URL
	dir := filepath.Join(t.TempDir(), "restored")
	err := s3.Restore(s.ctx, s.config, dir)
	s.fails(err, nil, "check the endpoint")
	if errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("a server that is not S3 passes for no copy: %v", err)
	}
	s.leftNothing(dir)
}
