package anystruct

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// Each secret is a run that compression leaves whole where it first occurs.
var secrets = []string{"q7Zk2mXw", "r4Jv9bTc", "h3Ny8dLp", "f6Gs1uVe", "w5Ro0aKi"}

func secretsIn(t *testing.T, dir string) (found []string) {
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		must(t, err)
		for _, secret := range secrets {
			if bytes.Contains(data, []byte(secret)) {
				found = append(found, secret+" in "+entry.Name())
			}
		}
	}
	return found
}

func TestChangingStoreConvertsTheRowsAndLeavesNoPlainCopy(t *testing.T) {
	first := Plain{ID: 1, PIN: PIN(secrets[4])}
	want := Plain{
		ID: 1, PIN: PIN(secrets[0]), Old: []PIN{"", PIN(secrets[1])}, Key: Key(secrets[2]),
		Cards: map[string]*Card{"visa": {"ann", secrets[3]}, "none": nil}, Body: Body{map[string]any{"a": 1.5}},
	}
	for name, checkpoints := range map[string]bool{"in the log": false, "in a checkpoint": true} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			plain, err := OpenDB(dir)
			must(t, err)
			must(t, errors.Join(errorOf(plain.Plain.Insert(first)), plain.Plain.Update(want)))
			if checkpoints {
				must(t, plain.Checkpoint(t.Context()))
			}
			must(t, errorOf(plain.Doc.Insert(newDoc(1))))
			want, _ := plain.Plain.Get(1)
			must(t, plain.Close())
			if found := secretsIn(t, dir); len(found) < len(secrets) {
				t.Fatalf("the plain store shows only %v", found)
			}

			sealed, err := OpenSealing(dir)
			must(t, err)
			wantEqual(t, secretsIn(t, dir), []string(nil))
			got, _ := sealed.Sealed.Get(1)
			wantEqual(t, Plain(got), want)
			var pins []PIN
			for change, err := range sealed.Sealed.History(1) {
				must(t, err)
				pins = append(pins, change.New.PIN)
			}
			wantEqual(t, slices.Sorted(slices.Values(pins)), []PIN{want.PIN, first.PIN})
			must(t, sealed.Close())
			wantEqual(t, secretsIn(t, dir), []string(nil))

			plain, err = OpenDB(dir)
			must(t, err)
			wantEqual(t, plain.Plain.ByPIN().Eq(want.PIN).Collect(), []Plain{want})
			must(t, plain.Close())
		})
	}
}
