// Maps measures WorkTable beside hand-written maps under a lock, and holds each ratio against its target.
// "go run -C probes/peers . -quick" adds statedb.
//
//	go run ./probes/maps
//	go run ./probes/maps -work scan -rows 10k -keys random -cpuprofile cpu.prof
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime/pprof"
	"strings"

	"github.com/worktable/worktable/probes/internal/bare"
)

func main() {
	o := bare.Defaults()
	flag.Var(&o.Work, "work", "only these of "+strings.Join(bare.WorkNames(), ", "))
	flag.Var(&o.Keys, "keys", "only these kinds of primary key: "+strings.Join(bare.KeyNames, ", "))
	flag.Var(&o.Rows, "rows", "table sizes, such as 10k,1M")
	flag.Var(&o.Ops, "ops", "point operations in a round; scans make a twentieth of this")
	flag.IntVar(&o.Rounds, "rounds", o.Rounds, "turns that each table takes at each kind of operation")
	flag.IntVar(&o.Trials, "trials", o.Trials, "large tables that each engine builds, to time its writes")
	flag.BoolVar(&o.Processor, "cpu", false, "time by the processors' clocks, for a machine that has other work")
	profile := flag.String("cpuprofile", "", "write a CPU profile to this file; pprof -tagfocus phase=worktable-scan picks a phase")
	flag.Parse()
	log.SetFlags(0)
	if err := run(o, *profile); err != nil {
		log.Fatal("maps: ", err)
	}
}

func run(o bare.Options, profile string) error {
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q: choose with -work", flag.Arg(0))
	}
	if profile == "" {
		return bare.Run(os.Stdout, o)
	}
	file, err := os.Create(profile)
	if err != nil {
		return err
	}
	if err = pprof.StartCPUProfile(file); err == nil {
		err = bare.Run(os.Stdout, o)
		pprof.StopCPUProfile()
	}
	return errors.Join(err, file.Close())
}
