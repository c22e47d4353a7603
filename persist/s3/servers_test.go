package s3_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/worktable/worktable/persist/s3"
	"github.com/worktable/worktable/persist/s3/internal/s3test"
)

func TestEveryKindOfServerIsCopiedToAndDescribed(t *testing.T) {
	t.Parallel()
	for _, quirks := range []s3test.Quirks{{}, {BareETags: true}, {IgnoreConditions: true}, {RefuseConditions: true}} {
		t.Run(fmt.Sprintf("%+v", quirks), func(t *testing.T) {
			t.Parallel()
			s := newSite(t) // which may be a real server
			if quirks != (s3test.Quirks{}) {
				s = newSiteAt(t, s3test.Fake(t, quirks))
			}
			var log bytes.Buffer
			s.config.Logger = slog.New(slog.NewTextHandler(&log, nil))
			db := s.seeded(t.TempDir())
			c := s.copying(db, s.config)
			s.add(db, 1)
			s.must(c.Close(s.ctx))
			s.holds(rows(db))
			s.isClean()
			want := quirks.IgnoreConditions || quirks.RefuseConditions
			if c.Status().ConditionsIgnored != want || strings.Contains(log.String(), "conditional PUTs") != want {
				t.Errorf("the status is %+v, and the log has %q", c.Status(), &log)
			}

			// Whatever the server, a writer that was ousted a while ago finds out.
			ousted, other := s.copying(db, s.direct), s.seeded(t.TempDir())
			s.direct.Replace = true
			s.must(s.copying(other, s.direct).Close(s.ctx))
			s.add(db, 1)
			s.fails(ousted.Wait(s.ctx), s3.ErrConflict, "")
			s.holds(rows(other))
		})
	}
}

func TestServerIsProbedAgainAfterAnOutage(t *testing.T) {
	t.Parallel()
	s := newSiteAt(t, s3test.Fake(t, s3test.Quirks{BareETags: true}))
	var conditional atomic.Int64
	s.proxy.Set(func(r *http.Request) s3test.Fault {
		if r.Header.Get("If-Match") != "" && conditional.Add(1) <= int64(minio.MaxRetry)+1 {
			return s3test.Unavailable
		}
		return s3test.None
	})
	c := s.copying(s.seeded(t.TempDir()), s.config)
	s.must(c.Close(s.ctx))
	if c.Status().ConditionsIgnored {
		t.Error("an outage passed for a server without conditions")
	}
	s.isClean()
}

func TestWebPageDoesNotPassForABucket(t *testing.T) {
	t.Parallel()
	const page = "<!DOCTYPE html>\n<html><head><title>Console</title></head><body><p>Sign in</p></body></html>"
	for _, objectStatus := range []int{http.StatusNotFound, http.StatusOK} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Last-Modified", "Thu, 01 Jan 2026 00:00:00 GMT")
			if r.Method == http.MethodGet && r.URL.RawQuery == "" {
				w.WriteHeader(objectStatus)
			}
			fmt.Fprint(w, page)
		}))
		defer server.Close()
		s := newSite(t)
		s.config.Endpoint = server.URL
		dir := filepath.Join(t.TempDir(), "restored")
		if err := s3.Restore(s.ctx, s.config, dir); err == nil || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("with status %d for objects, Restore gave %v", objectStatus, err)
		}
		s.leftNothing(dir)
		if err := s.start(s.seeded(t.TempDir()), s.config).Wait(s.ctx); err == nil {
			t.Errorf("with status %d for objects, the store passed for copied", objectStatus)
		}
		s.fails(s.bucketAt(server.URL).Put(s.ctx, "name", []byte("data")), nil, "check the endpoint")
	}
}

func TestRegionIsFoundWithoutTheRightToAskForIt(t *testing.T) {
	t.Setenv("AWS_REGION", "")
	t.Setenv("AWS_DEFAULT_REGION", "")
	for _, status := range []int{0, http.StatusForbidden, http.StatusNotImplemented} {
		s := newSiteAt(t, s3test.Fake(t, s3test.Quirks{Region: "eu-north-1", RefuseLocation: status}))
		s.fails(s3.Restore(s.ctx, s.config, t.TempDir()), nil, "the region is wrong") // a setting is not overruled
		s.config.Region, s.direct.Region = "", ""
		s.fails(s3.Restore(s.ctx, s.config, t.TempDir()), fs.ErrNotExist, "holds no copy")
		db := s.seeded(t.TempDir())
		s.must(s.copying(db, s.config).Close(s.ctx))
		s.holds(rows(db))
	}
}
