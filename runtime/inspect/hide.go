package inspect

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"fmt"

	"github.com/worktable/worktable/internal/browse"
	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/internal/hiding"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
)

// Hide keeps fields out of the page and the API, as the tag hidden does. Each name is "Table.Field",
// a longer path such as "User.Login.Secret", or a table's name for all of it. An index on a hidden
// field cannot be queried, and a field that refers to a hidden primary key is hidden too.
//
// [Handler] panics if a name matches nothing, because a misspelt one would leave a secret on show.
func Hide(names ...string) Option {
	return func(h *handler) { h.hiddenNames = append(h.hiddenNames, names...) }
}

// A table is one of the database's, and how much of it is shown. It does not change once Handler returns.
type table struct {
	handle engine.Handle
	plan   *keyplan.Plan
	hidden *hiding.Table
	sealer cipher.AEAD // nil unless the primary key is hidden
}

// shownTables returns the tables that are not hidden altogether.
func shownTables(db *engine.DB, hiddenNames []string) (tables []*table) {
	hidden, unknown := hiding.Of(db, hiddenNames)
	if unknown != nil {
		panic(fmt.Sprintf("inspect: cannot hide %q, which is not a table or a stored field of this database", unknown[0]))
	}
	for number, t := range db.Tables() {
		shown := &table{handle: db.Live().Handle(number), plan: t.Plan(), hidden: hidden[number]}
		if shown.hides(shown.plan.Indexes[0]) {
			shown.sealer = newSealer()
		}
		if !shown.hidden.Whole {
			tables = append(tables, shown)
		}
	}
	return tables
}

func (t *table) hides(x *keyplan.IndexPlan) bool { return t.hidden.Hides(x.Fields...) }

func (t *table) printer() *browse.Printer { return browse.NewPrinter(t.plan, t.hidden) }

func newSealer() cipher.AEAD {
	key := make([]byte, 32)
	// None of these can fail with a key of that size.
	_, _ = rand.Read(key)
	block, _ := aes.NewCipher(key)
	sealer, _ := cipher.NewGCMWithRandomNonce(block)
	return sealer
}

// seal encrypts a page's token if the primary key is hidden, since the token holds one.
func (t *table) seal(token string) string {
	if token == "" || t.sealer == nil {
		return token
	}
	return base64.RawURLEncoding.EncodeToString(t.sealer.Seal(nil, nil, []byte(token), nil))
}

func (t *table) unseal(sealed string) (string, error) {
	if sealed == "" || t.sealer == nil {
		return sealed, nil
	}
	data, _ := base64.RawURLEncoding.DecodeString(sealed) // Open refuses what is left of a damaged one
	token, err := t.sealer.Open(nil, nil, data, nil)
	if err != nil {
		return "", fmt.Errorf("%w: the page token is damaged, or from another run of the program", errs.ErrInvalidKey)
	}
	return string(token), nil
}
