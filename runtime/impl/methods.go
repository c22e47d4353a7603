package impl

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"github.com/worktable/worktable/persist/keyplan"
	"io"
	"os"
	"runtime"
	"strings"
	"sync"
)

// withMethods lets a plan run the methods whose results are keys.
func (r *rowType) withMethods(plan *keyplan.Plan) *keyplan.Plan {
	// One program can have two versions of a row type, as a test of an upgrade does.
	code := sha256.Sum256(fmt.Appendln(nil, programName(), r.goType.PkgPath(), r.goType.Name()))
	return plan.WithMethods(hex.EncodeToString(code[:16]), func(encoded string) (string, error) {
		var e Encoder
		r.encode(&e, r.decoded(strings.Clone(encoded))) // a method may keep a string of its row
		if err := e.Err(); err != nil {
			return "", fmt.Errorf("computing the keys of methods: %w", err)
		}
		return string(e.Bytes()), nil
	})
}

// programName tells this program from any whose methods could give other keys. If its file cannot be
// read, the name is one that no store has, which only costs a check of the keys at each open.
var programName = sync.OnceValue(func() string {
	name, err := hashExecutable()
	if err != nil {
		return rand.Text()
	}
	return name
})

func hashExecutable() (string, error) {
	path, err := os.Executable()
	if runtime.GOOS == "linux" {
		path, err = "/proc/self/exe", nil // still the running code after a deployment has replaced the file
	}
	if err != nil {
		return "", err
	}
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }() // it was only read
	hash := sha256.New()
	if _, err := io.Copy(hash, f); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)[:16]), nil
}
