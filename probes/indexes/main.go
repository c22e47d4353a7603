// Indexes measures each index backend beside the others and a Go map, for dense, random and string keys.
// The "indexes" suite of probes/peers adds an outside radix tree.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/worktable/worktable/probes/internal/indexbench"
	"github.com/worktable/worktable/probes/internal/trial"
)

func main() {
	keys, ops := trial.Size(1_000_000), trial.Size(500_000)
	flag.Var(&keys, "keys", "keys in each index")
	flag.Var(&ops, "ops", "look-ups in each trial")
	trials := flag.Int("trials", 3, "trials of each index")
	flag.Parse()
	log.SetFlags(0)
	if err := run(os.Stdout, int(keys), int(ops), *trials); err != nil {
		log.Fatal(err)
	}
}

func run(w io.Writer, keys, ops, trials int) error {
	fmt.Fprintf(w, "%s\n\n%s\n\n", trial.Machine(), indexbench.Legend)
	for _, kind := range []string{indexbench.Dense, indexbench.Random, indexbench.Text} {
		var (
			names      []string
			contenders []trial.Contender
			agreed     uint64
		)
		for _, backend := range indexbench.Backends() {
			names = append(names, backend.Name)
			contenders = append(contenders, trial.Contender{Name: backend.Name, Run: func() (trial.Metrics, error) {
				metrics, checksum, err := indexbench.Measure(backend, kind, keys, ops)
				if agreed == 0 {
					agreed = checksum
				}
				if checksum != 0 && checksum != agreed {
					return nil, errors.New("its scans differ from those of the indexes before it")
				}
				return metrics, err
			}})
		}
		results, err := trial.Run(trials, contenders...)
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "### %s %s keys\n\n", trial.Count(keys), kind)
		indexbench.Print(w, names, results)
	}
	return nil
}
