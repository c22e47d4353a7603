package s3

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/encrypt"

	"github.com/worktable/worktable/persist"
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
	// VirtualHost names the bucket in the host and not in the path. For Amazon S3 and a few other
	// services that is so anyway.
	VirtualHost bool
	// Credentials defaults to $AWS_ACCESS_KEY_ID, $AWS_SECRET_ACCESS_KEY and $AWS_SESSION_TOKEN. Only
	// RoleCredentials asks a metadata service.
	Credentials Credentials `json:"-"`
	// Encryption is sent as x-amz-server-side-encryption, which a bucket's policy may demand: "AES256" or "aws:kms".
	Encryption string
	// KMSKey is the ID or ARN of the key for "aws:kms", which it implies. The default is the account's key for S3.
	KMSKey string
	// Timeout ends a request that has moved no bytes for this long. The default is a minute.
	Timeout time.Duration

	// MaxLag is how long a commit may wait to be in the bucket. An upload starts every half of it,
	// so the bound holds while one takes no more than the other half. The default is 10 seconds.
	MaxLag time.Duration
	// History is how far back the copy can be restored. The default is 24 hours, and a negative one
	// keeps only the latest state.
	History time.Duration
	// Retain is how long objects stay after the copy stops needing them, for the sake of restores
	// that are under way. The default is 10 minutes.
	Retain time.Duration
	// Lease is how long this copier must be silent before a process with another directory may take
	// the prefix over. The default is a minute, or twice MaxLag if that is more.
	Lease time.Duration
	// Replace takes the prefix whatever copy it holds, even a newer one or another store's, and stops
	// its writer. That copy stays in the history. It is for one run, after ErrConflict.
	Replace bool

	// Logger gets the copier's failures and recoveries. By default warnings and errors go to slog.Default().
	Logger *slog.Logger `json:"-"`
	// Progress is told how far each task of Restore has come, one call at a time.
	Progress func(task string, done, total int64) `json:"-"`
}

// complete checks a configuration and fills in its defaults.
func (c Config) complete() (_ Config, err error) {
	for name, d := range map[string]time.Duration{"Timeout": c.Timeout, "MaxLag": c.MaxLag, "Retain": c.Retain, "Lease": c.Lease} {
		if d != 0 && d < time.Millisecond {
			return c, fmt.Errorf("%s is %v, and must be at least a millisecond", name, d)
		}
	}
	c.Timeout = cmp.Or(c.Timeout, time.Minute)
	c.MaxLag = cmp.Or(c.MaxLag, 10*time.Second)
	c.Retain = cmp.Or(c.Retain, 10*time.Minute)
	c.Lease = cmp.Or(c.Lease, max(time.Minute, c.MaxLag, 2*c.MaxLag)) // the last may overflow
	c.Logger = cmp.Or(c.Logger, persist.DefaultLogger())
	c.History = cmp.Or(c.History, 24*time.Hour)
	c.Endpoint = cmp.Or(c.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "s3.amazonaws.com")
	c.Region = cmp.Or(c.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
	if c.Credentials == nil {
		c.Credentials, err = credentialsFromVariables()
	}
	return c, err
}

func (c Config) encryption() (encrypt.ServerSide, error) {
	switch kind, key := strings.ToLower(strings.TrimSpace(c.Encryption)), strings.TrimSpace(c.KMSKey); {
	case kind == "aws:kms", kind == "" && key != "":
		return encrypt.NewSSEKMS(key, nil)
	case kind == "aes256" && key == "":
		return encrypt.NewSSE(), nil
	case kind == "":
		return nil, nil
	}
	return nil, fmt.Errorf(`the Encryption is %q, and must be "aws:kms" or, without a KMSKey, "AES256"`, c.Encryption)
}

// connect completes the configuration and returns its bucket. It sends nothing.
func (c *Config) connect() (b *bucket.Bucket, err error) {
	encryption, err := c.encryption()
	if err == nil {
		*c, err = c.complete()
	}
	if err == nil {
		b, err = bucket.New(bucket.Options{
			Endpoint: c.Endpoint, Region: c.Region, Name: c.Bucket, Prefix: c.Prefix, VirtualHost: c.VirtualHost,
			Encryption: encryption, Keys: c.Credentials.keys, Timeout: c.Timeout,
		})
	}
	if err != nil {
		return nil, fmt.Errorf("s3: %w", err)
	}
	return b, nil
}
