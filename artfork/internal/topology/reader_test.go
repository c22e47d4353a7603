package topology

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"
)

func TestLeafAgreesWithEdgeAndLink(t *testing.T) {
	rng, taken := rand.New(rand.NewPCG(1, 1)), 0
	for range 50_000 {
		block := make([]byte, 70+rng.IntN(20))
		for i := range block {
			block[i] = byte(rng.Uint32()) >> rng.IntN(2) * 7 >> rng.IntN(2)
		}
		block[0], block[1] = block[0]&^7|byte(rng.IntN(3)), block[1]>>rng.IntN(8)
		last, maxLabel := []uint32{0, rng.Uint32() / 2, math.MaxUint32 - 1}[rng.IntN(3)], rng.IntN(100)
		quick, slow := Reader{block: block, lastLink: last}, Reader{block: block, lastLink: last}
		leaf, label := quick.Leaf(maxLabel)
		if leaf.Empty() {
			if quick.at != 0 || quick.lastLink != last {
				t.Fatalf("Leaf refused %x, and yet read some of it", block)
			}
			continue
		}
		taken++
		typ, wantLabel := slow.Edge(maxLabel)
		link := slow.Link()
		if slow.Failed() || typ != Leaf || !bytes.Equal(label, wantLabel) || leaf.Link() != link || quick.at != slow.at || quick.lastLink != link {
			t.Fatalf("%x: Leaf gave %x and %d; Edge and Link gave %x and %d, with error %v", block, label, leaf.Link(), wantLabel, link, slow.err)
		}
	}
	if taken < 2000 {
		t.Errorf("only %d records were leaves", taken)
	}
}
