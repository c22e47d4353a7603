package impl

import (
	"fmt"
	"github.com/worktable/worktable/persist/rowcodec"
	"sync"
)

// A Projection says where the fields of a projection lie in its table's rows.
type Projection struct {
	Of    *Def
	Paths [][]string

	once    sync.Once
	finders []rowcodec.Finder
}

// Finders returns a finder for each path.
func (p *Projection) Finders() []rowcodec.Finder {
	p.once.Do(p.compile)
	return p.finders
}

func (p *Projection) compile() {
	for _, path := range p.Paths {
		finder, err := p.Of.rowType().plan.Finder(path)
		if err != nil {
			panic(fmt.Errorf("worktable: the generated code is damaged; run go generate: %w", err))
		}
		p.finders = append(p.finders, finder)
	}
}
