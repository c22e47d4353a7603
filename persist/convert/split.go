package convert

import (
	"crypto/sha256"
	"fmt"

	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
)

// A splitter takes whole rows to their stored form.
type splitter struct {
	*nesting
	rewriter *rewriter // whose step made the rows
	err      error
}

func (n *nesting) split(w *rewriter, row string) (string, error) {
	s := splitter{nesting: n, rewriter: w}
	name := n.whole.Table.Name
	own, residue := s.value(n.whole.Table.Row, row, place{full: name, short: name})
	if s.err != nil {
		return "", s.err
	}
	return checkSize(n.stored, withResidue(own, residue))
}

func (s *splitter) value(typ *schema.Type, value string, at place) (own, residue string) {
	typ = s.whole.Table.Resolve(typ)
	switch {
	case !s.holds[typ] || typ.Kind != schema.Struct && typ.Kind != schema.Array && value[0] == 0:
		return value, ""
	case typ.Kind == schema.JSON:
		return s.json(typ, value, at)
	case typ.Kind == schema.Struct:
		return s.fields(typ, value, at)
	case typ.Kind == schema.Pointer:
		own, residue = s.value(typ.Elem, value[1:], at)
		return "\x01" + own, residue
	}
	var all chunks
	shape := s.stored.Shapes[s.own[typ]]
	own = mapElements(s.whole.Shapes[typ], shape, value, func(key, elem string) string {
		if typ.Key != nil {
			var lost string
			if key, lost = s.value(typ.Key, key, at); lost != "" { // two keys could become one
				s.err = misfit(at, "a key with a field that this release lacks")
			}
		}
		elem, residue := s.value(typ.Elem, elem, at)
		all.add(residue)
		return key + elem
	})
	if typ.Kind == schema.Array {
		return own, all.residue(nil)
	}
	return own, all.residue(func() string { return digestOf(shape, own) })
}

func (s *splitter) fields(typ *schema.Type, value string, at place) (own, residue string) {
	var kept []string
	var all chunks
	for i, value := range s.whole.Shapes[typ].AppendFields(nil, value) {
		f := &typ.Fields[i]
		if !s.hasChunk(typ, f) {
			kept = append(kept, value)
		} else if s.staysInRow(typ, f) {
			own, residue := s.value(f.Type, value, at.of(newMember(f, nil)))
			kept = append(kept, own)
			all.add(residue)
		} else if zero, _ := s.whole.AppendZero(nil, f.Type, nil); value == string(zero) {
			all.add("")
		} else {
			all.add(value)
		}
	}
	return buildStruct(s.stored.Shapes[s.own[typ]], kept), all.residue(nil)
}

func (s *splitter) json(typ *schema.Type, value string, at place) (own, residue string) {
	reader, ok := s.whole.Readers[typ]
	if !ok {
		return value, "" // the command leaves it to the next program
	}
	content, _, _ := rowcodec.CutContent(schema.JSON, value)
	again, err := reader.Read(content)
	if err != nil {
		s.err = misfit(at, fmt.Sprintf("a value that this release does not read (%v)", err))
		return value, ""
	}
	step := s.rewriter.step
	residue, losses := s.rewriter.finder(typ).Unread(content, again, func(field string) bool { return step.mayDropMember(at.inside(field)) })
	for _, loss := range losses {
		if loss.Altered {
			s.err = misfit(at.inside(loss.Field), "a value that does not fit this release's type")
		}
	}
	// The own part is what the program would write, or an update would seem to change a slice around it.
	if reader.IsZero(again) {
		return "\x00", residue
	}
	return nilable(again), residue
}

const digestSize = 16

// digestOf tells whether a program has left a value as it was. A time counts by its instant, since a write
// may note its zone more exactly than the last one did.
func digestOf(shape *rowcodec.Shape, value string) string {
	sum := sha256.Sum256(appendContent(nil, shape, value))
	return string(sum[:digestSize])
}

func appendContent(out []byte, shape *rowcodec.Shape, value string) []byte {
	const instantSize = 12
	switch {
	case shape.Kind == schema.Time:
		return append(out, value[:instantSize]...)
	case shape.Kind == schema.Struct:
		for i, field := range shape.AppendFields(nil, value) {
			out = appendContent(out, shape.Fields[i], field)
		}
		return out
	case shape.Elem == nil || shape.Kind != schema.Array && value[0] == 0:
		return append(out, value...)
	case shape.Kind == schema.Pointer:
		return appendContent(append(out, 1), shape.Elem, value[1:])
	}
	count, rest := shape.Elements(value)
	out = fmt.Appendf(out, "%d:", count)
	for range count {
		for _, part := range [2]*rowcodec.Shape{shape.Key, shape.Elem} {
			if part != nil {
				value, rest = part.Cut(rest)
				out = appendContent(out, part, value)
			}
		}
	}
	return out
}
