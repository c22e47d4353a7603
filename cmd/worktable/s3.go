package main

import (
	"context"
	"errors"
	"flag"
	"strings"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/s3"
)

const s3Scheme = "s3://"

// s3Flags declares the flags of a source in a bucket. Credentials have none, because a command line
// is visible to other users.
func s3Flags(flags *flag.FlagSet) *s3.Config {
	var config s3.Config
	flags.StringVar(&config.Endpoint, "endpoint", "", "the S3 server's `URL` (default $AWS_ENDPOINT_URL_S3, $AWS_ENDPOINT_URL or Amazon S3)")
	flags.StringVar(&config.Region, "region", "", "the bucket's `region` (default $AWS_REGION, $AWS_DEFAULT_REGION or the server's answer)")
	return &config
}

func isS3(source string) bool {
	return strings.HasPrefix(strings.ToLower(strings.TrimSpace(source)), s3Scheme)
}

// restoreS3 takes the prefix as it is typed, with no percent-decoding, as other S3 tools do.
func restoreS3(ctx context.Context, t *terminal, config s3.Config, source, dir string) error {
	config.Bucket, config.Prefix, _ = strings.Cut(strings.TrimSpace(source)[len(s3Scheme):], "/")
	if config.Bucket == "" || strings.ContainsAny(config.Bucket, ":@") {
		return usageError{errors.New("the source should look like s3://bucket/prefix; " +
			"the server goes in -endpoint, and credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")}
	}
	config.Progress = func(task string, done, total int64) {
		t.meter.show(persist.Progress{Task: task, Done: done, Total: total})
	}
	return s3.Restore(ctx, config, dir)
}
