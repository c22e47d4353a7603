// Package bucket is the four requests that a copy needs, under one prefix. minio-go signs them, finds
// the region, and repeats them after a passing fault. Their errors never show credentials.
package bucket

import (
	"bytes"
	"context"
	"crypto/fips140"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/encrypt"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

// Options says where a bucket is. It needs an Endpoint, a Name, Keys and a Timeout.
type Options struct {
	Endpoint, Region string
	Name, Prefix     string
	VirtualHost      bool
	Encryption       encrypt.ServerSide
	Keys             func(context.Context) (Keys, error)
	Timeout          time.Duration // for a request that moves no bytes
}

// A Bucket is safe for concurrent use. The names that it takes and gives are relative to the prefix.
type Bucket struct {
	opts      Options
	client    minio.Core
	transport *http.Transport
	signer    *signer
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
	b := &Bucket{opts: opts}
	if b.transport, err = NewTransport(); err != nil {
		return nil, err
	}
	b.transport.ResponseHeaderTimeout = 0 // opts.Timeout covers it
	b.signer = newSigner(opts.Keys, opts.Timeout)
	settings := &minio.Options{
		Creds: credentials.New(b.signer), Secure: endpoint.Scheme == "https", Region: strings.TrimSpace(opts.Region),
		Transport: wholeAnswers{b.transport, opts.Timeout},
	}
	if opts.VirtualHost {
		settings.BucketLookup = minio.BucketLookupDNS
	}
	if b.client.Client, err = minio.New(endpoint.Host, settings); err != nil {
		b.Close()
		return nil, fmt.Errorf("the endpoint: %w", err)
	}
	// minio-go would move every Amazon endpoint to its dual-stack name, which private networks often lack.
	b.client.SetS3EnableDualstack(strings.Contains(endpoint.Host, ".dualstack."))
	return b, nil
}

// String returns the bucket and prefix as a URL.
func (b *Bucket) String() string { return "s3://" + b.opts.Name + "/" + b.opts.Prefix }

// Close ends the idle connections, and a wait for credentials.
func (b *Bucket) Close() {
	b.signer.stop()
	b.transport.CloseIdleConnections()
}

// Get returns an object of at most limit bytes, and its version.
func (b *Bucket) Get(ctx context.Context, name string, limit int64) (data []byte, version string, err error) {
	body, info, _, err := b.client.GetObject(ctx, b.opts.Name, b.opts.Prefix+name, minio.GetObjectOptions{})
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(body, limit+1))
		err = errors.Join(err, body.Close())
	}
	if int64(len(data)) > limit {
		err = oversized(limit)
	}
	return data, info.ETag, b.describe(ctx, "get", name, err)
}

// Put stores an object whatever is there.
func (b *Bucket) Put(ctx context.Context, name string, data []byte) error {
	_, err := b.put(ctx, name, data, minio.PutObjectOptions{})
	return err
}

// put goes through minio.Core, which sends one request at any size. A multipart upload would drop
// the condition.
func (b *Bucket) put(ctx context.Context, name string, data []byte, opts minio.PutObjectOptions) (version string, err error) {
	// Servers check one sum or both, and so refuse bytes that were damaged on the way. A bucket with
	// Object Lock demands the MD5, which protects no secret here.
	var md5Sum [md5.Size]byte
	fips140.WithoutEnforcement(func() { md5Sum = md5.Sum(data) })
	shaSum := sha256.Sum256(data)
	opts.DisableContentSha256 = true // only turns off signing in chunks
	opts.ServerSideEncryption = b.opts.Encryption
	info, err := b.client.PutObject(ctx, b.opts.Name, b.opts.Prefix+name, bytes.NewReader(data), int64(len(data)),
		base64.StdEncoding.EncodeToString(md5Sum[:]), hex.EncodeToString(shaSum[:]), opts)
	return info.ETag, b.describe(ctx, "put", name, err)
}

// Delete removes an object, if it is there.
func (b *Bucket) Delete(ctx context.Context, name string) error {
	err := b.describe(ctx, "delete", name, b.client.RemoveObject(ctx, b.opts.Name, b.opts.Prefix+name, minio.RemoveObjectOptions{}))
	if errors.Is(err, ErrMissing) {
		return nil
	}
	return err
}

// List returns the names that start with folder, from every page of the listing.
func (b *Bucket) List(ctx context.Context, folder string) (names []string, err error) {
	for object := range b.client.ListObjectsIter(ctx, b.opts.Name, minio.ListObjectsOptions{Prefix: b.opts.Prefix + folder, Recursive: true}) {
		if object.Err != nil {
			return nil, b.describe(ctx, "list", folder, object.Err)
		}
		names = append(names, strings.TrimPrefix(object.Key, b.opts.Prefix))
	}
	return names, b.describe(ctx, "list", folder, ctx.Err()) // the iterator just stops when its context ends
}
