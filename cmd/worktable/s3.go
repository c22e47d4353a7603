package main

import (
	"context"
	"errors"
	"flag"
	"strings"
	"time"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/s3"
)

const s3Scheme = "s3://"

// s3Source has the flags of a source in a bucket. Keys have none, because a command line is visible to other users.
type s3Source struct {
	config s3.Config
	at     *time.Time
	list   bool
	role   bool
}

func s3Flags(flags *flag.FlagSet) *s3Source {
	s := &s3Source{at: timeFlag(flags, "at", "restore the last upload that was complete at this `time`")}
	flags.BoolVar(&s.list, "list", false, "list the times that the bucket can restore, and restore nothing")
	flags.StringVar(&s.config.Endpoint, "endpoint", "", "the S3 server's `URL` (default $AWS_ENDPOINT_URL_S3, $AWS_ENDPOINT_URL or Amazon S3)")
	flags.StringVar(&s.config.Region, "region", "", "the bucket's `region` (default $AWS_REGION, $AWS_DEFAULT_REGION or the server's answer)")
	flags.BoolVar(&s.config.VirtualHost, "virtual-host", false, "name the bucket in the host, not in the path")
	flags.BoolVar(&s.role, "role", false, "use the keys of the machine's role on EC2, ECS or EKS, which may ask a metadata service")
	return s
}

func isS3(source string) bool {
	return strings.HasPrefix(strings.ToLower(strings.TrimSpace(source)), s3Scheme)
}

// configFor takes the prefix as it is typed, with no percent-decoding, as other S3 tools do.
func (s *s3Source) configFor(t *terminal, source string) (s3.Config, error) {
	config := s.config
	config.Bucket, config.Prefix, _ = strings.Cut(strings.TrimSpace(source)[len(s3Scheme):], "/")
	if config.Bucket == "" || strings.ContainsAny(config.Bucket, ":@") {
		return config, usageError{errors.New("the source should look like s3://bucket/prefix; " +
			"the server goes in -endpoint, and credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")}
	}
	if s.role {
		config.Credentials = s3.RoleCredentials()
	}
	config.Progress = func(task string, done, total int64) {
		t.meter.show(persist.Progress{Task: task, Done: done, Total: total})
	}
	return config, nil
}

func (s *s3Source) restore(ctx context.Context, t *terminal, source, dir string) error {
	config, err := s.configFor(t, source)
	switch {
	case err != nil:
		return err
	case s.at.IsZero():
		return s3.Restore(ctx, config, dir)
	}
	return s3.RestoreAt(ctx, config, dir, *s.at)
}

// listPoints prints each time in full, so that -at takes it back for the same point.
func (s *s3Source) listPoints(ctx context.Context, t *terminal, source string) error {
	config, err := s.configFor(t, source)
	if err != nil {
		return err
	}
	points, err := s3.Points(ctx, config)
	for i := 0; i < len(points) && err == nil; i++ {
		err = t.printf("%s  commit %d\n", points[i].Time.UTC().Format("2006-01-02T15:04:05.000000000Z"), points[i].Event)
	}
	return err
}
