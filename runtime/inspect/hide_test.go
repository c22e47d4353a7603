package inspect_test

import (
	"encoding/base64"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/inspect"
	"github.com/worktable/worktable/tests/deploytest/one"
	"github.com/worktable/worktable/tests/deploytest/two"
	"github.com/worktable/worktable/tests/guarded"
	"github.com/worktable/worktable/tests/operated"
)

func only[T any](_ T, err error) error { return err }

func newVault(t *testing.T) *guarded.DB {
	const secret = "classified"
	db := guarded.NewDB()
	vault := guarded.Vault{
		ID: 1, Grants: []string{secret}, Sealed: guarded.Seal(secret), Notes: guarded.Notes{Title: "title"}, Password: secret,
		Spares: map[string][]*guarded.Login{"a": {{User: "ada", Phrase: secret}, nil}, "b": {{User: "bob", Phrase: secret}}},
		Key:    guarded.Key{Text: secret}, Level: 1, Phrases: map[string][]guarded.Password{secret: {"x"}},
	}
	vault.Settings.Servers = append(vault.Settings.Servers, struct {
		Secret string `wt:"hidden"`
	}{secret})
	must(t, errors.Join(only(db.Token.Insert(guarded.Token{Value: secret})), only(db.Grant.Insert(guarded.Grant{Token: secret, Scope: "read"})),
		only(db.Vault.Insert(vault))))
	return db
}

func TestHidingSpreadsAlongReferences(t *testing.T) {
	h := inspect.Handler(newVault(t))
	get(t, h, "/api/rows?table=Grant", http.StatusOK, `[{"row":{"Scope":"read"}}]`)
	get(t, h, "/api/rows?table=Vault", http.StatusOK, `"ID":1,"Notes"`)
	get(t, h, "/api/count?table=Grant&prefix=c", http.StatusForbidden)
	get(t, h, "/api/count?table=Vault&index=Grants&prefix=c", http.StatusForbidden)
	get(t, h, "/api/count?table=Grant&index=Scope&eq=read", http.StatusOK)
	for _, name := range []string{"User", "User.ID"} {
		get(t, inspect.Handler(operated.NewDB(), inspect.Hide(name)), "/api/rows?table=Post&index=Author", http.StatusForbidden)
	}
}

func TestValueStoredWholeIsHiddenWhole(t *testing.T) {
	db := newVault(t)
	h := inspect.Handler(db)
	body := get(t, h, "/api/rows?table=Vault&index=NotesTitle&eq=title", http.StatusOK, `"Title":"title"`)
	if strings.Contains(body, "Se") || strings.Contains(body, base64.StdEncoding.EncodeToString([]byte("classified"))) {
		t.Errorf("Settings, Sealed or the bytes of Key are in %s", body)
	}
	h = inspect.Handler(db, inspect.Hide("Vault.Notes.Text"))
	get(t, h, "/api/rows?table=Vault", http.StatusOK, `"ID":1,"Password"`)
	get(t, h, "/api/rows?table=Vault&index=NotesTitle", http.StatusForbidden)
}

func TestTypeThatRedactsItselfIsShownAsItPrints(t *testing.T) {
	db := newVault(t)
	h := inspect.Handler(db)
	get(t, h, "/api/rows?table=Vault&index=Level&eq=1", http.StatusOK,
		`"Password":"****","Spares":{"a":[{"user":"ada"},null],"b":[{"user":"bob"}]},"Key":"…ed","Level":1`)
	get(t, h, "/api/count?table=Vault&index=Password&prefix=c", http.StatusForbidden)
	// It must not print a field that is hidden, nor lose its redaction for that.
	get(t, inspect.Handler(db, inspect.Hide("Vault.Spares.User")), "/api/rows?table=Vault", http.StatusOK, `"Spares":{"a":[{},null]`)
}

func TestRowThatRedactsANumberKeepsItsKeyAndItsRevision(t *testing.T) {
	db := guarded.NewDB()
	must(t, errors.Join(only(db.Card.Insert(guarded.Card{ID: 1, Holder: "ada", PIN: 1234})), db.Card.Update(guarded.Card{ID: 1, Holder: "bob", PIN: 5678})))
	h := inspect.Handler(db)
	body := get(t, h, "/api/history?table=Card&eq=1", http.StatusOK, `"revision":`, `"changed":[{"path":"Holder","old":"ada","new":"bob"}]`)
	if strings.Contains(body, "PIN") {
		t.Errorf("the history is %s", body)
	}
	get(t, h, "/api/count?table=Card&index=PIN&eq=5678", http.StatusForbidden)
}

func TestCarriedFieldsAreHidden(t *testing.T) {
	dir := t.TempDir()
	first, err := one.OpenDB(dir)
	must(t, err)
	must(t, first.Close())
	second, err := two.OpenDB(dir, wt.RenamedTable("User", "Person"))
	must(t, err)
	order := two.Order{Name: "pen", Note: "classified", Attrs: two.Attrs{Parts: []two.Part{{Name: "nib", Maker: "classified"}}}}
	must(t, errors.Join(only(second.Person.Insert(two.Person{ID: 1, Email: "classified"})), only(second.Order.Insert(order)), second.Close()))
	first, err = one.OpenDB(dir)
	must(t, err)
	defer func() { must(t, first.Close()) }()

	h := inspect.Handler(first)
	get(t, h, "/api/rows?table=Order&index=Loud&eq=PEN", http.StatusOK,
		`"row":{"ID":1,"Title":"pen","Stock":0,"Lines":null,"Attrs":{"Colour":"","Parts":[{"Name":"nib"}]}}`)
	get(t, h, "/api/history?table=User&eq=1", http.StatusOK, `"inserted"`)
	get(t, h, "/api/rows?table=Order&index=Buyer&eq=1", http.StatusForbidden)
}

func TestForeignHostIsRefusedOverLoopback(t *testing.T) {
	server := httptest.NewServer(inspect.Handler(operated.NewDB(), inspect.AllowHosts("Ops.example:443")))
	defer server.Close()
	for host, allowed := range map[string]bool{
		"localhost": true, "LOCALHOST.:80": true, "app.localhost": true, "127.0.0.9:1": true, "[::1]:80": true, "ops.example": true,
		"other.example": false, "localhost.example": false, "notlocalhost": false, "127.0.0.1.example": false, "192.0.2.1": false,
	} {
		for _, path := range []string{"/", "/api/info"} {
			request, err := http.NewRequest(http.MethodGet, server.URL+path, nil)
			must(t, err)
			request.Host = host
			answer, err := server.Client().Do(request)
			must(t, err)
			must(t, answer.Body.Close())
			if want := map[bool]int{true: http.StatusOK, false: http.StatusForbidden}[allowed]; answer.StatusCode != want {
				t.Errorf("%s%s: status %d, want %d", host, path, answer.StatusCode, want)
			}
		}
	}
}
