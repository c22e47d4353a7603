package convert

import "github.com/worktable/worktable/persist/schema"

// digestBeforeFormat3 returns the digest that a description had when stores noted nothing of the types inside JSON.
// It lets a release that wrote such a store return, once it has been built with this version.
func digestBeforeFormat3(declared *schema.Table) string {
	old := *declared
	old.JSON = ""
	return old.Digest()
}
