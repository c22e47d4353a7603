package table

import "io"

// tickEntries is how many index entries are handled between ticks.
const tickEntries = 4096

// pacer ticks now and then in a loop whose steps are too short to tick each.
type pacer struct {
	tick  func(int64) error
	steps int
}

func (p *pacer) step() error {
	p.steps++
	if p.steps%tickEntries != 0 {
		return nil
	}
	return p.tick(0)
}

// ticking lets a tick end an import or export.
type ticking struct {
	tick func(int64) error
	in   io.Reader
	out  io.Writer
}

func (t ticking) Read(b []byte) (int, error) {
	if err := t.tick(0); err != nil {
		return 0, err
	}
	return t.in.Read(b)
}

func (t ticking) Write(b []byte) (int, error) {
	if err := t.tick(0); err != nil {
		return 0, err
	}
	return t.out.Write(b)
}
