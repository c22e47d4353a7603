package twodbs

import "testing"

func TestDatabasesShareTypesButNotRows(t *testing.T) {
	store, cache := NewStore(), newCache()
	for i, table := range []AccountWriter{store.Account, cache.Account} {
		if _, err := table.Insert(Account{"b", i}); err != nil {
			t.Fatal(err)
		}
	}
	_, inStore := store.Account.Get(AccountKey{Bank: "b", Number: 1})
	_, inCache := cache.Account.Get(AccountKey{Bank: "b", Number: 1})
	if inStore || !inCache || cache.Session.Len() != 0 {
		t.Errorf("the second row is in the store: %v, in the cache: %v", inStore, inCache)
	}
}
