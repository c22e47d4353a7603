package bucket

import (
	"context"
	"errors"

	"github.com/minio/minio-go/v7"
)

// A dialect is the way in which a server wants a condition to be written.
type dialect int

const (
	quotedETag dialect = iota // If-Match: "etag", as HTTP has it
	bareETag                  // If-Match: etag, as some versions of Ceph want it
	noConditions
)

// condition returns the options that make a PUT replace only the version old, or only create the
// object if old is empty.
func (d dialect) condition(old string) (opts minio.PutObjectOptions) {
	switch {
	case d == noConditions:
	case old == "":
		opts.SetMatchETagExcept("*")
	default:
		opts.SetMatchETag(old)
		if d == bareETag {
			// minio-go has no call for this, and the header must be right before it is signed. The
			// slice that Header returns is the one in opts.
			opts.Header()["If-Match"][0] = old
		}
	}
	return opts
}

// Conditions is what a server does with conditional PUTs. The zero value expects the standard.
type Conditions struct {
	dialect dialect
	// Ignored means that the server cannot be relied on to refuse a PUT whose condition fails.
	Ignored bool
}

// Swap stores an object in place of one version of it, or of none if old is empty, and returns the
// new version. Otherwise it gives ErrChanged. After any error, ErrChanged too, the object may have
// been stored, or may yet be, by an attempt whose answer was lost.
//
// If the server ignores conditions, Swap reads the version first. That misses only a writer that
// comes between the two requests. The object there may have at most limit bytes.
func (b *Bucket) Swap(ctx context.Context, c Conditions, name string, data []byte, old string, limit int64) (version string, err error) {
	if c.Ignored {
		_, current, err := b.Get(ctx, name, limit)
		if err != nil && !errors.Is(err, ErrMissing) {
			return "", err
		}
		if current != old {
			return "", &requestError{text: "put " + b.String() + name + ": " + ErrChanged.Error(), kind: ErrChanged}
		}
	}
	version, err = b.put(ctx, name, data, c.dialect.condition(old))
	if errors.Is(err, ErrMissing) {
		err = &requestError{text: err.Error(), kind: ErrChanged}
	}
	return version, err
}

// Probe finds out what the server does with conditions, by trying them on an object that it makes, and
// that the caller deletes.
func (b *Bucket) Probe(ctx context.Context, name string) (Conditions, error) {
	p := probe{b, name, []byte("probe")}
	found, err := p.run(ctx)
	if err == nil && found.Ignored {
		found, err = p.run(ctx) // another writer's probe may have deleted the object meanwhile
	}
	return found, err
}

type probe struct {
	bucket *Bucket
	name   string
	data   []byte
}

// wrongVersion looks like an ETag, so that no server passes over it as malformed.
const wrongVersion = "00000000000000000000000000000000"

func (p probe) run(ctx context.Context) (Conditions, error) {
	version, err := p.bucket.put(ctx, p.name, p.data, minio.PutObjectOptions{})
	if err != nil {
		return Conditions{}, err
	}
	d, err := p.dialect(ctx, version)
	if err != nil || d == noConditions {
		return Conditions{dialect: noConditions, Ignored: true}, err
	}
	for _, old := range []string{"", wrongVersion} {
		switch _, err := p.bucket.put(ctx, p.name, p.data, d.condition(old)); {
		case err == nil:
			return Conditions{dialect: d, Ignored: true}, nil
		case errors.Is(err, errNotImplemented):
			return Conditions{dialect: noConditions, Ignored: true}, nil
		case !errors.Is(err, ErrChanged) && !errors.Is(err, ErrMissing):
			return Conditions{}, err
		}
	}
	return Conditions{dialect: d}, nil
}

// dialect returns the first one in which the server accepts the object's true version.
func (p probe) dialect(ctx context.Context, version string) (dialect, error) {
	if version == "" {
		return noConditions, nil
	}
	for _, d := range []dialect{quotedETag, bareETag} {
		_, err := p.bucket.put(ctx, p.name, p.data, d.condition(version))
		if errors.Is(err, errNotImplemented) {
			break
		}
		if !errors.Is(err, ErrChanged) {
			return d, err
		}
		// An encrypted object gets a new version even for the same bytes. So an attempt that worked,
		// and whose answer was lost, makes the next one fail.
		_, now, err := p.bucket.Get(ctx, p.name, int64(len(p.data)))
		if err != nil || now != version {
			return d, err
		}
	}
	return noConditions, nil
}
