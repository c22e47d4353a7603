// Importing makes what it takes to measure the command's import: an empty store, and the same rows for its
// table Person as JSON and as CSV.
//
//	go run ./probes/importing -rows 100000 DIR
//	time -v worktable import DIR/store Person DIR/people.csv
package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/worktable/worktable/tests/imported"
)

func main() {
	rows := flag.Int("rows", 100_000, "how many rows to write")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: importing [-rows N] DIR")
	}
	dir := flag.Arg(0)
	db, err := imported.OpenDB(filepath.Join(dir, "store"))
	if err != nil {
		log.Fatal(err)
	}
	err = errors.Join(db.Close(),
		write(filepath.Join(dir, "people.csv"), *rows, "id,first name,active,balance,birthday,tags,address city\n",
			`%d,Person %[1]d,%t,%d.25,%s,"[""a"",""b""]",Oslo`),
		write(filepath.Join(dir, "people.json"), *rows, "",
			`{"id":%d,"first_name":"Person %[1]d","Active":%t,"Balance":%d.25,"birthday":%q,"Tags":["a","b"],"address":{"City":"Oslo"}}`))
	if err != nil {
		log.Fatal(err)
	}
}

func write(name string, rows int, header, format string) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	fmt.Fprint(out, header)
	for id := 1; id <= rows; id++ {
		fmt.Fprintf(out, format+"\n", id, id%2 == 0, id%5000, time.Unix(int64(id)*1000, 0).UTC().Format(time.DateTime))
	}
	return errors.Join(out.Flush(), file.Close())
}
