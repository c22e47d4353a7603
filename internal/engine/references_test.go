package engine

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

func keyRefersTo(target string, cascade bool) option {
	return func(t *schema.Table) { t.Indexes[byID].Ref, t.Indexes[byID].Cascade = target, cascade }
}

func TestAPrimaryKeyThatRefersMakesNoOrphan(t *testing.T) {
	db := newTestDB(t, planOf("User"), planOf("Profile", keyRefersTo("User", true)), planOf("Avatar", keyRefersTo("Profile", false), automatic))
	users, profiles, avatars := itemsOf(db.Live(), 0), itemsOf(db.Live(), 1), itemsOf(db.Live(), 2)
	wantError(t, "Insert", profiles.write(Insert, newItem(1)), errs.ErrReference)
	wantError(t, "Upsert", profiles.upsert(newItem(1)), errs.ErrReference)
	wantError(t, "InsertMany", profiles.insertAll(itemsFrom(1, 2)), errs.ErrReference)
	wantError(t, "an automatic key", avatars.write(Insert, newItem(0)), errs.ErrReference)
	must(t, errors.Join(users.fill(1, 2), profiles.fill(1, 2), avatars.fill(2, 2)))
	wantError(t, "a delete that is held", users.remove(2), errs.ErrReference)
	must(t, users.remove(1))
	wantIDs(t, "profiles", profiles.By(byID), 2)
}

func TestTheLeadingFieldOfAKeyRefers(t *testing.T) {
	leading := func(t *schema.Table) {
		x := &t.Indexes[byID]
		x.Fields, x.Backend, x.Ref, x.RefFields, x.Cascade = [][]string{{"Parent"}, {"ID"}}, schema.Arctic, "Package", 1, true
	}
	db := newTestDB(t, planOf("Package"), planOf("Dependency", leading))
	packages, dependencies := itemsOf(db.Live(), 0), itemsOf(db.Live(), 1)
	must(t, errors.Join(packages.fill(1, 2), dependencies.upsert(newItem(7).under(1), newItem(8).under(1), newItem(9).under(2))))
	wantError(t, "an orphan", dependencies.upsert(newItem(1).under(3)), errs.ErrReference)
	must(t, packages.remove(1))
	wantIDs(t, "dependencies", dependencies.By(byID), 9)
}

// Working out the keys of a group allocates in proportion to its members, as in cliff_test.go.
func TestDeletingMembersThatGroupsHaveDroppedIsLinear(t *testing.T) {
	cost := func(members, groups int, cascade, unique bool) int {
		db := newTestDB(t, planOf("User", func(t *schema.Table) {
			t.Indexes = []schema.Index{{Name: "Member", Fields: [][]string{{"Member"}}, Backend: schema.Arctic, Unique: true}}
			t.Row = &schema.Type{Kind: schema.Struct, Fields: []schema.Field{{Name: "Member", Type: &schema.Type{Kind: schema.Uint16}}}}
		}), planOf("Group", func(t *schema.Table) {
			t.Indexes[byTags].Ref, t.Indexes[byTags].Cascade, t.Indexes[byTags].Unique = "User", cascade, unique
		}))
		var all []uint16
		for n := range members {
			all = append(all, uint16(n+1))
			_, err := itemsOf(db.Live(), 0).Put(DraftOf(string([]byte{byte(n + 1), byte((n + 1) >> 8)})), Insert)
			must(t, err)
		}
		setMembers := func(h items, members []uint16) (err error) {
			for id := range uint64(groups) {
				err = errors.Join(err, h.upsert(newItem(id+1).tagged(members...)))
			}
			return err
		}
		must(t, setMembers(itemsOf(db.Live(), 1), all))
		return allocatedBy(func() {
			must(t, db.Update(func(s Scope) error {
				err := setMembers(itemsOf(s, 1), all[:members/2])
				for _, member := range all[members/2:] {
					err = errors.Join(err, itemsOf(s, 0).Delete(new(Scratch), []keyplan.Arg{word(uint64(member))}))
				}
				return err
			}))
		})
	}
	wantAtMost(t, "bytes for 4 times the members", cost(1600, 6, false, false), 8*cost(400, 6, false, false))
	wantAtMost(t, "the same with cascade", cost(1600, 6, true, false), 8*cost(400, 6, true, false))
	wantAtMost(t, "the same with a unique index", cost(1600, 1, true, true), 8*cost(400, 1, true, true))
}

func TestUndeclaredTablesHoldAndCascadeUntilTheyAreDropped(t *testing.T) {
	dir, owner := t.TempDir(), planOf("Owner", persisted)
	all := []*keyplan.Plan{owner, planOf("Document", persisted, withHistory, refersTo("Owner", true)), planOf("Pin", persisted, refersTo("Document", false))}
	db, err := openStored(t, dir, all...)
	must(t, err)
	table := func(number int) items { return itemsOf(db.Live(), number) }
	must(t, table(owners).fill(1, 3))
	must(t, table(documents).upsert(newItem(1).under(1), newItem(2).under(2), newItem(3).under(3)))
	must(t, errors.Join(table(pins).upsert(newItem(1).under(2)), db.Close()))

	db, err = openStored(t, dir, owner)
	must(t, err)
	wantEqual(t, "tables", len(db.Tables()), 1)
	must(t, table(owners).remove(1))
	wantError(t, "a delete that a pin holds", table(owners).remove(2), errs.ErrReference)
	wantError(t, "dropping what a pin refers to", db.DropTable("Document"), errs.ErrReference)
	must(t, db.DropTable("Pin"))
	must(t, errors.Join(table(owners).remove(2), db.Verify(t.Context()), db.Close()))

	db, err = openStored(t, dir, all[:2]...)
	must(t, err)
	wantIDs(t, "documents", table(documents).By(byID), 3)
	must(t, errors.Join(db.Verify(t.Context()), db.Close()))
}

func TestARestoreWithOrphansSaysHowToGoOn(t *testing.T) {
	db := newTestDB(t, planOf("Profile", keyRefersTo("User", true)), planOf("User"))
	replica := replicaWith(t, db)
	orphan := func(yield func(string, error) bool) { yield(newItem(1).encode(), nil) }
	err := update(db, func(tx items) error {
		return replica.Permit(func() error { return tx.ReplaceAll(new(Scratch), orphan, Counters{}) })
	})
	wantError(t, "the restore", err, errs.ErrReference)
	wantEqual(t, fmt.Sprint("advice in: ", err), strings.Contains(fmt.Sprint(err), "take ref= and cascade off index ID of Profile"), true)
}

func TestPointerToZeroRefersToNothingInAnEntryOfAnOldFormat(t *testing.T) {
	const zero, pointsToZero = "\x00", "\x07\x01\x00"
	small := &schema.Type{Kind: schema.Uint8}
	withFields := func(fields ...schema.Field) option {
		return func(t *schema.Table) {
			t.Row, t.Indexes = &schema.Type{Kind: schema.Struct, Fields: append([]schema.Field{{Name: "ID", Type: small}}, fields...)}, t.Indexes[:1]
		}
	}
	parent := schema.Field{Name: "Parent", Type: &schema.Type{Kind: schema.Pointer, Elem: small}}
	db := newTestDB(t, planOf("User", withFields()), planOf("Post", withFields(parent), refersTo("User", true)))
	replica := replicaWith(t, db)
	apply := func(old bool, table int, row string) error {
		replica.SetOldFormat(old)
		return db.Update(func(s Scope) error {
			return replica.Permit(func() (err error) {
				if row == "" {
					return itemsOf(s, table).remove(0)
				}
				_, err = itemsOf(s, table).Put(DraftOf(row), Insert)
				return err
			})
		})
	}
	wantError(t, "a new entry", apply(false, 1, pointsToZero), errs.ErrReference)
	must(t, errors.Join(apply(true, 1, pointsToZero), apply(true, 0, zero), apply(true, 0, "")))
	wantEqual(t, "posts after an old delete", itemsOf(db.Live(), 1).Len(), 1)
	must(t, errors.Join(apply(false, 0, zero), apply(false, 0, "")))
	wantEqual(t, "posts after a new one", itemsOf(db.Live(), 1).Len(), 0)
}
