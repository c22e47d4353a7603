package expiry

import "iter"

// A vertex is a row's place in a directed graph, with what Tarjan's algorithm notes about it.
type vertex struct {
	node      *node
	number    int // in the order of discovery, from 1
	low       int // the least number that it reaches among the vertices that have no component yet
	component int // the number of the component's first vertex, or 0
}

// A search finds strongly connected components. It keeps its own stack, since a chain of rows can be
// millions long.
type search struct{ discovered int }

// components yields the components that start reaches and that were not yielded before. Each comes after
// all those that it reaches. edges is called once for each vertex. A slice is good until the next one.
func (s *search) components(start *vertex, edges func(*vertex) []*vertex) iter.Seq[[]*vertex] {
	type call struct {
		*vertex
		edges  []*vertex // that it has yet to follow
		height int       // of open, below this vertex
	}
	return func(yield func([]*vertex) bool) {
		var calls []call
		var open []*vertex
		enter := func(v *vertex) {
			s.discovered++
			v.number, v.low = s.discovered, s.discovered
			calls, open = append(calls, call{v, edges(v), len(open)}), append(open, v)
		}
		if start.number == 0 {
			enter(start)
		}
		for len(calls) > 0 {
			top := &calls[len(calls)-1]
			if len(top.edges) > 0 {
				next := top.edges[0]
				if next.number == 0 {
					enter(next) // and the edge is looked at again afterwards
					continue
				}
				if next.component == 0 {
					top.low = min(top.low, next.low)
				}
				top.edges = top.edges[1:]
				continue
			}
			calls = calls[:len(calls)-1]
			if top.low < top.number {
				continue
			}
			component := open[top.height:]
			open = open[:top.height]
			for _, v := range component {
				v.component = top.number
			}
			if !yield(component) {
				return
			}
		}
	}
}
