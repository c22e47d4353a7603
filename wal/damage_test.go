package wal

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

// wantRecovery opens a crashed log, appends, crashes again and looks for old and new commits.
func wantRecovery(t *testing.T, disk *simfs.FS, want history) {
	t.Helper()
	wantLog(t, disk, want)
	f := reopen(t, disk, Options{})
	f.add(row(1))
	wantLog(t, disk.PowerCut(1), append(slices.Clone(want), []Record{row(1)}))
	must(t, f.Close())
}

func TestTornLastFrameIsCutOff(t *testing.T) {
	f := create(t, Options{})
	f.addRandom(3)
	start := f.end()
	f.add(row(20), row(30))
	for length := start; length < f.end(); length++ {
		for _, zeros := range []int{0, f.end() - length, 4096} {
			wantRecovery(t, edited(t, f.disk, 1, func(b []byte) []byte {
				return append(b[:length], make([]byte, zeros)...)
			}), f.history[:3])
		}
	}
}

func TestZerosAfterTheLastFrameAreIgnored(t *testing.T) {
	f := create(t, Options{})
	f.addRandom(3)
	pad := func(b []byte) []byte { return append(b, make([]byte, 5000)...) }
	wantRecovery(t, edited(t, f.disk, 1, pad), f.history)
	must(t, f.Close())
	wantRecovery(t, edited(t, f.disk, 1, pad), f.history)
}

func TestFramesOfOneCommitCountOnlyTogether(t *testing.T) {
	f := create(t, Options{})
	f.addRandom(2)
	start := f.end()
	f.add(randomCommit(f.rng, true)...)
	data, frames := contents(t, f.disk, 1), 0
	for at := start; at < f.end(); at += frameHeaderSize + int(le.Uint32(data[at+5:])) {
		frames++
		wantRecovery(t, edited(t, f.disk, 1, cut(at)), f.history[:2])
		wantRecovery(t, edited(t, f.disk, 1, flip(8*(at+100))), f.history[:2])
	}
	if frames < 3 {
		t.Fatalf("the commit took %d frames", frames)
	}
}

func TestRowThatLooksLikeAFrameIsNotOne(t *testing.T) {
	f := create(t, Options{})
	const recordPrefix = 4
	forged := make([]byte, frameHeaderSize)
	frameHeader{kind: frameWhole, event: 2, synced: 1 << 20}.put(forged, 0, fileHeaderSize+frameHeaderSize+recordPrefix)
	f.add(Record{Op: Set, Row: string(forged) + "tail"})
	wantRecovery(t, edited(t, f.disk, 1, cut(f.end()-1)), nil)
}

func TestDamageBeforeALaterSyncIsCorruption(t *testing.T) {
	f := create(t, Options{})
	f.addRandom(3)
	synced := f.end()
	f.addRandom(1)
	for bit := 8 * fileHeaderSize; bit < 8*synced; bit++ {
		wantCorrupt(t, edited(t, f.disk, 1, flip(bit)), 1)
	}
}

// closedLog has two sealed files, and an active one with the given number of commits.
func closedLog(t *testing.T, active int) *fixture {
	f := create(t, Options{})
	for range 2 {
		f.addRandom(2)
		f.seal()
	}
	f.addRandom(active)
	must(t, f.Close())
	return f
}

func TestNoFlippedBitInAClosedLogLosesACommit(t *testing.T) {
	for _, active := range []int{0, 2} {
		f := closedLog(t, active)
		for _, file := range f.Files() {
			for bit := range 8 * int(file.Size) {
				disk := edited(t, f.disk, file.Number, flip(bit))
				if bit/8 >= markOffset && bit/8 < fileHeaderSize {
					wantRecovery(t, disk, f.history)
					continue
				}
				wantCorrupt(t, disk, file.Number)
				if err := ReadFile(disk, dir, file, nil); !errors.Is(err, errs.ErrCorrupt) {
					t.Fatalf("ReadFile with bit %d of %s flipped: %v", bit, file.Name(), err)
				}
			}
		}
	}
}

func TestCutOrMissingFileInAClosedLogIsCorruption(t *testing.T) {
	for _, active := range []int{0, 2} {
		f := closedLog(t, active)
		for _, file := range f.Files() {
			for length := range int(file.Size) {
				wantCorrupt(t, edited(t, f.disk, file.Number, cut(length)), file.Number)
			}
			disk := f.disk.Kill()
			must(t, disk.Remove(pathOf(file.Number)))
			wantCorrupt(t, disk, file.Number)
		}
	}
}

func TestFileUnderAnotherNameIsCorruption(t *testing.T) {
	f := closedLog(t, 1)
	wantCorrupt(t, edited(t, f.disk, 2, func([]byte) []byte { return contents(t, f.disk, 1) }), 2)
}

func TestNewerFormatIsNamed(t *testing.T) {
	disk := edited(t, closedLog(t, 1).disk, 1, func(b []byte) []byte {
		le.PutUint32(b[versionOffset:], formatVersion+1)
		le.PutUint32(b[markOffset-4:], checksum(b[:markOffset-4]))
		return b
	})
	if _, err := Read(disk, dir, origin, nil); !errors.Is(err, errs.ErrSchema) || !strings.Contains(err.Error(), FileName(1)) {
		t.Fatal(err)
	}
}

func salvage(t *testing.T, f *fixture, disk *simfs.FS, from Position) (ids []uint64, damage []error) {
	t.Helper()
	forbidChanges(t, disk)
	damage, err := Salvage(disk, dir, from, func(id uint64, records []Record) error {
		if !slices.Equal(records, f.history[id-1]) {
			t.Errorf("event %d has the wrong records", id)
		}
		ids = append(ids, id)
		return nil
	})
	must(t, err)
	return ids, damage
}

func TestSalvageLosesOnlyTheDamagedFrame(t *testing.T) {
	f := closedLog(t, 2)
	for _, from := range []Position{origin, {}} {
		if ids, damage := salvage(t, f, f.disk.Kill(), from); len(ids) != 6 || damage != nil {
			t.Fatalf("a sound log gave %v, %v", ids, damage)
		}
		for _, file := range f.Files() {
			for at := range int(file.Size) {
				ids, damage := salvage(t, f, edited(t, f.disk, file.Number, flip(8*at)), from)
				if lost := 6 - len(ids); lost > 1 || lost == 1 && (at < fileHeaderSize || damage == nil) {
					t.Fatalf("byte %d of %s: salvaged %v and reported %v", at, file.Name(), ids, damage)
				}
			}
		}
	}
}

func TestSalvagePassesAMissingFile(t *testing.T) {
	f := closedLog(t, 2)
	must(t, f.disk.Remove(pathOf(2)))
	ids, damage := salvage(t, f, f.disk, origin)
	if !slices.Equal(ids, []uint64{1, 2, 5, 6}) || !strings.Contains(errors.Join(damage...).Error(), "events 3 to 4") {
		t.Fatalf("salvaged %v and reported %v", ids, damage)
	}
}

func TestSalvageGivesNoPartOfACommit(t *testing.T) {
	f := create(t, Options{})
	f.addRandom(1)
	start := f.end()
	f.add(randomCommit(f.rng, true)...)
	end := f.end()
	f.addRandom(1)
	for _, at := range []int{start, (start + end) / 2, end - 1} {
		if ids, damage := salvage(t, f, edited(t, f.disk, 1, flip(8*at)), origin); !slices.Equal(ids, []uint64{1, 3}) || damage == nil {
			t.Fatalf("salvaged %v and reported %v", ids, damage)
		}
	}
}

// FuzzFrames reads any bytes as frames. With resealed set it first mends their checksums, which a
// fuzzer cannot guess, so as to reach the checks behind them.
func FuzzFrames(f *testing.F) {
	seed := create(f, Options{})
	seed.addRandom(3)
	seed.seal()
	data := contents(f, seed.disk, 1)
	f.Add(data[fileHeaderSize:], true)
	f.Add(data[fileHeaderSize:len(data)-frameHeaderSize-sealSize], true)
	f.Add(data[fileHeaderSize:], false)
	f.Fuzz(func(t *testing.T, frames []byte, resealed bool) {
		file := append(encodeFileHeader(1, 0), frames...)
		for at := fileHeaderSize; resealed && at+frameHeaderSize <= len(file); {
			frame := file[at:]
			length := int(min(le.Uint32(frame[5:]), uint32(len(frame)-frameHeaderSize)))
			le.PutUint32(frame[9:], checksum(frame[frameHeaderSize:][:length]))
			le.PutUint32(frame, headerCheck(frame, 0, int64(at)))
			at += frameHeaderSize + length
		}
		disk := simfs.New(1)
		must(t, vfs.WriteFile(disk, pathOf(1), file))
		_, err := Salvage(disk, dir, Position{}, nil)
		must(t, err)
		var got history
		if _, err := Read(disk, dir, origin, got.visit); err == nil {
			wantRecovery(t, disk, got)
		} else if !errors.Is(err, errs.ErrCorrupt) {
			t.Fatal(err)
		}
	})
}

func TestOtherProgramsLogFileIsLeftAlone(t *testing.T) {
	const dated = 20240131
	f := closedLog(t, 1)
	for _, text := range []string{"", strings.Repeat("a line of text\n", 9)} {
		disk := f.disk.Kill()
		must(t, vfs.WriteFile(disk, pathOf(dated), []byte(text)))
		wantRecovery(t, disk, f.history)
		if string(contents(t, disk, dated)) != text {
			t.Fatal("the file changed")
		}
	}
}
