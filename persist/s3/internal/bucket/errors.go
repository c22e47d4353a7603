package bucket

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/minio/minio-go/v7"
)

// A failed request matches at most one of these. If it matches none, it may work later as it is.
var (
	ErrMissing = errors.New("no such object")
	ErrChanged = errors.New("the object is not the expected version")
	ErrRefused = errors.New("refused") // and will be until somebody changes a setting
)

var errNotImplemented = fmt.Errorf("%w: not implemented", ErrRefused)

// A requestError keeps only the text of its cause, with the credentials taken out.
type requestError struct {
	text string
	kind error // may be nil
}

func (e *requestError) Error() string { return e.text }
func (e *requestError) Unwrap() error { return e.kind }

// describe returns the error of a request on which minio-go has given up, or nil if cause is nil.
func (b *Bucket) describe(ctx context.Context, verb, name string, cause error) error {
	what := verb + " " + b.String() + name
	switch {
	case cause == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("%s: %w", what, ctx.Err())
	}
	text, answer := cause.Error(), minio.ToErrorResponse(cause)
	if answer.StatusCode != 0 {
		text = answer.Code + ": " + text
	}
	return &requestError{what + ": " + b.signer.redact(text), classify(cause, answer)}
}

func classify(cause error, answer minio.ErrorResponse) error {
	status := answer.StatusCode
	switch {
	case answer.Code == minio.NoSuchKey:
		return ErrMissing
	case status == http.StatusPreconditionFailed:
		return ErrChanged
	// A conflict is two conditional PUTs at once. S3 gives status 400 for an idle or damaged upload, and when it throttles.
	case status == http.StatusConflict, status == http.StatusRequestTimeout, status == http.StatusTooManyRequests,
		answer.Code == "RequestTimeout", answer.Code == "IncompleteBody", answer.Code == "BadDigest", strings.Contains(answer.Code, "Throttl"):
		return nil
	case status == http.StatusNotImplemented, answer.Code == minio.NotImplemented:
		return errNotImplemented
	case status >= 300 && status < 500, status == 0 && answer.Code == noKeys, errors.Is(cause, errNotS3),
		errors.Is(cause, errOversized), errors.Is(cause, http.ErrSchemeMismatch), errors.As(cause, new(*tls.CertificateVerificationError)):
		return ErrRefused
	}
	return nil
}

var errOversized = errors.New("the object is too large")

func oversized(limit int64) error {
	return fmt.Errorf("%w: it should have at most %d bytes", errOversized, limit)
}
