package wal

import (
	"cmp"
	"errors"

	"github.com/worktable/worktable/wal/errs"
)

// Salvage visits, in order, every whole commit that checks out, even beyond damage and
// missing files, so IDs may have gaps. With a zero From it reads every log file present. It changes
// nothing. Each element of damage is an ErrCorrupt that names a place where commits may be lost;
// err is an I/O error or visit's.
func (c Chain) Salvage(visit Visit) (damage []error, err error) {
	fsys, dir, from := c.FS, c.Dir, c.From
	numbers, err := listFiles(fsys, dir, from.File)
	if err != nil {
		return nil, err
	}
	anywhere := from == Position{}
	if anywhere && len(numbers) > 0 {
		from.File = numbers[0]
	}
	s := salvager{last: from.Event, anywhere: anywhere, visit: visit, salts: map[uint64]uint32{from.File: c.Salt}}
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
	c.From = from
	if _, err := c.Read(nil); errors.Is(err, errs.ErrCorrupt) {
		s.damage = append([]error{err}, s.damage...)
	} else if err != nil {
		return s.damage, err
	}
	return s.damage, nil
}

type salvager struct {
	visit    Visit
	damage   []error
	last     uint64            // the last event visited
	anywhere bool              // the first event is not known yet
	before   uint64            // the event before the first one found
	salts    map[uint64]uint32 // by file, as far as they are known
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
		r.salt = cmp.Or(s.salts[number], r.salt)
	}
	if r.checkSalt(s.salts[number]) != nil {
		// The strict reader reports it. The files after it may be as foreign, so they get a salt that none has.
		s.salts[number+1] = s.salts[number]
		return nil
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
			s.salts[number+1] = nextSalt(payload)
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
