package main

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/worktable/worktable/cmd/worktablegen/internal/source"
)

// An output is the generated file as the run found it.
type output struct {
	path    string
	text    []byte // with Unix line ends, whatever the checkout has
	missing bool
}

// readOutput refuses a file that someone else wrote.
func readOutput(path string) (output, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return output{path: path, missing: true}, nil
	} else if err != nil {
		return output{}, err
	}
	o := output{path: path, text: bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))}
	if !o.replaceable() {
		return o, fmt.Errorf("%s was not written by worktablegen, so it is left alone; move it away, or choose another -output", path)
	}
	return o, nil
}

func (o output) replaceable() bool {
	// The header need not be the first line: a licence or a merge conflict may come before it.
	text, header := bytes.TrimPrefix(o.text, []byte("\uFEFF")), []byte(source.Header)
	if bytes.HasPrefix(header, bytes.TrimSpace(text)) || bytes.HasPrefix(text, header) || bytes.Contains(text, append([]byte("\n"), header...)) {
		return true
	}
	file, err := parser.ParseFile(token.NewFileSet(), o.path, text, parser.ParseComments)
	if err != nil {
		return filepath.Base(o.path) == defaultOutput // under our own name, this is a wrecked output
	}
	return len(file.Decls) == 0 && len(file.Comments) == 0
}

func (o output) check(code []byte) error {
	switch {
	case o.missing:
		return fmt.Errorf("%s is missing; run go generate", o.path)
	case !bytes.Equal(o.text, code):
		return fmt.Errorf("%s is stale; run go generate", o.path)
	}
	return nil
}

// replace swaps in the new file whole. A current file is not touched, so that watchers stay quiet.
func (o output) replace(code []byte) error {
	if bytes.Equal(o.text, code) {
		return nil
	}
	temp := filepath.Join(filepath.Dir(o.path), ".worktablegen-"+rand.Text())
	err := os.WriteFile(temp, code, 0o666)
	if err == nil {
		err = os.Rename(temp, o.path)
	}
	if err != nil {
		_ = os.Remove(temp) // it may not exist, and the first error is the one to report
		return fmt.Errorf("writing %s: %w", o.path, err)
	}
	return nil
}
