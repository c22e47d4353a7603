package convert

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/worktable/worktable/persist/internal/jsondiff"
	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

// opaque tries a value that a marshaler or a codec made on the program's code, and returns the rest of
// data. The value keeps its bytes, unless they hold something that the program has said may go.
func (w *rewriter) opaque(c *conversion, data string) string {
	content, isZero, rest := rowcodec.CutContent(c.from.Kind, data)
	value := data[:len(data)-len(rest)]
	if !isZero && w.err == nil && !c.to.Carries { // the split tries one that carries
		value, w.err = w.readable(c, value, content)
	}
	w.out = append(w.out, value...)
	return rest
}

func (w *rewriter) readable(c *conversion, value, content string) (string, error) {
	s := w.step
	again, err := c.reader.Read(content)
	switch {
	case err != nil && !s.migrates():
		return "", fmt.Errorf("%w: field %s holds a value that %v does not read (%w): correct the value with the program that wrote it "+
			"or with worktable import -upsert, or convert it with %s", errs.ErrSchema, c.at.full, c.from, err, s.migrationAdvice())
	case err != nil:
		s.ledger.holdsValue(c.at.field)
		if again != "" {
			return nilable(again), nil
		}
		zero, zeroErr := s.to.AppendZero(nil, c.to, s.to.Zeros)
		if zeroErr != nil {
			return "", fmt.Errorf("%w: field %s holds a value that %v does not read (%w), and its zero value cannot be stored (%w): "+
				"give the field a new name, and make it a pointer", errs.ErrSchema, c.at.full, c.from, err, zeroErr)
		}
		return string(zero), nil
	case c.from.Kind != schema.JSON:
		return value, nil
	}
	losses := w.finder(c.to).Losses(content, again)
	for _, loss := range losses {
		switch at := c.at.inside(loss.Field); {
		case (!loss.Altered || s.migrates()) && s.mayDropMember(at):
		case s.migrates():
			s.ledger.holdsValue(c.at.field)
		case loss.Altered:
			return "", fmt.Errorf("%w: field %s holds a value that its declared type would change: convert it with %s",
				errs.ErrSchema, at.full, s.migrationAdvice())
		default:
			return "", fmt.Errorf("%w: stored field %s is gone: if it was renamed, tag the new field `json:%q`; to discard its values, "+
				"pass wt.AllowDrop(%[2]q)", errs.ErrSchema, at.full, at.full[strings.LastIndex(at.full, ".")+1:])
		}
	}
	if len(losses) > 0 {
		return nilable(again), nil
	}
	return value, nil
}

// finder returns the one for a declared type that is stored as JSON.
func (w *rewriter) finder(typ *schema.Type) *jsondiff.Finder {
	if w.finders[typ] == nil {
		if w.finders == nil {
			w.finders = map[*schema.Type]*jsondiff.Finder{}
		}
		reader := w.step.to.Readers[typ]
		w.finders[typ] = &jsondiff.Finder{Reread: reader.Read, Same: reader.Same, Field: reader.Field}
	}
	return w.finders[typ]
}

// nilable returns JSON or other bytes as they lie in a row.
func nilable(text string) string {
	return string(binary.AppendUvarint(nil, uint64(len(text))+1)) + text
}
