// Importing measures the time and the peak memory of the command's import, from CSV and from JSON, into an empty
// store. Each import runs in a process of its own, and then every row is checked.
//
//	go run ./probes/importing -rows 100k,1M
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/worktable/worktable/internal/importer"
	"github.com/worktable/worktable/probes/internal/trial"
	"github.com/worktable/worktable/tests/imported"
)

// The names in the folder of one import.
const storeName, inputName = "store", "people"

func main() {
	sizes := trial.Sizes{100_000, 1_000_000}
	flag.Var(&sizes, "rows", "the numbers of rows")
	child := flag.String("child", "", "internal: import the file of this `format` in the working directory")
	flag.Parse()
	var err error
	if *child != "" {
		err = runImport(importer.Format(*child))
	} else {
		err = report(sizes)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func report(sizes []int) error {
	fmt.Println(trial.Machine())
	table := trial.NewTable("Rows", "Format", "Time", "Processor time", "Peak memory")
	for _, rows := range sizes {
		for _, format := range []importer.Format{importer.CSV, importer.JSON} {
			cost, err := measure(format, rows)
			if err != nil {
				return fmt.Errorf("%d rows of %s: %w", rows, format, err)
			}
			table.Add(append([]string{trial.Count(rows), string(format)}, cost...)...)
		}
	}
	table.Print(os.Stdout)
	return nil
}

// measure returns the cells that runImport prints.
func measure(format importer.Format, rows int) (cost []string, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "importing-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	db, err := imported.OpenDB(filepath.Join(dir, storeName))
	if err != nil {
		return nil, err
	}
	if err := errors.Join(db.Close(), writePeople(filepath.Join(dir, inputName), format, rows)); err != nil {
		return nil, err
	}
	child := exec.Command(self, "-child", string(format))
	child.Dir, child.Stderr = dir, os.Stderr
	output, err := child.Output()
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(output, &cost); err != nil {
		return nil, err
	}
	return cost, checkPeople(filepath.Join(dir, storeName), rows)
}

// runImport does what the command does, and prints what that has cost.
func runImport(format importer.Format) error {
	start := time.Now()
	file, err := os.Open(inputName)
	if err != nil {
		return err
	}
	job := importer.Job{Dir: storeName, Inputs: []importer.Input{{Table: "Person", Format: format, Text: file}}}
	_, err = job.Run(context.Background())
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	peak, known := trial.PeakResident()
	if !known {
		peak = math.NaN()
	}
	return json.NewEncoder(os.Stdout).Encode([]string{trial.Nanos(float64(time.Since(start))), trial.Nanos(trial.ProcessorTime()), trial.Bytes(peak)})
}
