//go:build elsewhere

package names

func (*DB) Transact__() {}
