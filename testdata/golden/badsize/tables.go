package badsize

type Huge struct {
	ID    int `wt:"pk"`
	Cells [1 << 12][1 << 12]int16
}

type Two[T any] struct{ A, B *T }

type Eight[T any] struct {
	A, B, C, D, E, F, G, H *Two[T]
}

type Wide struct {
	ID   int `wt:"pk"`
	Tree Eight[Eight[Eight[Eight[Eight[Eight[Eight[Eight[int]]]]]]]]
}
