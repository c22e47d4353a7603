package hiding

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/big"
	"net"
	"net/url"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
)

type (
	stars       []byte
	lastDigits  string
	cardNumber  uint64
	pin         struct{ n int }
	address     string
	fingerprint string
	upper       string
	status      int
	stamped     struct {
		time.Time
		Note string
	}
	locked struct {
		mu   sync.Mutex
		Name string
	}
	nullable struct {
		String string
		Valid  bool
	}
)

func (stars) MarshalJSON() ([]byte, error)        { return []byte(`"***"`), nil }
func (s lastDigits) MarshalText() ([]byte, error) { return []byte(s[len(s)-4:]), nil }
func (n cardNumber) MarshalText() ([]byte, error) { return fmt.Append(nil, uint64(n)%10000), nil }
func (p pin) MarshalText() ([]byte, error)        { return fmt.Append(nil, p.n >= 0), nil }
func (s fingerprint) MarshalText() ([]byte, error) {
	return fmt.Append(nil, sha256.Sum256([]byte(s))), nil
}
func (s upper) MarshalText() ([]byte, error)  { return []byte(strings.ToUpper(string(s))), nil }
func (s status) MarshalText() ([]byte, error) { return []byte(map[status]string{200: "ok"}[s]), nil }

func (s address) MarshalText() ([]byte, error) {
	u, err := url.Parse(string(s))
	return []byte(u.Redacted()), err
}

func (l *locked) MarshalJSON() ([]byte, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return json.Marshal(l.Name)
}

func (n nullable) MarshalJSON() ([]byte, error) {
	if !n.Valid {
		return []byte("null"), nil
	}
	return json.Marshal(n.String)
}

func TestRedactingIsToldFromFormatting(t *testing.T) {
	for redacts, values := range map[bool][]any{
		true:  {stars{}, lastDigits(""), cardNumber(0), pin{}, address(""), fingerprint("")},
		false: {upper(""), status(0), stamped{}, &locked{}, nullable{}, uuid.UUID{}, net.IP{}, slog.LevelInfo, big.Int{}, time.Time{}, json.RawMessage{}},
	} {
		for _, v := range values {
			goType := reflect.Indirect(reflect.ValueOf(v)).Type()
			if got := (prober{}).redaction(goType, "") != nil; got != redacts {
				t.Errorf("%v: got %v", goType, got)
			}
		}
	}
}
