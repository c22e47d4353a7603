package congee

import "github.com/worktable/worktable/artfork"

// ScanLinks puts the links of the first limit entries of r in out, which must be empty. If it stops at
// the limit, out.Keys is the last entry's key.
func (t *Tree) ScanLinks(r artfork.Range, limit int, out *artfork.Batch) {
	t.Scan(r, limit, out)
	var last []byte
	if limit > 0 && len(out.Links) == limit {
		last = out.Key(limit - 1)
	}
	out.Keys, out.Ends = append(out.Keys[:0], last...), out.Ends[:0]
}
