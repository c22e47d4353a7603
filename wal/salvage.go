package wal

import (
	"errors"

	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
)

// Salvage visits, in order, every whole commit after from that checks out, even beyond damage and
// missing files, so IDs may have gaps. With a zero from it reads every log file present. It changes
// nothing. Each element of damage is an ErrCorrupt that names a place where commits may be lost;
// err is an I/O error or visit's.
func Salvage(fsys vfs.FS, dir string, from Position, visit Visit) (damage []error, err error) {
	numbers, err := listFiles(fsys, dir, from.File)
	if err != nil {
		return nil, err
	}
	anywhere := from == Position{}
	if anywhere && len(numbers) > 0 {
		from.File = numbers[0]
	}
	s := salvager{last: from.Event, anywhere: anywhere, visit: visit}
	for _, number := range numbers {
		r, err := openReader(fsys, dir, number)
		if err != nil {
			return s.damage, err
		}
		err = s.readFile(r, number)
		r.close()
		if err != nil {
			return s.damage, err
		}
	}
	// Only the strict reader can tell a lost end from a torn tail.
	if s.anywhere {
		from.Event = s.last
	} else if anywhere {
		from.Event = s.before
	}
	if _, err := Read(fsys, dir, from, nil); errors.Is(err, errs.ErrCorrupt) {
		s.damage = append([]error{err}, s.damage...)
	} else if err != nil {
		return s.damage, err
	}
	return s.damage, nil
}

type salvager struct {
	visit    Visit
	damage   []error
	last     uint64 // the last event visited
	anywhere bool   // the first event is not known yet
	before   uint64 // the event before the first one found
}

func (s *salvager) readFile(r *reader, number uint64) error {
	if err := r.readFileHeader(number); err != nil {
		if !errors.Is(err, errs.ErrCorrupt) {
			return err
		}
		if r.size < fileHeaderSize+frameHeaderSize {
			return nil
		}
		// The salt may be what is damaged, and the first frame's check gives it back.
		first, err := r.read(fileHeaderSize, frameHeaderSize)
		if err != nil {
			return err
		}
		r.salt = headerCheck(first, le.Uint32(first), fileHeaderSize)
	}

	var visitErr error
	var offset int64
	commits := assembler{path: r.path, visit: func(id uint64, records []Record) error {
		if id <= s.last {
			return nil
		}
		s.reach(id, r.path, offset)
		s.last = id
		if s.visit != nil {
			visitErr = s.visit(id, records)
		}
		return visitErr
	}}
	for offset = fileHeaderSize; offset < r.size; {
		h, payload, ok, err := r.frameAt(offset)
		if err != nil {
			return err
		}
		if !ok {
			commits.restart(0)
			offset++
			continue
		}
		if s.anywhere {
			s.anywhere, s.before, s.last = false, h.event-1, h.event-1
		}
		if !h.kind.continues() {
			commits.restart(h.event)
		}
		if h.kind == frameSeal {
			s.reach(h.event, r.path, offset)
		} else if commits.add(h, payload, offset) != nil {
			if visitErr != nil {
				return visitErr
			}
			commits.restart(0) // the gap is reported with the next commit
		}
		offset += frameHeaderSize + int64(h.length)
	}
	return nil
}

// reach reports the events before id that were not found.
func (s *salvager) reach(id uint64, path string, offset int64) {
	if id > s.last+1 {
		s.damage = append(s.damage, errs.Corrupt(path, offset,
			"events %d to %d, which belong before this frame, are lost", s.last+1, id-1))
		s.last = id - 1
	}
}
