package program

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// nameWithLibrary returns the name while a file is mapped as code, as the loader maps a library or a plugin.
func nameWithLibrary(t *testing.T, code string) string {
	path := filepath.Join(t.TempDir(), "my plugin.so")
	if err := os.WriteFile(path, []byte(code), 0o600); err != nil {
		t.Fatal(err)
	}
	f, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = f.Close() }() // it was only read
	mapped, err := syscall.Mmap(int(f.Fd()), 0, len(code), syscall.PROT_READ|syscall.PROT_EXEC, syscall.MAP_PRIVATE)
	if err != nil {
		t.Skip("the temporary directory holds no code:", err)
	}
	name := Name()
	if err := syscall.Munmap(mapped); err != nil {
		t.Fatal(err)
	}
	return name
}

func TestChangedLibraryOrPluginChangesTheName(t *testing.T) {
	alone, first := Name(), nameWithLibrary(t, "one")
	if first == alone || first == nameWithLibrary(t, "two") {
		t.Error("the name does not depend on the library's code")
	}
	if first != nameWithLibrary(t, "one") || alone != Name() {
		t.Error("the same code has two names")
	}
}
