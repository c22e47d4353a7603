package wal

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
)

// Read replays the log and returns its files, without changing or syncing any. Commits may have been
// visited by the time an error is found.
func (c Chain) Read(visit Visit) ([]File, error) {
	chain, _, err := c.replay(visit)
	if err != nil {
		return nil, err
	}
	return filesOf(chain), nil
}

// ReadSynced is Read, and then syncs what a killed writer may have left unsynced. So no power cut undoes what it has read.
func (c Chain) ReadSynced(visit Visit) ([]File, error) {
	chain, _, err := c.replay(visit)
	if err != nil {
		return nil, err
	}
	files := filesOf(chain)
	if last := &chain[len(chain)-1]; last.mark != last.Size {
		err = c.sync(files)
	}
	if err != nil && !vfs.IsReadOnly(err) && !errors.Is(err, fs.ErrPermission) { // Windows syncs only for those who may write
		return nil, err
	}
	return files, nil
}

func (c Chain) sync(files []File) error {
	for _, f := range files {
		file, err := c.FS.OpenShared(filepath.Join(c.Dir, FileName(f.Number)))
		if err != nil {
			return err
		}
		if err := errors.Join(file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	return c.FS.SyncDir(c.Dir)
}

// ReadFiles visits the commits of the chain's first files, as Log.Files or Read described them, and
// gives ErrCorrupt unless it finds exactly what they say. Writers may go on meanwhile.
func (c Chain) ReadFiles(files []File, visit Visit) error {
	salt := c.Salt
	for _, f := range files {
		r, err := openReader(c.FS, c.Dir, f.Number)
		if err != nil {
			return err
		}
		r.size = min(r.size, f.Size)
		s, err := r.scan(Position{f.Number, f.After}, salt, visit, c)
		r.close()
		if err != nil {
			return err
		}
		if s.File != f {
			return r.shortOf(f, s.stop)
		}
		salt = s.nextSalt
	}
	return nil
}

// A Bookmark is a place between two frames of a file. The zero value is the file's start.
type Bookmark struct {
	Offset int64
	Event  uint64 // the last whole commit before it
	inside bool   // a part of the next commit is before it too
}

// ReadPart visits the commits of a file from a bookmark on, until it has read so many bytes or has
// reached f.Size, and returns where it stopped. With Splits, that may be inside a commit.
func (c Chain) ReadPart(f File, from Bookmark, bytes int64, visit Visit) (Bookmark, error) {
	if from.Offset == 0 {
		from = Bookmark{Offset: fileHeaderSize, Event: f.After}
	}
	r, err := openReader(c.FS, c.Dir, f.Number)
	if err != nil {
		return from, err
	}
	defer r.close()
	size := min(r.size, f.Size)
	r.size = min(size, fileHeaderSize) // or the commits at the start would be read ahead
	if err := r.readFileHeader(f.Number); err != nil {
		return from, err
	}
	r.size, r.ahead = size, int(min(bytes, readAhead))
	at, commits := from.Offset, assembler{path: r.path, visit: visit, next: from.Event + 1, lends: c.Lends, splits: c.Splits, inside: from.inside}
	for commits.partial() && !c.Splits || at < f.Size && at-from.Offset < bytes {
		h, payload, ok, err := r.frameAt(at)
		if err == nil && !ok {
			err = r.shortOf(f, at)
		}
		if err == nil {
			err = commits.add(h, payload, at)
		}
		if err != nil {
			return from, err
		}
		at += frameHeaderSize + int64(h.length)
	}
	return Bookmark{at, commits.next - 1, commits.partial()}, nil
}

func filesOf(chain []scanned) []File {
	files := make([]File, len(chain))
	for i, s := range chain {
		files[i] = s.File
	}
	return files
}

// listFiles returns the numbers, from first on, of the log files in dir.
func listFiles(fsys vfs.FS, dir string, first uint64) ([]uint64, error) {
	names, err := fsys.List(dir)
	var numbers []uint64
	for _, name := range names {
		if number, ok := ParseFileName(name); ok && number >= first {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

// replay follows the seals from file to file. A file is durable before its predecessor is sealed,
// and that seal is durable before the file is used. So the chain must end in an unsealed file, and
// all that may follow is one unused file, the spare of a Seal that was cut short.
// Beside an error, it returns the chain as far as that was read.
func (c Chain) replay(visit Visit) (chain []scanned, spare bool, err error) {
	fsys, dir, from, salt := c.FS, c.Dir, c.From, c.Salt
	for {
		r, err := openReader(fsys, dir, from.File)
		if err != nil {
			return chain, false, err
		}
		s, err := r.scan(from, salt, visit, c)
		r.close()
		if s.Size > 0 { // its header is sound
			chain = append(chain, s)
		}
		if err != nil {
			return chain, false, err
		}
		from, salt = Position{s.Number + 1, s.Last}, s.nextSalt
		if s.Sealed {
			continue
		}
		if s.Last < c.Through {
			return chain, false, r.damageAt(s.stop, fmt.Sprintf("and the log was synced up to event %d", c.Through))
		}
		later, err := listFiles(fsys, dir, from.File)
		if err != nil {
			return chain, false, err
		}
		for _, number := range later {
			unused, foreign, err := peek(fsys, dir, number)
			switch next := number == from.File; {
			case err != nil:
				return chain, false, err
			case next && unused:
				spare = true
			case next || !foreign: // a user's 20240131.log is no part of the chain
				return chain, false, r.damageAt(s.stop, "and the log goes on in "+FileName(number))
			}
		}
		return chain, spare, nil
	}
}

// peek reports whether a file is unused, and whether it is foreign, without a log file's magic. An unused
// one has no close mark, and at most a header (which may be torn) or a header and the zeros of allocated space.
func peek(fsys vfs.FS, dir string, number uint64) (unused, foreign bool, err error) {
	r, err := openReader(fsys, dir, number)
	if err != nil {
		return false, false, err
	}
	defer r.close()
	if r.size < fileHeaderSize {
		return true, true, nil
	}
	start, err := r.read(0, int(min(r.size, fileHeaderSize+frameHeaderSize)))
	if err != nil {
		return false, false, err
	}
	foreign = string(start[:len(magic)]) != magic
	empty := r.size == fileHeaderSize || !foreign && slices.Max(start[fileHeaderSize:]) == 0
	return empty && decodeMark(start[markOffset:fileHeaderSize]) == 0, foreign, nil
}

// Create starts an empty log, durably. It refuses to replace a log that has commits.
func (c Chain) Create() error {
	fsys, dir, at := c.FS, c.Dir, c.From
	numbers, err := listFiles(fsys, dir, at.File)
	if err != nil {
		return err
	}
	for _, number := range numbers {
		r, err := openReader(fsys, dir, number)
		if err != nil {
			return err
		}
		r.close()
		if r.size > fileHeaderSize || number != at.File {
			return errs.Corrupt(r.path, 0, "a new log would replace this one")
		}
	}
	w, err := createWriter(fsys, dir, at.File, c.Salt)
	if err != nil {
		return err
	}
	return w.file.Close()
}

// Open replays the log and readies it for appending. It changes no file unless the
// whole log is sound; then it cuts off any torn tail and syncs all that it replayed.
func (c Chain) Open(opts Options, visit Visit) (*Log, error) {
	fsys, dir := c.FS, c.Dir
	chain, spare, err := c.replay(visit)
	if err != nil {
		return nil, err
	}
	active := chain[len(chain)-1]
	if spare {
		if err := fsys.Remove(c.path(active.Number + 1)); err != nil {
			return nil, err
		}
	}
	if len(chain) > 1 && active.mark == 0 && active.Size == fileHeaderSize {
		// Nothing proves that the seal before an unused file was synced.
		w, err := recoverWriter(fsys, dir, chain[len(chain)-2])
		if err == nil {
			err = w.file.Close()
		}
		if err != nil {
			return nil, err
		}
	}
	w, err := recoverWriter(fsys, dir, active)
	if err != nil {
		return nil, err
	}
	return newLog(fsys, dir, opts, chain, w), nil
}

// recoverWriter opens a scanned file with its good part synced and nothing after it.
func recoverWriter(fsys vfs.FS, dir string, s scanned) (*writer, error) {
	file, err := fsys.OpenWrite(filepath.Join(dir, s.Name()))
	if err != nil {
		return nil, err
	}
	w := &writer{file: file, salt: s.salt, mark: s.mark, end: s.Size, length: s.length, last: s.Last}
	if err := w.recover(s.synced); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return w, nil
}
