// Package bucket is the four requests that a copy needs, under one prefix, on top of minio-go. Each
// is repeated after a passing fault, ends when it stalls, and keeps credentials out of its error.
package bucket

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

const firstPause = 25 * time.Millisecond // before a request's second attempt; it then doubles

// Keys sign a request.
type Keys struct{ AccessKey, SecretKey, SessionToken string }

// Options says where a bucket is. Only Prefix and Region may be zero.
type Options struct {
	Endpoint, Region string
	Name, Prefix     string
	Keys             func(context.Context) (Keys, error)
	Timeout          time.Duration // for a request that moves no bytes
	Attempts         int
}

// A Bucket is safe for concurrent use. The names that it takes and gives are relative to the prefix.
type Bucket struct {
	opts      Options
	endpoint  *url.URL
	client    atomic.Pointer[client]
	transport *http.Transport
	signer    signer
}

// New checks the options. It sends nothing.
func New(opts Options) (*Bucket, error) {
	endpoint, err := parseEndpoint(opts.Endpoint)
	if err != nil {
		return nil, err
	}
	opts.Name = strings.TrimSpace(opts.Name)
	if strings.ContainsAny(opts.Name, "/:@") {
		return nil, errors.New("the bucket must be a name alone, without s3://, credentials or a prefix")
	}
	if err := s3utils.CheckValidBucketName(opts.Name); err != nil {
		return nil, fmt.Errorf("bucket %q: %w", opts.Name, err)
	}
	if opts.Prefix, err = cleanPrefix(opts.Prefix); err != nil {
		return nil, err
	}
	opts.Region = strings.TrimSpace(opts.Region)
	b := &Bucket{opts: opts, endpoint: endpoint}
	if b.transport, err = minio.DefaultTransport(endpoint.Scheme == "https"); err != nil {
		return nil, err
	}
	b.transport.ResponseHeaderTimeout = 0 // opts.Timeout covers it
	if _, err := b.useRegion(opts.Region); err != nil {
		return nil, fmt.Errorf("the endpoint: %w", err)
	}
	return b, nil
}

// String returns the bucket and prefix as a URL.
func (b *Bucket) String() string { return "s3://" + b.opts.Name + "/" + b.opts.Prefix }

// Close ends the idle connections.
func (b *Bucket) Close() { b.transport.CloseIdleConnections() }

// Get returns an object of at most limit bytes, and its version.
func (b *Bucket) Get(ctx context.Context, name string, limit int64) (data []byte, version string, err error) {
	err = b.request(ctx, "get", name, func(ctx context.Context, c *client, alive watchdog) error {
		body, info, _, err := c.GetObject(ctx, b.opts.Name, b.opts.Prefix+name, minio.GetObjectOptions{})
		if err != nil {
			return err
		}
		defer func() { _ = body.Close() }() // it was only read
		if info.Size > limit {
			return oversized(limit)
		}
		buffer := bytes.NewBuffer(make([]byte, 0, max(info.Size, 0)+bytes.MinRead))
		n, err := buffer.ReadFrom(io.TeeReader(io.LimitReader(body, limit+1), alive))
		if n > limit {
			return oversized(limit)
		}
		data, version = buffer.Bytes(), info.ETag
		return err
	})
	return data, version, err
}

// Put stores an object whatever is there.
func (b *Bucket) Put(ctx context.Context, name string, data []byte) error {
	_, err := b.put(ctx, name, data, minio.PutObjectOptions{})
	return err
}

// put goes through minio.Core, which sends one request at any size. A multipart upload would drop
// the condition.
func (b *Bucket) put(ctx context.Context, name string, data []byte, opts minio.PutObjectOptions) (version string, err error) {
	// Servers check one or both, and so refuse bytes that were damaged on the way.
	md5Sum, shaSum := md5.Sum(data), sha256.Sum256(data)
	opts.DisableContentSha256 = true // only turns off signing in chunks
	err = b.request(ctx, "put", name, func(ctx context.Context, c *client, alive watchdog) error {
		info, err := c.PutObject(ctx, b.opts.Name, b.opts.Prefix+name, io.TeeReader(bytes.NewReader(data), alive), int64(len(data)),
			base64.StdEncoding.EncodeToString(md5Sum[:]), hex.EncodeToString(shaSum[:]), opts)
		version = info.ETag
		return err
	})
	return version, err
}

// Delete removes an object, if it is there.
func (b *Bucket) Delete(ctx context.Context, name string) error {
	err := b.request(ctx, "delete", name, func(ctx context.Context, c *client, _ watchdog) error {
		return c.RemoveObject(ctx, b.opts.Name, b.opts.Prefix+name, minio.RemoveObjectOptions{})
	})
	if errors.Is(err, ErrMissing) {
		return nil
	}
	return err
}

// List returns the names that start with folder, from every page of the listing.
func (b *Bucket) List(ctx context.Context, folder string) (names []string, err error) {
	opts := minio.ListObjectsOptions{Prefix: b.opts.Prefix + folder, Recursive: true}
	err = b.request(ctx, "list", folder, func(ctx context.Context, c *client, alive watchdog) error {
		for object := range c.ListObjectsIter(ctx, b.opts.Name, opts) {
			if object.Err != nil {
				return object.Err
			}
			alive.feed()
			names = append(names, strings.TrimPrefix(object.Key, b.opts.Prefix))
			opts.StartAfter = object.Key // where another attempt goes on
		}
		return ctx.Err() // the iterator just stops when its context ends
	})
	return names, err
}

// An operation sends one request.
type operation func(context.Context, *client, watchdog) error

func (b *Bucket) request(ctx context.Context, verb, name string, do operation) error {
	what := verb + " " + b.String() + name
	for attempt := 1; ; attempt++ {
		err := b.attempt(ctx, what, do)
		if err == nil {
			return nil
		}
		if ctx.Err() == nil && (err.kind != nil || attempt >= b.opts.Attempts) {
			return err
		}
		select {
		case <-time.After(firstPause << (attempt - 1)):
		case <-ctx.Done():
			return fmt.Errorf("%s: %w", what, ctx.Err())
		}
	}
}

func (b *Bucket) attempt(ctx context.Context, what string, do operation) *requestError {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	alive := watchdog{time.AfterFunc(b.opts.Timeout, cancel), b.opts.Timeout}
	defer alive.timer.Stop()

	keys, err := b.opts.Keys(ctx)
	if err != nil {
		return &requestError{describe(what+": credentials", err, keys).text, ErrRefused}
	}
	b.signer.keys.Store(&keys)
	err = b.send(ctx, func(c *client) error { return do(ctx, c, alive) })
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		err = fmt.Errorf("no progress for %v", b.opts.Timeout)
	}
	// A request beside this one may have fetched newer keys, which then signed both.
	return describe(what, err, keys, *b.signer.keys.Load())
}

// A watchdog cancels a request unless it is fed. Writing to it feeds it.
type watchdog struct {
	timer   *time.Timer
	timeout time.Duration
}

func (w watchdog) feed() { w.timer.Reset(w.timeout) }

func (w watchdog) Write(b []byte) (int, error) {
	w.feed()
	return len(b), nil
}

// signer is minio-go's only source of credentials, so it never looks for any by itself.
type signer struct{ keys atomic.Pointer[Keys] }

func (s *signer) IsExpired() bool { return true }

func (s *signer) Retrieve() (credentials.Value, error) {
	keys := s.keys.Load()
	return credentials.Value{
		AccessKeyID: keys.AccessKey, SecretAccessKey: keys.SecretKey, SessionToken: keys.SessionToken,
		SignerType: credentials.SignatureV4,
	}, nil
}

func (s *signer) RetrieveWithCredContext(*credentials.CredContext) (credentials.Value, error) {
	return s.Retrieve()
}
