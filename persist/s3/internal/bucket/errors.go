package bucket

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/minio/minio-go/v7"
)

// A failed request matches at most one of these. If it matches none, it is worth repeating.
var (
	ErrMissing = errors.New("no such object")
	ErrChanged = errors.New("the object is not the expected version")
	ErrRefused = errors.New("refused") // and will be until somebody changes a setting
)

var errNotImplemented = fmt.Errorf("%w: not implemented", ErrRefused)

// A requestError keeps only the text of its cause, with the credentials taken out, since servers
// quote them in their answers.
type requestError struct {
	text string
	kind error // may be nil
}

func (e *requestError) Error() string { return e.text }
func (e *requestError) Unwrap() error { return e.kind }

func describe(what string, cause error, keys ...Keys) *requestError {
	text := cause.Error()
	answer := minio.ToErrorResponse(cause)
	if answer.Code != "" {
		text = answer.Code + ": " + text
	}
	for _, k := range keys {
		for _, secret := range []string{k.SessionToken, k.SecretKey, k.AccessKey} {
			if secret != "" {
				text = strings.ReplaceAll(text, secret, "[redacted]")
			}
		}
	}
	return &requestError{what + ": " + text, classify(cause, answer)}
}

func classify(cause error, answer minio.ErrorResponse) error {
	status := answer.StatusCode
	switch {
	case answer.Code == minio.NoSuchKey:
		return ErrMissing
	case status == http.StatusPreconditionFailed:
		return ErrChanged
	// A conflict is two conditional PUTs at once, and S3 reports an idle upload with status 400.
	case status == http.StatusConflict, status == http.StatusRequestTimeout, status == http.StatusTooManyRequests,
		answer.Code == "RequestTimeout", answer.Code == "IncompleteBody", answer.Code == "BadDigest":
		return nil
	case status == http.StatusNotImplemented, answer.Code == minio.NotImplemented:
		return errNotImplemented
	case status >= 300 && status < 500, errors.Is(cause, errNotS3),
		errors.Is(cause, errOversized), errors.Is(cause, http.ErrSchemeMismatch), errors.As(cause, new(*tls.CertificateVerificationError)):
		return ErrRefused
	}
	return nil
}

var errOversized = errors.New("the object is too large")

func oversized(limit int64) error {
	return fmt.Errorf("%w: it should have at most %d bytes", errOversized, limit)
}
