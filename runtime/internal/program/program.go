// Package program names the running code. Stored rows are only as good as the code that checked their
// values and computed their method keys, so a store notes which that was.
package program

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"sync"
)

// Name changes whenever the code does. If that cannot be told, each call gives a name that no store has,
// which only costs a check of the rows at each open.
func Name() string {
	files, known := codeFiles()
	var all []byte
	for _, path := range files {
		digest, err := digestOf(path)
		all, known = append(all, digest...), known && err == nil
	}
	if !known {
		return rand.Text()
	}
	sum := sha256.Sum256(all)
	return hex.EncodeToString(sum[:16])
}

// digests has those of code files by path. Running code does not change, so each file is read once.
var digests sync.Map

func digestOf(path string) ([]byte, error) {
	if digest, ok := digests.Load(path); ok {
		return digest.([]byte), nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }() // it was only read
	hash := sha256.New()
	if _, err := io.Copy(hash, f); err != nil {
		return nil, err
	}
	digest := hash.Sum(nil)
	digests.Store(path, digest)
	return digest, nil
}
