package bucket

import (
	"context"
	"regexp"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// firstGuess is the region to sign for when the server will not say. If it is wrong, the server's
// refusal names the right one.
const firstGuess = "us-east-1"

var regionName = regexp.MustCompile(`^[\w.:-]{1,64}$`)

// A client signs its requests for one region. One without a region can only ask for it.
type client struct {
	minio.Core
	region string
}

// useRegion makes later requests sign for a region.
func (b *Bucket) useRegion(region string) (*client, error) {
	c, err := minio.New(b.endpoint.Host, &minio.Options{
		Creds: credentials.New(&b.signer), Secure: b.endpoint.Scheme == "https", Transport: checkedTransport{b.transport},
		Region: region, MaxRetries: 1,
	})
	if err != nil {
		return nil, err
	}
	next := &client{minio.Core{Client: c}, region}
	b.client.Store(next)
	return next, nil
}

// locatedClient returns a client that has a region. Asking for it takes a right of its own
// (GetBucketLocation), so a refusal is no error.
func (b *Bucket) locatedClient(ctx context.Context) (*client, error) {
	c := b.client.Load()
	if c.region != "" {
		return c, nil
	}
	region, err := c.GetBucketLocation(ctx, b.opts.Name)
	if err != nil && classify(err, minio.ToErrorResponse(err)) == nil {
		return nil, err
	}
	if !regionName.MatchString(region) {
		region = firstGuess
	}
	return b.useRegion(region)
}

// send runs one request, and once more if the server says that the bucket is in another region than
// was guessed.
func (b *Bucket) send(ctx context.Context, request func(*client) error) error {
	c, err := b.locatedClient(ctx)
	if err != nil {
		return err
	}
	err = request(c)
	named := minio.ToErrorResponse(err).Region
	if b.opts.Region != "" || named == c.region || !regionName.MatchString(named) {
		return err
	}
	if c, err = b.useRegion(named); err != nil {
		return err
	}
	return request(c)
}
