package format

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

var wordPlan = must(keyplan.Compile(&schema.Table{
	Name: "Word", Version: 1, Persist: true,
	Row:     &schema.Type{Kind: schema.Struct, Fields: []schema.Field{{Name: "Text", Type: &schema.Type{Kind: schema.String}}}},
	Indexes: []schema.Index{{Name: "Text", Fields: [][]string{{"Text"}}, Backend: schema.BTree, Unique: true, Persist: true}},
}))

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newDir() Dir { return Dir{FS: simfs.New(1), Path: "/"} }

func writeStream(d Dir, h Header, payload []byte, entries int64) File {
	w := must(d.CreateStream(1, h))
	must(w.Write(payload))
	return must(w.Finish(entries))
}

func readStream(d Dir, f File, h Header) ([]byte, error) {
	r, err := d.OpenStream(f, h)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

func randomBytes(n int) []byte {
	b := make([]byte, n)
	must(rand.NewChaCha8([32]byte{}).Read(b))
	return b
}

func corruptOrNil(t *testing.T, err error) {
	if err != nil && !errors.Is(err, errs.ErrCorrupt) && !errors.Is(err, errs.ErrSchema) {
		t.Fatal(err)
	}
}

func TestStreamsAroundBlockBoundaries(t *testing.T) {
	for _, size := range []int{0, 1, blockBytes - 1, blockBytes, blockBytes + 1, 4 * blockBytes, 5*blockBytes + 7} {
		d, payload := newDir(), randomBytes(size)
		if got, err := readStream(d, writeStream(d, directoryHeader, payload, 0), directoryHeader); err != nil || !bytes.Equal(got, payload) {
			t.Errorf("%d bytes came back as %d: %v", size, len(got), err)
		}
	}
}

func TestStreamGivesNoByteOfABlockThatIsOutOfPlace(t *testing.T) {
	const stored = blockBytes + checksumSize
	d := newDir()
	f := writeStream(d, directoryHeader, randomBytes(3*blockBytes), 0)
	path := d.Join(DirectoryFile.Name(1))
	data := must(vfs.ReadFile(d.FS, path))
	copy(data[streamHeaderSize+stored:], data[streamHeaderSize:][:stored])
	if err := vfs.WriteFile(d.FS, path, data); err != nil {
		t.Fatal(err)
	}
	got, err := readStream(d, f, directoryHeader)
	if len(got) != blockBytes || !errors.Is(err, errs.ErrCorrupt) || !strings.Contains(err.Error(), "offset 65584") {
		t.Errorf("read %d bytes: %v", len(got), err)
	}
}

func TestAppenderSyncsEveryFourMiB(t *testing.T) {
	sim, syncs := simfs.New(1), 0
	sim.SetHook(func(c simfs.Call) error {
		if c.Op == simfs.Sync {
			syncs++
		}
		return nil
	})
	a := must(Dir{FS: sim, Path: "/"}.Create("file"))
	must(a.Write(make([]byte, 9<<20)))
	if err := a.Finish(); err != nil || syncs != 3 {
		t.Errorf("%d syncs: %v", syncs, err)
	}
}

func TestAppenderReportsAFailedSyncThatRanAside(t *testing.T) {
	for failing := 1; failing <= 3; failing++ {
		sim := simfs.New(1)
		var syncs atomic.Int64
		sim.SetHook(func(c simfs.Call) error {
			if c.Op == simfs.Sync && syncs.Add(1) == int64(failing) {
				return simfs.ErrIO
			}
			return nil
		})
		a := must(Dir{FS: sim, Path: "/", SyncsAside: true}.Create("file"))
		_, _ = a.Write(make([]byte, 9<<20)) // the error may not be known yet
		if err := a.Finish(); !errors.Is(err, simfs.ErrIO) || sim.OpenFiles() > 0 {
			t.Errorf("sync %d failed, and Finish gave %v", failing, err)
		}
	}
}

func TestIncompressibleRowAtTheLimitFitsAPage(t *testing.T) {
	var b PageBuilder
	row := string(binary.AppendUvarint(nil, schema.MaxRow-4)) + string(randomBytes(schema.MaxRow-4))
	b.Add(MaxLink, row)
	page, stored := b.Take(0)
	rows, err := new(PageDecoder).Decode(stored, wordPlan)
	if err != nil || page.Size > maxStoredPage || !slices.Equal(rows, []Row{{MaxLink, row}}) {
		t.Errorf("page %+v: %v", page, err)
	}
}

func TestPagesOfEveryShapeComeBack(t *testing.T) {
	var builder PageBuilder
	var decoder PageDecoder
	for count := 1; count < 3*tile; count++ {
		for length := range 3 * tile {
			for _, gap := range []uint32{1, 200} { // a long gap makes its row's entry longer than the first
				var want []Row
				for i, text := range slices.Collect(slices.Chunk(randomBytes(count*(length+1)), length+1)) {
					text[0] = byte(length)
					want = append(want, Row{70_000 + uint32(i)*gap, string(text)})
					builder.Add(want[i].Link, want[i].Data)
				}
				_, stored := builder.Take(0)
				if got, err := decoder.Decode(stored, wordPlan); err != nil || !slices.Equal(got, want) {
					t.Fatalf("%d rows of %d bytes, %d links apart, came back as %v: %v", count, length, gap, got, err)
				}
			}
		}
	}
}

func TestTableIDsRunOutRatherThanWrap(t *testing.T) {
	m := &Manifest{NextTable: 1<<32 - 1}
	if _, err := m.AddTable(wordPlan); !errors.Is(err, errs.ErrTooLarge) {
		t.Error(err)
	}
}

func TestManifestRefusesALineageThatDoesNotFitTheRows(t *testing.T) {
	m := &Manifest{Store: "A", Log: wal.Position{File: 1}, NextFile: 1}
	table := must(m.AddTable(wordPlan))
	table.Schema = table.Schema.Copy()
	for _, lineage := range []*schema.Lineage{{Newest: new(schema.Table)}, {Whole: wordPlan.Table}} {
		table.Schema.Lineage = lineage
		data := appendChecksum(append(preface(manifestMagic), must(json.Marshal(m))...))
		if _, err := DecodeManifest("manifest", data); !errors.Is(err, errs.ErrCorrupt) || !strings.Contains(err.Error(), "description of its") {
			t.Errorf("%+v: got %v", lineage, err)
		}
	}
}

// The fuzzers put good checksums around their input, or they would never get past them.

func FuzzManifest(f *testing.F) {
	m := &Manifest{Store: "A", Log: wal.Position{File: 1}, NextFile: 4}
	table := must(m.AddTable(wordPlan))
	table.Rows, table.Links, table.Directory = 1, 1, Directory{File: File{Number: 1, Size: 60, Entries: 1}}
	table.Segments, table.Indexes[0].Files = []Segment{{2, 100, 50}}, []File{{Number: 3, Size: 60, Entries: 1}}
	data := must(m.Encode())
	f.Add(data[prefaceSize : len(data)-checksumSize])
	table.Revision, m.NextFile = 7, 5
	table.Archives = []Archive{{Number: 4, Format: Version, Size: 200, First: 1, Last: 7, LastBlock: archiveHeaderSize}}
	table.Schema = table.Schema.Copy()
	table.Schema.Lineage = &schema.Lineage{Releases: map[string]map[string]string{"digest": {"Text": "Word"}}, Newest: wordPlan.Table}
	data = must(m.Encode())
	f.Add(data[prefaceSize : len(data)-checksumSize])
	f.Add([]byte(`{"store":"A","log":{"File":1},"nextFile":1,"tables":[null]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		_, err := DecodeManifest("unwrapped", body)
		corruptOrNil(t, err)
		m, err := DecodeManifest("wrapped", appendChecksum(append(preface(manifestMagic), body...)))
		corruptOrNil(t, err)
		if err == nil {
			first := must(m.Encode())
			if second := must(must(DecodeManifest("again", first)).Encode()); !bytes.Equal(first, second) {
				t.Fatalf("%s came back as %s", first, second)
			}
		}
	})
}

func FuzzPage(f *testing.F) {
	var b PageBuilder
	b.Add(3, "\x02ab")
	b.Add(900, "\x00")
	f.Add(slices.Clone(b.raw))
	_, stored := b.Take(0)
	f.Add(stored)
	encoder := must(zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1)))
	f.Fuzz(func(t *testing.T, data []byte) {
		wrapped := encoder.EncodeAll(data, make([]byte, pageHeaderSize))
		le.PutUint32(wrapped[8:], uint32(len(data)))
		inColumns := append(append(make([]byte, pageHeaderSize), 5, tile), s2.Encode(nil, data)...)
		le.PutUint32(inColumns[8:], uint32(len(data))|s2Flag)
		for _, stored := range [][]byte{data, wrapped, inColumns} {
			rows, err := new(PageDecoder).Decode(stored, wordPlan)
			if err == nil && len(rows) == 0 {
				t.Fatal("an empty page")
			}
			for i, row := range rows {
				if i > 0 && row.Link <= rows[i-1].Link || row.Link > MaxLink || wordPlan.Validate(row.Data) != nil {
					t.Fatalf("row %d is %+v", i, row)
				}
			}
		}
	})
}

func FuzzDirectory(f *testing.F) {
	f.Add([]byte{0, 1, 2, 9, 2, 24, 30, 7, 5, 0, 1, 4, 2, 54, 20, 8}, []byte{7, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 4, 2, 54, 20, 8})
	f.Fuzz(func(t *testing.T, base, patch []byte) {
		d := newDir()
		table := &Table{Rows: 3, Links: 1000, Segments: []Segment{{2, 100, 50}}, Directory: Directory{File: writeStream(d, directoryHeader, base, 2)}}
		if len(patch) > 0 {
			w := must(d.CreateStream(3, patchHeader))
			must(w.Write(patch))
			table.Directory.Patch = must(w.Finish(2))
		}
		next := uint32(0)
		corruptOrNil(t, d.EachPage(table, func(p Page) error {
			if p.First < next || p.Last < p.First || p.Last >= table.Links || p.Offset+int64(p.Size) > 100 || p.Size <= pageHeaderSize {
				t.Fatalf("page %+v follows link %d", p, next)
			}
			next = p.Last + 1
			return nil
		}))
	})
}

func FuzzRun(f *testing.F) {
	f.Add([]byte{0, 2, 'a', 'b', 1, 1, 1, 'c', 0})
	f.Fuzz(func(t *testing.T, payload []byte) {
		d, h := newDir(), NewTable(0, 1, wordPlan).IndexHeader(0)
		r := RunReader{StreamReader: must(d.OpenStream(writeStream(d, h, payload, 2), h))}
		defer r.Close()
		var keys []string
		for key, _, ok := r.Next(); ok; key, _, ok = r.Next() {
			if len(keys) > 0 && key <= keys[len(keys)-1] {
				t.Fatalf("%q follows %q", key, keys)
			}
			keys = append(keys, strings.Clone(key))
		}
		corruptOrNil(t, r.Err())
		if r.Err() == nil && len(keys) != 2 {
			t.Fatalf("keys %q", keys)
		}
	})
}

func FuzzChanges(f *testing.F) {
	f.Add([]byte{0, 2, 'a', 'b', 3, 2, 0, 8})
	f.Fuzz(func(t *testing.T, payload []byte) {
		d, h := newDir(), NewTable(0, 1, wordPlan).ChangesHeader(0)
		r := RunReader{StreamReader: must(d.OpenStream(writeStream(d, h, payload, 2), h))}
		defer r.Close()
		var keys []string
		for key, link, _, ok := r.NextChange(); ok; key, link, _, ok = r.NextChange() {
			if len(keys) > 0 && key < keys[len(keys)-1] || link > MaxLink {
				t.Fatalf("%q at link %d follows %q", key, link, keys)
			}
			keys = append(keys, strings.Clone(key))
		}
		corruptOrNil(t, r.Err())
		if r.Err() == nil && len(keys) != 2 {
			t.Fatalf("keys %q", keys)
		}
	})
}

func FuzzIndexFile(f *testing.F) {
	const payload = "the only payload"
	d, h := newDir(), NewTable(0, 1, wordPlan).IndexHeader(0)
	file, path := writeStream(d, h, []byte(payload), 1), d.Join(IndexFile.Name(1))
	f.Add(must(vfs.ReadFile(d.FS, path)))
	f.Fuzz(func(t *testing.T, data []byte) {
		d := newDir()
		if err := vfs.WriteFile(d.FS, path, data); err != nil {
			t.Fatal(err)
		}
		got, err := readStream(d, file, h)
		corruptOrNil(t, err)
		if (err == nil || len(got) > 0) && string(got) != payload {
			t.Fatalf("read %q: %v", got, err)
		}
	})
}

func FuzzSegment(f *testing.F) {
	var b PageBuilder
	b.Add(3, "\x02ab")
	_, stored := b.Take(0)
	f.Add(slices.Repeat(stored, 2))
	f.Fuzz(func(t *testing.T, pages []byte) {
		d, data := newDir(), append(Lineage{}.segmentHeader(1), pages...)
		if err := vfs.WriteFile(d.FS, d.Join(SegmentFile.Name(1)), data); err != nil {
			t.Fatal(err)
		}
		r, walked := d.NewPageReader(), 0
		defer r.Close()
		err := r.Walk(Segment{Number: 1, Size: int64(len(data))}, func(_ Address, stored []byte) error {
			walked += len(stored)
			return nil
		})
		corruptOrNil(t, err)
		if err == nil && walked != len(pages) {
			t.Fatalf("walked %d of %d bytes", walked, len(pages))
		}
	})
}
