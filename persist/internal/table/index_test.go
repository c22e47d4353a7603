package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

func TestBaseOfSeveralRunsAndChangesAddUp(t *testing.T) {
	// As in format 1, the second run of the base removes one key and moves another.
	base := [][]entry{{{key: "a", link: 1}, {key: "b", link: 2}, {key: "c", link: 3}}, {{key: "b", link: format.Tombstone}, {key: "c", link: 4}}}
	for name, c := range map[string]struct {
		changes [][]entry
		want    string // empty if the index is damaged
	}{
		"none":                    {nil, "a1 c4"},
		"around the base":         {[][]entry{{{"", 7, false}, {"b", 8, false}, {"d", 9, false}}}, "7 a1 b8 c4 d9"},
		"added before removed":    {[][]entry{{{"a", 5, false}}, {{"a", 1, true}}}, "a5 c4"},
		"moved and moved back":    {[][]entry{{{"a", 1, true}, {"a", 5, false}}, {{"a", 5, true}, {"a", 1, false}}}, "a1 c4"},
		"removed from a new link": {[][]entry{{{"a", 5, true}}}, ""},
		"removed and absent":      {[][]entry{{{"b", 2, true}}}, ""},
		"added and present":       {[][]entry{{{"c", 5, false}}}, ""},
	} {
		stored := wordManifest(t, 1).Tables[0]
		w := Writer{Reader: Reader{Dir: format.Dir{FS: simfs.New(1), Path: "/"}, Tick: func(int64) error { return nil }}, NextFile: new(uint64(1))}
		write := func(h format.Header, runs [][]entry, add func(*format.RunWriter, entry) error) (files []format.File) {
			for _, run := range runs {
				out := w.NewRunWriter(w.newFile, h)
				var err error
				for _, e := range run {
					err = errors.Join(err, add(out, e))
				}
				file, finishErr := out.Finish()
				if err := errors.Join(err, finishErr); err != nil {
					t.Fatal(err)
				}
				files = slices.Concat(files, file)
			}
			return files
		}
		stored.Indexes[0] = format.Index{
			Files:   write(stored.IndexHeader(0), base, func(out *format.RunWriter, e entry) error { return out.Add(e.key, e.link) }),
			Changes: write(stored.ChangesHeader(0), c.changes, func(out *format.RunWriter, e entry) error { return out.AddChange(e.key, e.link, e.removed) }),
		}
		var got []string
		rebased, err := w.Rebase(stored, 0)
		if err == nil {
			err = w.scanIndex(rebased, 0, func(key string, link uint32) error {
				got = append(got, fmt.Sprint(key, link))
				return nil
			})
		}
		if strings.Join(got, " ") != c.want || errors.Is(err, errs.ErrCorrupt) != (c.want == "") {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, c.want)
		}
	}
}
