package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/worktable/worktable/persist/s3/internal/bucket"
)

// Config says where a copy is and how it is kept. Only Bucket is required. Printing a Config shows
// no credentials.
type Config struct {
	// Bucket is the name of a bucket that exists.
	Bucket string
	// Prefix is the folder that holds the copy: one store to a prefix. "a/b", "/a/b/" and "a//b" are
	// the same.
	Prefix string
	// Endpoint is the server, such as "http://127.0.0.1:8333"; a host alone means HTTPS. The default
	// is $AWS_ENDPOINT_URL_S3, then $AWS_ENDPOINT_URL, then Amazon S3.
	Endpoint string
	// Region defaults to $AWS_REGION, then $AWS_DEFAULT_REGION, then what the server says.
	Region string
	// Credentials defaults to $AWS_ACCESS_KEY_ID, $AWS_SECRET_ACCESS_KEY and $AWS_SESSION_TOKEN. No
	// file and no metadata service is consulted.
	Credentials Credentials `json:"-"`
	// Timeout ends a request that has moved no bytes for this long. The default is a minute.
	Timeout time.Duration

	// MaxLag is how long a commit may wait to be in the bucket. An upload starts every half of it,
	// so the bound holds while one takes no more than the other half. The default is 10 seconds.
	MaxLag time.Duration
	// Retain is how long objects stay after the copy stops needing them, for the sake of restores
	// that are under way. The default is 10 minutes.
	Retain time.Duration
	// Lease is how long this copier must be silent before a store restored from its copy may take
	// the prefix over. The default is a minute, or twice MaxLag if that is more.
	Lease time.Duration
	// Replace discards the copy that the prefix holds, even a newer one or another store's, and
	// stops its writer. It is for one run, after ErrConflict.
	Replace bool

	// Logger gets the copier's failures and recoveries. The default is silence.
	Logger *slog.Logger `json:"-"`
	// Progress is told how far each task of Restore has come, one call at a time.
	Progress func(task string, done, total int64) `json:"-"`
}

// Credentials gives the keys that sign a request. It is called for every request, concurrently too,
// so it can hand out keys that rotate, and should cache them. sessionToken may be empty.
type Credentials func(ctx context.Context) (accessKey, secretKey, sessionToken string, err error)

// StaticCredentials returns Credentials that never change.
func StaticCredentials(accessKey, secretKey, sessionToken string) Credentials {
	return func(context.Context) (string, string, string, error) { return accessKey, secretKey, sessionToken, nil }
}

// keys drops the line end that a key read from a file tends to have.
func (c Credentials) keys(ctx context.Context) (bucket.Keys, error) {
	access, secret, token, err := c(ctx)
	keys := bucket.Keys{AccessKey: strings.TrimSpace(access), SecretKey: strings.TrimSpace(secret), SessionToken: strings.TrimSpace(token)}
	if err == nil && (keys.AccessKey == "" || keys.SecretKey == "") {
		err = errors.New("the access key or the secret key is empty")
	}
	return keys, err
}

// complete checks a configuration and fills in its defaults.
func (c Config) complete() (Config, error) {
	for name, d := range map[string]time.Duration{"Timeout": c.Timeout, "MaxLag": c.MaxLag, "Retain": c.Retain, "Lease": c.Lease} {
		if d != 0 && d < time.Millisecond {
			return c, fmt.Errorf("%s is %v, and must be at least a millisecond", name, d)
		}
	}
	c.Timeout = cmp.Or(c.Timeout, time.Minute)
	c.MaxLag = cmp.Or(c.MaxLag, 10*time.Second)
	c.Retain = cmp.Or(c.Retain, 10*time.Minute)
	c.Lease = cmp.Or(c.Lease, max(time.Minute, c.MaxLag, 2*c.MaxLag)) // the last may overflow
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	c.Endpoint = cmp.Or(c.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "s3.amazonaws.com")
	c.Region = cmp.Or(c.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
	if c.Credentials == nil {
		access, secret := os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY")
		if access == "" || secret == "" {
			return c, errors.New("there are no credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
		}
		c.Credentials = StaticCredentials(access, secret, os.Getenv("AWS_SESSION_TOKEN"))
	}
	return c, nil
}

// connect completes the configuration and returns its bucket. It sends nothing.
func (c *Config) connect(attempts int) (b *bucket.Bucket, err error) {
	if *c, err = c.complete(); err == nil {
		b, err = bucket.New(bucket.Options{
			Endpoint: c.Endpoint, Region: c.Region, Name: c.Bucket, Prefix: c.Prefix,
			Keys: c.Credentials.keys, Timeout: c.Timeout, Attempts: attempts,
		})
	}
	if err != nil {
		return nil, fmt.Errorf("s3: %w", err)
	}
	return b, nil
}
