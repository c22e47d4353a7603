// Crash kills a real process that makes transfers between accounts: while it writes, after SIGSTOP,
// during recovery and during schema changes. After each kill it checks that every acknowledged
// transfer is there, that every balance follows from whole transfers, and every index against the rows.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"time"

	"github.com/worktable/worktable/probes/internal/trial"
	wt "github.com/worktable/worktable/runtime"
)

// A moment is what a child is doing when it is killed.
type moment int

const (
	writing moment = iota
	stopped
	recovering
	changingSchema
	moments
)

var momentNames = [moments]string{"while writing", "after SIGSTOP", "during recovery", "during a schema change"}

func main() {
	if err := dispatch(); err != nil {
		fmt.Fprintln(os.Stderr, "crash:", err)
		os.Exit(1)
	}
}

func dispatch() error {
	if encoded := os.Getenv(childVariable); encoded != "" {
		return runChild(encoded)
	}
	kills := trial.Size(500)
	flag.Var(&kills, "kills", "least `number` of kills: 30% during recovery, 15% during schema changes, 10% after a stop")
	parent := flag.String("dir", "", "`directory` to make the store in (default: the temporary one)")
	flag.Parse()
	dir, err := os.MkdirTemp(*parent, "worktable-crash-")
	if err != nil {
		return err
	}
	if err := run(os.Stdout, dir, int(kills)); err != nil {
		return fmt.Errorf("%w\nthe store is kept in %s", err, dir)
	}
	return os.RemoveAll(dir)
}

type probe struct {
	auditor
	kills    [moments]int
	switched int                    // kills during a schema change that left the new schema
	window   [moments]time.Duration // how long recovery and a schema change last took
	said     map[string]int
}

func run(out io.Writer, dir string, kills int) error {
	b, err := openBank(dir, false)
	if err != nil {
		return err
	}
	if err := errors.Join(b.prepare(), b.store.Close()); err != nil {
		return err
	}
	share := func(percent int) int { return (kills*percent + 99) / 100 }
	quota := [moments]int{share(45), share(10), share(30), share(15)}
	if !canStop {
		quota[writing], quota[stopped] = quota[writing]+quota[stopped], 0
	}
	p := probe{auditor: auditor{dir: dir}, said: map[string]int{}}
	for round := 1; ; round++ {
		var due []moment
		for m := range moments {
			for range quota[m] - p.kills[m] {
				due = append(due, m)
			}
		}
		if len(due) == 0 {
			p.report(out, round-1)
			return nil
		}
		aim := due[rand.N(len(due))]
		if err := p.round(aim); err != nil {
			return fmt.Errorf("kill %d, %s: %w", round, momentNames[aim], err)
		}
	}
}

// round starts a child, kills it, and checks the store. A kill counts for the moment that it hit.
func (p *probe) round(aim moment) error {
	j := job{p.dir, p.newSchema != (aim == changingSchema), []time.Duration{0, 5 * time.Millisecond}[rand.N(2)]}
	c, err := startChild(j)
	if err != nil {
		return err
	}
	if err := errors.Join(p.waitFor(aim, c), c.kill()); err != nil {
		return err
	}
	if err := p.check(c.acknowledged, aim == changingSchema); err != nil {
		return err
	}
	if c.said[msgOpened] > 0 && p.newSchema != j.NewSchema {
		return errors.New("a finished schema change was lost")
	}
	if aim == recovering && c.said[msgOpened] > 0 || aim == changingSchema && c.said[msgPrepared] > 0 {
		aim = writing
	}
	p.kills[aim]++
	if aim == changingSchema && p.newSchema == j.NewSchema {
		p.switched++
	}
	for msg, n := range c.said {
		p.said[msg] += n
	}
	return nil
}

// waitFor returns when the child is likely to be at the moment.
func (p *probe) waitFor(aim moment, c *child) error {
	if aim == recovering || aim == changingSchema {
		if err := c.await(msgOpening); err != nil {
			return err
		}
		if aim == changingSchema && rand.N(3) == 0 { // the drop and the clean-up are brief, and need aiming at
			err := c.await(msgOpened)
			c.sleep(rand.N(time.Millisecond))
			return err
		}
		// The window follows the machine: it widens after a hit, and shrinks to fit after a miss.
		start, end := time.Now(), map[moment]string{recovering: msgOpened, changingSchema: msgPrepared}[aim]
		c.listen(end, rand.N(p.window[aim]+time.Millisecond))
		p.window[aim] += p.window[aim]/3 + time.Millisecond
		if c.said[end] > 0 {
			p.window[aim] = time.Since(start)
		}
		return nil
	}
	if err := c.await(msgAcknowledged); err != nil {
		return err
	}
	// However slow the machine, some children get past each kind of background work.
	c.listen([]string{msgAcknowledged, msgCheckpoint, msgCompaction}[rand.N(3)], 2*time.Second)
	c.sleep(rand.N(30 * time.Millisecond))
	if aim == writing {
		return nil
	}
	if err := c.stop(); err != nil {
		return err
	}
	c.sleep(rand.N(20 * time.Millisecond))
	b, err := openBank(p.dir, p.newSchema)
	if err == nil {
		return errors.Join(errors.New("opened the store of a stopped process"), b.store.Close())
	}
	if errors.Is(err, wt.ErrLocked) {
		return nil
	}
	return err
}

func (p *probe) report(out io.Writer, kills int) {
	fmt.Fprintf(out, "%s\n\n%d kills, and the store was right after each:\n", trial.Machine(), kills)
	for m, name := range momentNames {
		fmt.Fprintf(out, "%7d %s\n", p.kills[m], name)
	}
	var transfers uint32
	for _, made := range p.made {
		transfers += made
	}
	fmt.Fprintf(out, "\nOf the schema changes, %d had switched and %d had not.\n", p.switched, p.kills[changingSchema]-p.switched)
	fmt.Fprintf(out, "The children made %d transfers, %d checkpoints and %d compactions, and dropped %d tables.\n",
		transfers, p.said[msgCheckpoint], p.said[msgCompaction], p.said[msgDropped])
}
