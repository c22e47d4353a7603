package main

import (
	"bytes"
	"errors"
	"fmt"
	"html"
	"os"
	"slices"

	"github.com/worktable/worktable/probes/internal/trial"
	"github.com/worktable/worktable/probes/peers/internal/engines"
)

// A panel is a small bar chart of one metric, with a bar for each engine. Each panel has a linear scale
// of its own, from zero.
type panel struct {
	metric, title string
	unit          trial.Unit
}

// The layout, in pixels.
const (
	margin      = 20
	columns     = 3
	panelWidth  = 310
	labelWidth  = 104
	longestBar  = 130
	barPitch    = 19
	barHeight   = 13
	titleHeight = 26
	chartWidth  = 2*margin + columns*panelWidth
)

const chartStyle = `text{font-family:Helvetica,Arial,sans-serif;font-size:12px;fill:#24292f}
.section{font-size:16px;font-weight:bold}.title{font-size:13px;font-weight:bold}.note{fill:#57606a}`

var barColours = map[string]string{engines.WorkTable: "#0b62c4", engines.Hashed: "#7db4ee"}

const peerColour = "#a6adb5"

type canvas struct{ bytes.Buffer }

func (c *canvas) text(x, y int, attributes, text string) {
	fmt.Fprintf(c, `<text x="%d" y="%d" %s>%s</text>`+"\n", x, y, attributes, html.EscapeString(text))
}

// writeChart draws the first outcome of each suite that has panels.
func writeChart(path string, outcomes []outcome) error {
	var body canvas
	y := margin
	for _, o := range slices.CompactFunc(slices.Clone(outcomes), func(a, b outcome) bool { return a.suite == b.suite }) {
		if len(o.suite.panels) == 0 {
			continue
		}
		body.text(margin, y+16, `class="section"`, o.suite.title+": "+o.String())
		y += titleHeight + 6
		for row := range slices.Chunk(o.suite.panels, columns) {
			for column, p := range row {
				body.panel(margin+column*panelWidth, y, p, o)
			}
			y += titleHeight + len(o.engines)*barPitch + 12
		}
		y += 8
	}
	if body.Len() == 0 {
		return errors.New("-chart needs the memory or the disk suite")
	}
	body.text(margin, y+6, `class="note"`, "Shorter is better. Medians; each panel has its own linear scale. "+trial.Machine()+".")
	svg := fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img">
<title>WorkTable beside its peers</title>
<style>%[3]s</style>
<rect width="%[1]d" height="%[2]d" fill="#fff"/>
%[4]s</svg>
`, chartWidth, y+6+margin, chartStyle, body.String())
	return os.WriteFile(path, []byte(svg), 0o644)
}

func (c *canvas) panel(x, y int, p panel, o outcome) {
	c.text(x, y+14, `class="title"`, p.title)
	var values []float64
	for _, engine := range o.engines {
		values = append(values, o.results[engine][p.metric].Median())
	}
	for i, engine := range o.engines {
		top, width := y+titleHeight+i*barPitch, max(1, int(longestBar*values[i]/slices.Max(values)+0.5))
		colour, ours := barColours[engine]
		if !ours {
			colour = peerColour
		}
		c.text(x+labelWidth-6, top+barHeight-2, `text-anchor="end"`, engine)
		fmt.Fprintf(c, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`+"\n", x+labelWidth, top, width, barHeight, colour)
		c.text(x+labelWidth+width+5, top+barHeight-2, `class="note"`, p.unit(values[i]))
	}
}
