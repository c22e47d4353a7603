package indexbench

import (
	"cmp"

	"github.com/tidwall/btree"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/artfork/arctic"
	"github.com/worktable/worktable/artfork/congee"
)

const mapName = "map"

// Backends returns the indexes that need nothing outside this module.
func Backends() []Backend {
	return []Backend{
		{"congee", func(kind string) Index {
			if kind == Text {
				return nil
			}
			return &congeeIndex{Tree: congee.New(8)}
		}},
		{"arctic", func(string) Index { return &arcticIndex{Tree: arctic.New()} }},
		{"btree", func(kind string) Index {
			if kind == Text {
				return &textTree{}
			}
			return &numberTree{}
		}},
		{mapName, func(kind string) Index {
			if kind == Text {
				return textMap{}
			}
			return numberMap{}
		}},
	}
}

// The adapters are spelt out, since a generic one would add an indirect call to every operation.

type congeeIndex struct {
	*congee.Tree
	scanner
}

func (x *congeeIndex) Insert(key Key, link uint32)     { x.Tree.Insert(key.Bytes, link) }
func (x *congeeIndex) Get(key Key) (uint32, bool)      { return x.Tree.Get(key.Bytes) }
func (x *congeeIndex) Delete(key Key)                  { x.Tree.Delete(key.Bytes) }
func (x *congeeIndex) Scan(from Key, limit int) uint64 { return x.sum(x.Tree.Scan, from, limit) }

type arcticIndex struct {
	*arctic.Tree
	scanner
}

func (x *arcticIndex) Insert(key Key, link uint32)     { x.Tree.Insert(key.Bytes, link) }
func (x *arcticIndex) Get(key Key) (uint32, bool)      { return x.Tree.Get(key.Bytes) }
func (x *arcticIndex) Delete(key Key)                  { x.Tree.Delete(key.Bytes) }
func (x *arcticIndex) Scan(from Key, limit int) uint64 { return x.sum(x.Tree.Scan, from, limit) }

type scanner struct{ batch artfork.Batch }

func (s *scanner) sum(scan func(artfork.Range, int, *artfork.Batch), from Key, limit int) (sum uint64) {
	s.batch.Reset()
	s.batch.LinksOnly = true
	scan(artfork.Range{Low: from.Bytes}, limit, &s.batch)
	for _, link := range s.batch.Links {
		sum += uint64(link)
	}
	return sum
}

type numberTree struct{ btree.Map[uint64, uint32] }

func (x *numberTree) Insert(key Key, link uint32)     { x.Set(key.Number, link) }
func (x *numberTree) Get(key Key) (uint32, bool)      { return x.Map.Get(key.Number) }
func (x *numberTree) Delete(key Key)                  { x.Map.Delete(key.Number) }
func (x *numberTree) Scan(from Key, limit int) uint64 { return sumTree(&x.Map, from.Number, limit) }

type textTree struct{ btree.Map[string, uint32] }

func (x *textTree) Insert(key Key, link uint32)     { x.Set(key.Bytes, link) }
func (x *textTree) Get(key Key) (uint32, bool)      { return x.Map.Get(key.Bytes) }
func (x *textTree) Delete(key Key)                  { x.Map.Delete(key.Bytes) }
func (x *textTree) Scan(from Key, limit int) uint64 { return sumTree(&x.Map, from.Bytes, limit) }

func sumTree[K cmp.Ordered](tree *btree.Map[K, uint32], from K, limit int) (sum uint64) {
	tree.Ascend(from, func(_ K, link uint32) bool {
		sum += uint64(link)
		limit--
		return limit > 0
	})
	return sum
}

type numberMap map[uint64]uint32

func (x numberMap) Insert(key Key, link uint32) { x[key.Number] = link }
func (x numberMap) Get(key Key) (uint32, bool)  { link, ok := x[key.Number]; return link, ok }
func (x numberMap) Delete(key Key)              { delete(x, key.Number) }
func (x numberMap) Len() int                    { return len(x) }

type textMap map[string]uint32

func (x textMap) Insert(key Key, link uint32) { x[key.Bytes] = link }
func (x textMap) Get(key Key) (uint32, bool)  { link, ok := x[key.Bytes]; return link, ok }
func (x textMap) Delete(key Key)              { delete(x, key.Bytes) }
func (x textMap) Len() int                    { return len(x) }
