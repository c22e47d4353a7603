package deploytest

import (
	"testing"

	"github.com/worktable/worktable/tests/deploytest/nonce"
	"github.com/worktable/worktable/tests/deploytest/noted"
	"github.com/worktable/worktable/tests/deploytest/sealed"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

func notedEntry(secret, pin, note string) noted.Entry {
	return noted.Entry{Secret: nonce.Secret{Text: secret}, PIN: pin, Note: note}
}

func notedVault() noted.Vault {
	entries := func() []noted.Entry {
		return []noted.Entry{notedEntry("a", "1", "first"), notedEntry("b", "2", "second")}
	}
	return noted.Vault{ID: 1, List: entries(), Nested: map[string][]*noted.Entry{"k": {nil, &entries()[1]}}, JSON: entries()}
}

func TestCarriedValuesStayBesideBytesThatChangeAtEveryWrite(t *testing.T) {
	changed := []noted.Entry{notedEntry("c", "1", ""), notedEntry("b", "2", "")}
	for name, c := range map[string]struct {
		edit func(*sealed.Vault)
		want func(*noted.Vault)
	}{
		"another field changes":       {func(v *sealed.Vault) { v.Uses = 5 }, func(v *noted.Vault) { v.Uses = 5 }},
		"a marshaler's value changes": {func(v *sealed.Vault) { v.List[0].Secret.Text = "c" }, func(v *noted.Vault) { v.List = changed }},
		"a value in JSON changes":     {func(v *sealed.Vault) { v.JSON[0].Secret.Text = "c" }, func(v *noted.Vault) { v.JSON = changed }},
		"a codec's value changes": {
			func(v *sealed.Vault) { v.Nested["k"][1].PIN = "3" },
			func(v *noted.Vault) { *v.Nested["k"][1] = notedEntry("b", "3", "") },
		},
	} {
		t.Run(name, func(t *testing.T) {
			disk := simfs.New(1)
			with(t, sealed.OpenDB, disk, func(*sealed.DB) {})
			with(t, noted.OpenDB, disk, func(db *noted.DB) { must(t, errorOf(db.Vault.Insert(notedVault()))) })
			for range 2 {
				with(t, sealed.OpenDB, disk, func(db *sealed.DB) {
					must(t, db.Vault.Modify(1, func(v *sealed.Vault) error { c.edit(v); return nil }))
					must(t, db.Update(func(tx *sealed.DBTx) error { return tx.Vault.Modify(1, func(*sealed.Vault) error { return nil }) }))
				})
			}
			want := notedVault()
			c.want(&want)
			with(t, noted.OpenDB, disk, func(db *noted.DB) { equal(t, db.Vault.All().Collect(), []noted.Vault{want}) })
		})
	}
}
