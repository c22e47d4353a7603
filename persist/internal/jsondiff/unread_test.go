package jsondiff

import (
	"encoding/json"
	"strings"
	"testing"
)

// FuzzUnread gives Restore and Rebind any bytes for the members that were kept, as an import can.
func FuzzUnread(f *testing.F) {
	const stored, written = `{"A":[{"B":1,"C":2}],"D":{"E":3}}`, `{"A":[{"B":1}],"D":{}}`
	finder := Finder{
		Reread: func(string) (string, error) { return written, nil },
		Field:  func(path []string) string { return strings.Join(path, ".") },
	}
	unread, _ := finder.Unread(stored, written, func(string) bool { return false })
	if whole, _ := Restore(written, unread); whole != stored {
		f.Fatalf("the seed comes back as %s", whole)
	}
	f.Add(written, unread)
	f.Add("", unread)
	f.Fuzz(func(t *testing.T, written, unread string) {
		for _, unread := range []string{unread, Rebind(written, unread)} {
			if whole, restored := Restore(written, unread); restored != "" && !json.Valid([]byte(whole)) {
				t.Fatalf("not JSON: %q", whole)
			}
		}
	})
}
