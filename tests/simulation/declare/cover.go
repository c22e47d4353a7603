package declare

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
)

const (
	programCount = 3
	// MaxTables is the most tables of a program.
	MaxTables  = 5
	maxClauses = 8
	// primaryTries takes about a second.
	primaryTries = 100_000
	// sampleSize is how many clauses a choice looks at. More would cost time, and save no table.
	sampleSize = 20_000
)

// A Goal is the pairs of options that designs have yet to cover.
type Goal struct {
	InClause Pairs // on one index other than the primary key
	InTable  Pairs // anywhere in one table; those of its primary key are onPrimary
}

// A Space is every clause that the generator accepts.
type Space struct{ primaries, secondaries []Clause }

// NewSpace lists the clauses, which takes a fraction of a second.
func NewSpace() *Space {
	return &Space{accepted(primaryKeys, primaryChoices), accepted(secondaryKeys, secondaryChoices)}
}

// Goal returns every pair that some table could have.
func (s *Space) Goal() (goal Goal) {
	var secondary Options
	for _, c := range s.secondaries {
		goal.InClause.add(c.Options)
		secondary |= c.Options &^ Forms
	}
	for _, c := range s.primaries {
		goal.InTable.add(onPrimary(c.Options) | secondary)
	}
	goal.InTable.remove(onPrimary(Volatile) | Persist)
	return goal
}

// Reach takes the pairs of a design off the goal.
func (g *Goal) Reach(design Design) {
	for _, c := range design[1:] {
		g.InClause.remove(c.Options)
	}
	g.InTable.remove(design.options())
}

func (d Design) options() Options {
	all := onPrimary(d[0].Options)
	for _, c := range d[1:] {
		all |= c.Options
	}
	return all
}

// Cover returns the designs of some programs that reach the whole goal with so many tables, or nil if it has
// failed. Another seed may then succeed.
func (s *Space) Cover(tables int, seed uint64) [][]Design {
	c := cover{Space: s, goal: s.Goal(), rng: rand.New(rand.NewPCG(seed, 0))}
	programs := make([][]Design, programCount)
	for n, primary := range c.choosePrimaries(tables) {
		programs[n%programCount] = append(programs[n%programCount], c.complete(primary, programs[n%programCount]))
	}
	if c.goal != (Goal{}) {
		return nil
	}
	return programs
}

type cover struct {
	*Space
	goal Goal
	rng  *rand.Rand
}

// A table has one primary key, and these options exclude many of each other. So they decide the number of tables.
const scarce = Congee | Arctic | BTree | Persist | Volatile | Desc | DescSome | Fold | FoldSome | Ref | Cascade | Expire | ExpireAfter | Auto

// choosePrimaries replaces one key at a time at random, and keeps any change that loses no pair of scarce options.
// Key n is for program n%programCount. It returns nil unless they come to have all.
func (c *cover) choosePrimaries(tables int) []Clause {
	choices := slices.DeleteFunc(slices.Clone(c.primaries), func(c Clause) bool { return c.Options&^scarce != 0 })
	keys := slices.Repeat([]Clause{{Options: Persist, Key: "int"}}, tables)
	for tries, least := 0, math.MaxInt; least > 0; tries++ {
		if tries == primaryTries {
			return nil
		}
		next := slices.Clone(keys)
		next[c.rng.IntN(tables)] = choices[c.rng.IntN(len(choices))]
		if missing, ok := c.missingPairs(next); ok && missing <= least {
			keys, least = next, missing
		}
	}
	return keys
}

// missingPairs counts those of scarce options, and gives the references their targets if all can have one.
func (c *cover) missingPairs(keys []Clause) (missing int, ok bool) {
	left, programs := c.goal.InTable, [programCount][]Design{}
	for n := range keys {
		earlier := &programs[n%programCount]
		// The first release of each program must store something.
		if len(*earlier) == 0 && !keys[n].Options.Has(Persist) || !c.findTarget(&keys[n], keys[n], *earlier) {
			return 0, false
		}
		*earlier = append(*earlier, keys[n:n+1])
		left.remove(onPrimary(keys[n].Options))
	}
	return left.between(onPrimary(scarce), onPrimary(scarce)), true
}

// complete makes a table of a primary key, by adding whatever gains most. It may refer to earlier ones.
func (c *cover) complete(primary Clause, earlier []Design) Design {
	for _, option := range []Options{Named, StoredName, Revision, Revision | History, NonZero, Check, Hidden, Codec, Marshaler, Skipped} {
		if c.goal.InTable.between(onPrimary(option), onPrimary(primary.Options|option)|(1<<optionCount-1)) > 0 {
			primary.Options |= option
		}
	}
	design := Design{primary}
	for c.goal.Reach(design); len(design) < maxClauses; c.goal.Reach(design) {
		inTable := design.options()
		clause, gain := c.best(func(clause Clause) int {
			return c.goal.InClause.between(clause.Options, clause.Options) + 2*c.goal.InTable.between(clause.Options, inTable|clause.Options)
		}, func(clause *Clause) bool {
			return clause.fitsTable(primary) && c.findTarget(clause, primary, append(slices.Clip(earlier), design))
		})
		if gain == 0 {
			break
		}
		design = append(design, clause)
	}
	return design
}

// best returns the secondary clause with the most gain among a sample, and of those the one with the fewest options.
// complete fills in its target, or refuses it.
func (c *cover) best(gainOf func(Clause) int, complete func(*Clause) bool) (best Clause, gain int) {
	count := func(c Clause) int { return bits.OnesCount64(uint64(c.Options)) }
	gain = -1
	for range sampleSize {
		clause := c.secondaries[c.rng.IntN(len(c.secondaries))]
		if g := gainOf(clause); (g > gain || g == gain && count(clause) < count(best)) && complete(&clause) {
			best, gain = clause, g
		}
	}
	return best, gain
}

// findTarget gives a reference one of the tables that it could lead to.
func (c *cover) findTarget(clause *Clause, ownPrimary Clause, tables []Design) bool {
	if !clause.Options.Has(Ref | Cascade) {
		return true
	}
	for _, n := range c.rng.Perm(len(tables)) {
		if target := tables[n][0]; clause.canReferTo(target) && (target.Options.Has(Persist) || ownPrimary.Options.Has(Volatile)) {
			clause.Target = n
			return true
		}
	}
	return false
}
