// Command typecheck checks packages and their tests from source, for the system that GOOS and GOARCH
// name. Unlike go vet, it compiles none of what they import.
package main

import (
	"log"
	"os"

	"golang.org/x/tools/go/packages"
)

func main() {
	// With NeedDeps, types come from source instead of from the compiler.
	config := &packages.Config{Mode: packages.NeedImports | packages.NeedDeps | packages.NeedTypes, Tests: true}
	loaded, err := packages.Load(config, os.Args[1:]...)
	if err != nil {
		log.Fatal(err)
	}
	if packages.PrintErrors(loaded) > 0 {
		os.Exit(1)
	}
}
