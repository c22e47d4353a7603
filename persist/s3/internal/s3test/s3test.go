// Package s3test gives tests an S3 server on loopback, and proxies that fail in front of it.
package s3test

import (
	"bytes"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// What every test server accepts. .ci/s3 gives the real one the same keys.
const (
	Bucket    = "worktable-test"
	Region    = "us-east-1"
	AccessKey = "worktable-test-access"
	SecretKey = "worktable-test-secret"
)

// EndpointVariable names a real server to use in place of the fake, as http://127.0.0.1:port.
const EndpointVariable = "WORKTABLE_TEST_S3_ENDPOINT"

var creating sync.Mutex // parallel tests make the bucket once

// Server returns the endpoint of a server that has Bucket. Tests may share it, so each needs a prefix.
func Server(t testing.TB) string {
	t.Helper()
	endpoint := os.Getenv(EndpointVariable)
	if endpoint == "" {
		return Fake(t, Quirks{})
	}
	client, err := minio.New(loopback(t, endpoint).Host, &minio.Options{
		Creds: credentials.NewStaticV4(AccessKey, SecretKey, ""), Region: Region,
	})
	if err != nil {
		t.Fatal(err)
	}
	creating.Lock()
	defer creating.Unlock()
	if exists, err := client.BucketExists(t.Context(), Bucket); err != nil {
		t.Fatal(err)
	} else if !exists {
		if err := client.MakeBucket(t.Context(), Bucket, minio.MakeBucketOptions{}); err != nil {
			t.Fatal(err)
		}
	}
	return endpoint
}

// Fake returns the endpoint of a new server in this process, which has Bucket.
func Fake(t testing.TB, quirks Quirks) string {
	server := httptest.NewServer(&fake{quirks: quirks, objects: map[string][]byte{}, written: map[string]time.Time{}})
	t.Cleanup(server.Close)
	return server.URL
}

func loopback(t testing.TB, endpoint string) *url.URL {
	t.Helper()
	u, err := url.Parse(endpoint)
	if err != nil {
		t.Fatal(err)
	}
	if address, err := netip.ParseAddrPort(u.Host); err != nil || !address.Addr().IsLoopback() {
		t.Fatalf("the endpoint %s is not a loopback address and port", endpoint)
	}
	return u
}

// A Fault is what a proxy does with a request.
type Fault int

// The faults. Only with None, CutAnswer and LoseAnswer does the server get the whole request.
const (
	None        Fault = iota
	Unavailable       // answer 503
	CutRequest        // pass on half of the body, then drop both connections
	CutAnswer         // drop the connection halfway through the answer's body
	LoseAnswer        // drop the connection instead of answering
	Stall             // say nothing until the client gives up
)

// A Rule picks a request's fault. It is called concurrently, and may block.
type Rule func(r *http.Request) Fault

// A Proxy stands between a client and a server.
type Proxy struct {
	URL     string
	forward *httputil.ReverseProxy
	rule    atomic.Pointer[Rule]
}

// NewProxy returns a proxy that passes everything on, until Set.
func NewProxy(t testing.TB, endpoint string) *Proxy {
	t.Helper()
	transport := &http.Transport{MaxIdleConnsPerHost: 8}
	p := &Proxy{forward: httputil.NewSingleHostReverseProxy(loopback(t, endpoint))}
	p.forward.Transport, p.forward.ErrorLog = transport, log.New(io.Discard, "", 0)
	p.Set(nil)
	server := httptest.NewServer(p)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
		transport.CloseIdleConnections()
	})
	p.URL = server.URL
	return p
}

// Set changes the rule. With nil there are no faults.
func (p *Proxy) Set(rule Rule) { p.rule.Store(&rule) }

// Always is the rule that gives every request one fault.
func Always(fault Fault) Rule { return func(*http.Request) Fault { return fault } }

// Send passes a request to the server, and returns its answer.
func (p *Proxy) Send(r *http.Request) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	p.forward.ServeHTTP(answer, r)
	return answer
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	r.Body = io.NopCloser(bytes.NewReader(body))
	fault := None
	if rule := *p.rule.Load(); rule != nil {
		fault = rule(r)
	}
	switch fault {
	case Unavailable:
		Refuse(w, http.StatusServiceUnavailable, "SlowDown", "try again later")
		return
	case Stall:
		<-r.Context().Done()
	case CutRequest:
		if len(body) > 0 {
			r.Body, r.GetBody = io.NopCloser(bytes.NewReader(body[:len(body)/2])), nil
			p.Send(r)
		}
	case LoseAnswer:
		p.Send(r)
	case None, CutAnswer:
		answer := p.Send(r)
		data := answer.Body.Bytes()
		maps.Copy(w.Header(), answer.Header())
		if fault == None {
			w.WriteHeader(answer.Code)
			_, _ = w.Write(data) // the client may have gone
			return
		}
		if len(data) > 0 {
			w.Header().Set("Content-Length", strconv.Itoa(len(data)))
			w.WriteHeader(answer.Code)
			_, _ = w.Write(data[:len(data)/2])
			_ = http.NewResponseController(w).Flush()
		}
	}
	panic(http.ErrAbortHandler)
}
