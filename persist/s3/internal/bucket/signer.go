package bucket

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// Keys sign a request.
type Keys struct{ AccessKey, SecretKey, SessionToken string }

// noKeys is the code of a failure to get keys. It is one that minio-go tries again after.
const noKeys = "RequestError"

// A signer is minio-go's only source of credentials. It remembers the last ones, to keep them out of errors.
type signer struct {
	fetch   func(context.Context) (Keys, error)
	timeout time.Duration
	ctx     context.Context
	stop    context.CancelFunc

	mu     sync.Mutex
	recent [2]Keys // a request under way may have been signed with the ones before
}

func newSigner(fetch func(context.Context) (Keys, error), timeout time.Duration) *signer {
	ctx, stop := context.WithCancel(context.Background())
	return &signer{fetch: fetch, timeout: timeout, ctx: ctx, stop: stop}
}

// IsExpired makes minio-go ask for each request.
func (s *signer) IsExpired() bool { return true }

func (s *signer) Retrieve() (credentials.Value, error) {
	ctx, cancel := context.WithTimeout(s.ctx, s.timeout)
	defer cancel()
	keys, err := s.fetch(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	if keys != s.recent[0] && keys != (Keys{}) {
		s.recent = [2]Keys{keys, s.recent[0]}
	}
	if err != nil {
		return credentials.Value{}, minio.ErrorResponse{Code: noKeys, Message: "credentials: " + err.Error()}
	}
	return credentials.Value{
		AccessKeyID: keys.AccessKey, SecretAccessKey: keys.SecretKey, SessionToken: keys.SessionToken,
		SignerType: credentials.SignatureV4,
	}, nil
}

func (s *signer) RetrieveWithCredContext(*credentials.CredContext) (credentials.Value, error) {
	return s.Retrieve()
}

// redact takes the keys out of a text, since servers quote them in their answers.
func (s *signer) redact(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, k := range s.recent {
		for _, secret := range []string{k.SessionToken, k.SecretKey, k.AccessKey} {
			if secret != "" {
				text = strings.ReplaceAll(text, secret, "[redacted]")
			}
		}
	}
	return text
}
