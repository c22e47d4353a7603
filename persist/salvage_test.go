package persist

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
)

// wornRig is closed, and has dead pages of changed and of deleted rows, and a log.
func wornRig(t *testing.T) *rig {
	r := partRig(t).open()
	r.put(every(1, 200)...)
	r.checkpoint()
	r.remove(every(1, 136)[120:]...)
	r.churn(6, 100)
	r.checkpoint()
	r.churn(30, 30)
	r.close()
	return r
}

// salvaged salvages a copy of the rig's store with some files replaced, or removed if empty. It
// fails unless the report accounts for every row that differs from the model.
func (r *rig) salvaged(replaced map[string]string) *SalvageReport {
	r.t.Helper()
	damaged := &rig{t: r.t, path: r.path, opts: r.opts}
	damaged.use(r.sim.Kill())
	for name, data := range replaced {
		damaged.write(name, data)
		if data == "" {
			ok(r.t, damaged.sim.Remove(r.files.Dir.Join(name)))
		}
	}
	before := damaged.contents()
	report, err := Salvage(r.t.Context(), r.path, "/new", damaged.opts)
	ok(r.t, err)
	damaged.unchanged(before)

	got := new(gathered)
	damaged.use(damaged.sim.PowerCut(1))
	s, err := Open(r.t.Context(), "/new", []Table{{Plan: r.plan, Loader: got}}, damaged.opts)
	ok(r.t, err)
	ok(r.t, errors.Join(s.Verify(r.t.Context()), s.Close()))
	if report.Whole() {
		r.compare(got)
	}
	told := report.Tables[0]
	if told.Copied != int64(len(got.rows)) || !report.Whole() && len(report.Damage) == 0 {
		r.t.Fatalf("%d rows were copied, and the report is %+v", len(got.rows), report)
	}
	if report.LostCommits {
		return report
	}
	for link, row := range got.rows {
		if key := fmt.Sprint(r.plan.AutoValue(row)); row != r.model[link].encode() && !slices.Contains(told.SuspectKeys, key) {
			r.t.Fatalf("row %s is stale, and the report is %+v", key, report)
		}
	}
	for link, p := range r.model {
		_, copied := got.rows[link]
		named := slices.Contains(slices.Concat(told.LostKeys, told.DisplacedKeys), fmt.Sprint(p.id))
		if unnamed := told.LostKeys == nil && !report.Whole(); copied && slices.Contains(told.LostKeys, fmt.Sprint(p.id)) || !copied && !named && !unnamed {
			r.t.Fatalf("row %d is copied: %v, and the report is %+v", p.id, copied, report)
		}
	}
	return report
}

func TestSalvageOfOneDamagedFile(t *testing.T) {
	r := wornRig(t)
	if report := r.salvaged(nil); !report.Whole() || len(report.Damage) > 0 {
		t.Fatalf("a sound store gave %+v", report)
	}
	var lostRows, lostCommits bool
	for name, data := range r.contents() {
		holdsRows := strings.HasSuffix(name, ".wtseg") || strings.HasSuffix(name, ".log")
		var versions []string
		for at := 0; at < len(data); at += 1 + len(data)/8 {
			versions = append(versions, flipped(data, at), flipped(data, len(data)-1-at))
		}
		if name != format.ManifestName {
			versions = append(versions, "", data[:len(data)/2])
		}
		for i, version := range versions {
			report := r.salvaged(map[string]string{name: version})
			lost := report.Tables[0].Lost
			if !holdsRows && !report.Whole() || i < len(versions)-2 && lost > int64(r.opts.Tuning.PageRows) {
				t.Fatalf("damage %d to %s cost too much: %+v", i, name, report)
			}
			lostRows, lostCommits = lostRows || lost > 0, lostCommits || report.LostCommits
		}
	}
	if !lostRows || !lostCommits {
		t.Errorf("lost rows: %v, lost commits: %v", lostRows, lostCommits)
	}
}

func TestSalvageWithoutTheDirectoryMarksStaleRows(t *testing.T) {
	r := wornRig(t)
	files, stored := r.contents(), r.files.Manifest().Tables[0]
	directory, primary := format.DirectoryFile.Name(stored.Directory.Number), format.IndexFile.Name(stored.Indexes[0].Files[0].Number)
	suspects := len(r.salvaged(map[string]string{directory: "", primary: ""}).Tables[0].SuspectKeys)
	if suspects == 0 {
		t.Error("without directory and index, deleted rows cannot be told from live ones")
	}
	for _, segment := range stored.Segments {
		name := format.SegmentFile.Name(segment.Number)
		for at := 0; at < len(files[name]); at += 400 {
			r.salvaged(map[string]string{directory: "", name: flipped(files[name], at)})
			r.salvaged(map[string]string{directory: "", primary: "", name: flipped(files[name], at)})
		}
		r.salvaged(map[string]string{directory: "", name: ""})
	}
}

func TestSalvageKeepsTheNewerOfTwoRowsWithOneKey(t *testing.T) {
	r := partRig(t).open()
	r.put(0, 1)
	r.checkpoint()
	code := r.model[0].code
	r.model[0] = part{id: 1, code: 5, note: "the commit that is lost"}
	ok(t, r.commit(0))
	r.model[1] = part{id: 2, code: code}
	ok(t, r.commit(1))
	log := r.Log().Files()[0].Name()
	r.close()
	data := r.contents()[log]
	report := r.salvaged(map[string]string{log: flipped(data, strings.Index(data, "that is lost"))})
	if told := report.Tables[0]; !report.LostCommits || told.Copied != 1 || !slices.Equal(told.DisplacedKeys, []string{"1"}) {
		t.Errorf("got %+v", report)
	}
}

func TestSalvageRefusals(t *testing.T) {
	r := wornRig(t)
	salvage := func(ctx context.Context, from, to string) error {
		_, err := Salvage(ctx, from, to, r.opts)
		if names, listErr := r.sim.List("/new"); !errors.Is(listErr, fs.ErrNotExist) {
			t.Fatalf("%v left a directory with %v", err, names)
		}
		return err
	}
	before := r.contents()
	fails(t, salvage(t.Context(), "/nowhere", "/new"), fs.ErrNotExist, "no store")
	fails(t, salvage(t.Context(), r.path, r.path), fs.ErrExist, "not empty")

	ctx, cancel := context.WithCancel(t.Context())
	r.opts.Progress = func(p Progress) {
		if p.Done > p.Total/2 {
			cancel()
		}
	}
	fails(t, salvage(ctx, r.path, "/new"), context.Canceled)
	if !maps.Equal(r.contents(), before) {
		t.Error("the source changed")
	}

	r.opts.Progress = nil
	r.open()
	fails(t, salvage(t.Context(), r.path, "/new"), errs.ErrLocked)
	r.close()
	r.write(format.ManifestName, flipped(flipped(before[format.ManifestName], 20), 40))
	fails(t, salvage(t.Context(), r.path, "/new"), errs.ErrCorrupt, "restore a backup")
}

func TestSalvageCutShortNeverOpensPartly(t *testing.T) {
	r := wornRig(t)
	start, source := r.sim, r.path
	r.path, r.opts.MustExist = "/new", true
	for step, finished := 1, false; !finished; step++ {
		sim := start.Kill()
		sim.CrashAt(sim.Steps() + step)
		_, err := Salvage(t.Context(), source, r.path, Options{FS: sim})
		finished = err == nil
		r.use(sim.PowerCut(uint64(step)))
		if err := r.tryOpen(); err == nil {
			r.close()
		} else if finished {
			t.Fatal(err)
		}
	}
}

// guardedFS refuses to open segments.
type guardedFS struct{ vfs.FS }

func (g guardedFS) Open(name string) (vfs.File, error) {
	if strings.HasSuffix(name, ".wtseg") {
		return nil, fs.ErrPermission
	}
	return g.FS.Open(name)
}

func TestSalvageDoesNotTakeAnUnreadableFileForLost(t *testing.T) {
	r := wornRig(t)
	r.opts.FS = guardedFS{r.sim}
	_, err := Salvage(t.Context(), r.path, "/new", r.opts)
	fails(t, err, fs.ErrPermission)
}
