package convert

import (
	"github.com/worktable/worktable/persist/internal/jsondiff"
	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
)

// join returns the whole form of a stored row.
func (n *nesting) join(row string) (string, error) {
	_, residue := n.cutResidue(row)
	whole, _ := n.joinValue(n.whole.Table.Row, row, residue)
	return checkSize(n.whole, whole)
}

// joinValue returns a whole value, and as much of the residue as has found its place in it.
func (n *nesting) joinValue(typ *schema.Type, own, residue string) (whole, applied string) {
	typ = n.whole.Table.Resolve(typ)
	switch {
	case !n.holds[typ]:
		return own, ""
	case typ.Kind == schema.JSON:
		content, _, _ := rowcodec.CutContent(schema.JSON, own)
		if content, applied = jsondiff.Restore(content, residue); applied == "" {
			return own, ""
		}
		return nilable(content), applied
	case typ.Kind == schema.Struct:
		return n.joinFields(typ, own, residue)
	case typ.Kind != schema.Array && own[0] == 0:
		return own, ""
	case typ.Kind == schema.Pointer:
		whole, applied = n.joinValue(typ.Elem, own[1:], residue)
		return "\x01" + whole, applied
	}
	shape, digest := n.stored.Shapes[n.own[typ]], ""
	if typ.Kind != schema.Array && residue != "" {
		if digest = digestOf(shape, own); len(residue) < digestSize || residue[:digestSize] != digest {
			digest, residue = "", ""
		}
		residue = residue[len(digest):]
	}
	var all chunks
	whole = mapElements(shape, n.whole.Shapes[typ], own, func(key, elem string) string {
		if typ.Key != nil {
			key, _ = n.joinValue(typ.Key, key, "")
		}
		var chunk string
		chunk, residue = cutChunk(residue)
		elem, chunk = n.joinValue(typ.Elem, elem, chunk)
		all.add(chunk)
		return key + elem
	})
	return whole, all.residue(func() string { return digest })
}

func (n *nesting) joinFields(typ *schema.Type, own, residue string) (whole, applied string) {
	fields := make([]string, len(typ.Fields))
	copy(fields, n.stored.Shapes[n.own[typ]].AppendFields(nil, own)) // carried fields come last
	var all chunks
	for i := range typ.Fields {
		f := &typ.Fields[i]
		if !n.hasChunk(typ, f) {
			continue
		}
		var chunk string
		chunk, residue = cutChunk(residue)
		if n.staysInRow(typ, f) {
			fields[i], chunk = n.joinValue(f.Type, fields[i], chunk)
		} else if size, err := n.whole.Skip(f.Type, chunk); err == nil && size == len(chunk) {
			fields[i] = chunk
		} else {
			zero, _ := n.whole.AppendZero(nil, f.Type, nil) // a field without one is never carried
			fields[i], chunk = string(zero), ""
		}
		all.add(chunk)
	}
	return buildStruct(n.whole.Shapes[typ], fields), all.residue(nil)
}
