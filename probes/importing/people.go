package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"reflect"
	"time"

	"github.com/worktable/worktable/internal/importer"
	"github.com/worktable/worktable/tests/imported"
)

func person(id int) imported.Person {
	return imported.Person{
		ID: int64(id), FirstName: fmt.Sprint("Person ", id), Active: id%2 == 0, Balance: float64(id%5000) + 0.25,
		Born: time.Unix(int64(id)*1000, 0).UTC(), Tags: []string{"a", "b"}, Home: &imported.Address{City: "Oslo"},
	}
}

func writePeople(name string, format importer.Format, rows int) error {
	header, line := "id,first name,active,balance,birthday,tags,address city\n", `%d,%s,%t,%v,%s,"[""a"",""b""]",Oslo`
	if format == importer.JSON {
		header, line = "", `{"id":%d,"first_name":%q,"Active":%t,"Balance":%v,"birthday":%q,"Tags":["a","b"],"address":{"City":"Oslo"}}`
	}
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	_, _ = out.WriteString(header) // Flush repeats an error
	for id := 1; id <= rows; id++ {
		p := person(id)
		_, _ = fmt.Fprintf(out, line+"\n", p.ID, p.FirstName, p.Active, p.Balance, p.Born.Format(time.DateTime))
	}
	return errors.Join(out.Flush(), file.Close())
}

// checkPeople fails unless a store has exactly the rows that writePeople writes.
func checkPeople(dir string, rows int) (err error) {
	db, err := imported.OpenDB(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if n := db.Person.Len(); n != rows {
		return fmt.Errorf("the store has %d rows", n)
	}
	for id := 1; id <= rows; id++ {
		if got, _ := db.Person.Get(int64(id)); !reflect.DeepEqual(got, person(id)) {
			return fmt.Errorf("row %d is %+v", id, got)
		}
	}
	return nil
}
