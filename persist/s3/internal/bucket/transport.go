package bucket

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
)

// MaxObject is the most bytes that any answer may have.
const MaxObject = 256 << 20

var errNotS3 = errors.New("the answer is not that of an S3 server; check the endpoint")

// NewTransport returns minio-go's transport. As in AWS's own tools, $AWS_CA_BUNDLE names the
// certificates that it trusts.
func NewTransport() (*http.Transport, error) {
	transport, err := minio.DefaultTransport(true)
	bundle := os.Getenv("AWS_CA_BUNDLE")
	if err != nil || bundle == "" {
		return transport, err
	}
	certificates, err := os.ReadFile(bundle)
	if err != nil {
		return nil, fmt.Errorf("AWS_CA_BUNDLE: %w", err)
	}
	transport.TLSClientConfig.RootCAs = x509.NewCertPool()
	if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(certificates) {
		return nil, fmt.Errorf("AWS_CA_BUNDLE: %s holds no certificate in PEM form", bundle)
	}
	return transport, nil
}

// wholeAnswers reads each answer to its end. So one that stalls or is cut short fails inside the
// request, where minio-go tries again.
type wholeAnswers struct {
	next    http.RoundTripper
	timeout time.Duration
}

func (t wholeAnswers) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	alive := watchdog{time.AfterFunc(t.timeout, cancel), t.timeout}
	defer alive.timer.Stop()
	watched := r.WithContext(ctx)
	if r.Body != nil {
		watched.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(r.Body, alive), r.Body}
	}
	answer, body, err := t.read(watched, alive)
	switch {
	case err != nil && ctx.Err() != nil && r.Context().Err() == nil:
		return nil, fmt.Errorf("no progress for %v", t.timeout)
	case err != nil:
		return nil, err
	case answer.StatusCode/100 == 2 && !isFromS3(r, answer, body):
		return nil, errNotS3
	}
	answer.Body = io.NopCloser(bytes.NewReader(body))
	return answer, nil
}

func (t wholeAnswers) read(r *http.Request, alive watchdog) (*http.Response, []byte, error) {
	answer, err := t.next.RoundTrip(r)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = answer.Body.Close() }() // it was only read
	if answer.ContentLength > MaxObject {
		return nil, nil, oversized(MaxObject)
	}
	body, err := io.ReadAll(io.TeeReader(io.LimitReader(answer.Body, MaxObject+1), alive))
	return answer, body, err
}

// isFromS3 is needed because minio-go reads any web page as an empty listing, or as the receipt for an object.
func isFromS3(r *http.Request, answer *http.Response, body []byte) bool {
	switch {
	case r.Method == http.MethodPut:
		return answer.Header.Get("ETag") != "" || len(body) == 0
	case r.URL.Query().Has("list-type"):
		var root struct{ XMLName xml.Name }
		// Amazon's is ListBucketResult. Other servers vary the end of the name.
		return xml.Unmarshal(body, &root) == nil && strings.HasPrefix(root.XMLName.Local, "List")
	}
	return true
}

// A watchdog cancels a request unless bytes are written to it.
type watchdog struct {
	timer   *time.Timer
	timeout time.Duration
}

func (w watchdog) Write(b []byte) (int, error) {
	w.timer.Reset(w.timeout)
	return len(b), nil
}
