package s3_test

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/worktable/worktable/persist/s3"
	"github.com/worktable/worktable/persist/s3/internal/s3test"
)

func TestServerThatLimitsWritesToAKeyIsCopiedTo(t *testing.T) {
	t.Parallel()
	// The tests' pauses between attempts are as much shorter than minio-go's as this is than a second.
	s := newSiteAt(t, s3test.Fake(t, s3test.Quirks{WriteInterval: time.Second / speedUp}))
	db := s.seeded(t.TempDir())
	for range 2 {
		c := s.copying(db, s.config)
		s.add(db, 1)
		s.must(c.Wait(s.ctx))
		s.add(db, 1)
		s.must(c.Close(s.ctx))
		s.holds(rows(db))
		s.isClean()
		if s.manifest().Lease != 0 || c.Status().ConditionsIgnored {
			t.Fatalf("the lease is %v, and the status %+v", s.manifest().Lease, c.Status())
		}
	}
}

func TestOnePassingFaultDoesNotEndARestore(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.must(s.copying(s.seeded(t.TempDir()), s.direct).Close(s.ctx))
	for _, code := range []string{"ExpiredToken", "ThrottlingException"} {
		var refused atomic.Bool
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if isPart(r) && !refused.Swap(true) {
				s3test.Refuse(w, http.StatusBadRequest, code, "just this once")
				return
			}
			s.proxy.ServeHTTP(w, r)
		}))
		s.config.Endpoint = server.URL
		s.must(s3.Restore(s.ctx, s.config, t.TempDir()))
		server.Close()
	}
	var calls atomic.Int64
	s.direct.Credentials = func(context.Context) (string, string, string, error) {
		if calls.Add(1) == 2 {
			return "", "", "", errors.New("the refresh failed")
		}
		return s3test.AccessKey, s3test.SecretKey, "", nil
	}
	s.must(s3.Restore(s.ctx, s.direct, t.TempDir()))
}

func TestPolicyThatDemandsEncryptionIsMet(t *testing.T) {
	t.Parallel()
	for demanded, set := range map[string]func(*s3.Config){
		"AES256 ":         func(c *s3.Config) { c.Encryption = "aes256" },
		"aws:kms ":        func(c *s3.Config) { c.Encryption = "aws:kms" },
		"aws:kms alias/a": func(c *s3.Config) { c.KMSKey = "alias/a" },
	} {
		s := newSiteAt(t, s3test.Fake(t, s3test.Quirks{Encryption: demanded}))
		db := s.seeded(t.TempDir())
		s.fails(s.start(db, s.config).Close(s.ctx), nil, "AccessDenied")
		set(&s.config)
		s.must(s.copying(db, s.config).Close(s.ctx))
		s.holds(rows(db))
	}
}

func TestCopyWorksWithOnlyFIPSAlgorithms(t *testing.T) {
	t.Parallel()
	child := exec.Command(os.Args[0], "-test.run=^TestLoneCommitOfAQuietStoreIsCopiedUnasked$", "-test.v")
	child.Env = append(os.Environ(), "GODEBUG=fips140=only")
	if out, err := child.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS") {
		t.Fatalf("%v: %s", err, out)
	}
}

func TestBundleOfCertificatesIsTrusted(t *testing.T) {
	s := newSite(t)
	server := httptest.NewUnstartedServer(s.proxy)
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // the first handshakes are meant to fail
	server.StartTLS()
	defer server.Close()
	s.config.Endpoint = server.URL
	db, bundle := s.seeded(t.TempDir()), filepath.Join(t.TempDir(), "bundle.pem")
	t.Setenv("AWS_CA_BUNDLE", "")
	s.fails(s.start(db, s.config).Close(s.ctx), nil, "certificate")
	t.Setenv("AWS_CA_BUNDLE", bundle)
	_, err := s3.Start(db, s.config)
	s.fails(err, os.ErrNotExist, "AWS_CA_BUNDLE")
	s.must(os.WriteFile(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	s.must(s.copying(db, s.config).Close(s.ctx))
	s.holds(rows(db))
}

// roleService is a mock of all the services that hand out a role's keys.
func roleService(w http.ResponseWriter, r *http.Request) {
	expiry := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	switch {
	case r.URL.Path == "/latest/api/token":
		fmt.Fprint(w, "token")
	case strings.HasSuffix(r.URL.Path, "/security-credentials/"):
		fmt.Fprint(w, "role")
	case r.FormValue("WebIdentityToken") == "token":
		fmt.Fprintf(w, `<AssumeRoleWithWebIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><AssumeRoleWithWebIdentityResult><Credentials>
			<AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey><Expiration>%s</Expiration>
			</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`, s3test.AccessKey, s3test.SecretKey, expiry)
	default:
		fmt.Fprintf(w, `{"Code":"Success","AccessKeyId":%q,"SecretAccessKey":%q,"Expiration":%q}`, s3test.AccessKey, s3test.SecretKey, expiry)
	}
}

func TestRolesGiveKeys(t *testing.T) {
	var asked atomic.Int64
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		roleService(w, r)
	}))
	defer service.Close()
	token := filepath.Join(t.TempDir(), "token")
	for name, variables := range map[string]map[string]string{
		"EC2":              {},
		"ECS":              {"AWS_CONTAINER_CREDENTIALS_FULL_URI": service.URL + "/task"},
		"EKS pod identity": {"AWS_CONTAINER_CREDENTIALS_FULL_URI": service.URL + "/pod", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": token},
		"EKS web identity": {"AWS_WEB_IDENTITY_TOKEN_FILE": token, "AWS_ROLE_ARN": "arn:aws:iam::1:role/test"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.must(os.WriteFile(token, []byte("token"), 0o600))
			// Whatever the machine has set, every address leads to the mock.
			t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", service.URL)
			t.Setenv("AWS_ENDPOINT_URL_STS", service.URL)
			for _, name := range []string{
				"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
				"AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN",
			} {
				t.Setenv(name, variables[name])
			}
			asked.Store(0)
			s.config.Credentials = s3.RoleCredentials()
			db := s.seeded(t.TempDir())
			s.must(s.copying(db, s.config).Close(s.ctx))
			s.holds(rows(db))
			if n := asked.Load(); n == 0 || n > 3 {
				t.Errorf("the service was asked %d times", n)
			}
		})
	}
}
