package s3_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/worktable/worktable/persist/s3"
	"github.com/worktable/worktable/persist/s3/internal/s3test"
)

func TestSpellingsOfAPrefixAreOneCopyAndNeighboursAreNot(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	root := s.direct.Prefix
	stores := map[string]*DB{}
	for _, prefix := range []string{"/db/a", "/db/ab", "/db/a b+é", "/db"} {
		s.direct.Prefix, stores[prefix] = root+prefix, s.seeded(t.TempDir())
		c := s.copying(stores[prefix], s.direct)
		s.must(errors.Join(stores[prefix].Checkpoint(s.ctx), c.Close(s.ctx)))
	}
	needed := 0
	for prefix, db := range stores {
		s.direct.Prefix = " /" + root + strings.ReplaceAll(prefix, "/", "//") + "/\n"
		s.holds(rows(db))
		needed += 1 + bytes.Count(s.get(prefix[1:]+"/worktable.json"), []byte(`"size"`))
	}
	if got := s.objects(); len(got) != needed {
		t.Fatalf("want %d objects, got %q", needed, got)
	}
}

func TestBadConfigIsRefusedWithItsCause(t *testing.T) {
	s := newSite(t)
	db := s.open(t.TempDir())
	host := strings.TrimPrefix(s.config.Endpoint, "http://")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	t.Setenv("AWS_SECRET_KEY", "")
	for why, spoil := range map[string]func(*s3.Config){
		"cannot be empty":            func(c *s3.Config) { c.Bucket = "" },
		"a name alone":               func(c *s3.Config) { c.Bucket = "s3://key:hunter2@bucket/prefix" },
		"invalid characters":         func(c *s3.Config) { c.Bucket = "my bucket" },
		`".."`:                       func(c *s3.Config) { c.Prefix = "a/../b" },
		"printable UTF-8":            func(c *s3.Config) { c.Prefix = "a\x00b" },
		"the limit is 800":           func(c *s3.Config) { c.Prefix = strings.Repeat("a", 801) },
		"the prefix is a URL":        func(c *s3.Config) { c.Prefix = "s3://bucket/prefix" },
		"must not hold credentials":  func(c *s3.Config) { c.Endpoint = "http://key:hunter2@" + host },
		"should look like":           func(c *s3.Config) { c.Endpoint = "ftp://" + host },
		"end after its host":         func(c *s3.Config) { c.Endpoint += "/bucket" },
		"MaxLag is 5ns":              func(c *s3.Config) { c.MaxLag = 5 },
		`must be "aws:kms"`:          func(c *s3.Config) { c.Encryption = "rot13" },
		"Retain is -1ns":             func(c *s3.Config) { c.Retain = -1 },
		"set AWS_ACCESS_KEY_ID and ": func(c *s3.Config) { c.Credentials = nil },
	} {
		config := s.config
		spoil(&config)
		_, started := s3.Start(db, config)
		for _, err := range []error{started, s3.Restore(s.ctx, config, t.TempDir())} {
			s.fails(err, nil, why)
			if strings.Contains(err.Error(), "hunter2") {
				t.Errorf("the error shows a password: %v", err)
			}
		}
	}
}

func TestCredentialsComeFromTheVariablesOrRotate(t *testing.T) {
	s := newSite(t)
	db := s.seeded(t.TempDir())
	t.Setenv("AWS_ACCESS_KEY_ID", s3test.AccessKey)
	t.Setenv("AWS_SECRET_ACCESS_KEY", s3test.SecretKey+"\n")
	t.Setenv("AWS_SESSION_TOKEN", "")
	s.config.Credentials = nil
	s.must(s.copying(db, s.config).Close(s.ctx))

	var key atomic.Value
	key.Store("")
	s.config.Credentials = func(context.Context) (string, string, string, error) {
		return key.Load().(string), s3test.SecretKey, "", nil
	}
	s.add(db, 1)
	c := s.start(db, s.config)
	s.fails(c.Wait(s.ctx), nil, "the access key or the secret key is empty")
	key.Store("expired-key")
	s.fails(c.Wait(s.ctx), nil, "InvalidAccessKeyId")
	key.Store(s3test.AccessKey)
	s.must(c.Wait(s.ctx))
	s.holds(rows(db))
}

func TestRegionIsAskedOfTheServer(t *testing.T) {
	s := newSite(t)
	t.Setenv("AWS_REGION", "")
	t.Setenv("AWS_DEFAULT_REGION", "")
	s.config.Region, s.direct.Region = "", ""
	db := s.seeded(t.TempDir())
	s.copying(db, s.config)
	s.holds(rows(db))
}

func TestCredentialsAreNeverShown(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const token = "worktable-test-token"
	tattler := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s3test.Refuse(w, http.StatusForbidden, "AccessDenied", fmt.Sprint(r.Header, s3test.SecretKey))
	}))
	defer tattler.Close()
	var shown bytes.Buffer
	s.config.Endpoint, s.config.Logger = tattler.URL, slog.New(slog.NewJSONHandler(&shown, nil))
	s.config.Credentials = s3.StaticCredentials(s3test.AccessKey, s3test.SecretKey, token)
	c := s.start(s.seeded(t.TempDir()), s.config)
	values := []any{c.Wait(s.ctx), c.Close(s.ctx), s3.Restore(s.ctx, s.config, t.TempDir()), c.Status(), s.config, c}
	if !strings.Contains(shown.String(), "AccessDenied") || !strings.Contains(shown.String(), "X-Amz-Security-Token:[[redacted]]") {
		t.Fatalf("the log has %s", &shown)
	}
	for _, v := range values {
		fmt.Fprintf(&shown, "%v %+v %#v\n", v, v, v)
		s.must(json.NewEncoder(&shown).Encode(v))
	}
	for _, secret := range []string{s3test.AccessKey, s3test.SecretKey, token} {
		if strings.Contains(shown.String(), secret) {
			t.Errorf("%s shows in %s", secret, &shown)
		}
	}
}
