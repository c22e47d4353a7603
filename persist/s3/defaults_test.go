package s3

import (
	"testing"
	"time"
)

// This only fills in a Config: no client is made.
func TestSettingsComeBeforeVariablesInTheirUsualOrder(t *testing.T) {
	check := func(c Config, endpoint, region string, lease time.Duration) {
		t.Helper()
		c.Credentials = StaticCredentials("access", "secret", "")
		if c, err := c.complete(); err != nil || c.Endpoint != endpoint || c.Region != region || c.Lease != lease {
			t.Errorf("got %+v, %v; want %s, %s, %v", c, err, endpoint, region, lease)
		}
	}
	t.Setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1")
	t.Setenv("AWS_ENDPOINT_URL_S3", "")
	t.Setenv("AWS_DEFAULT_REGION", "one")
	t.Setenv("AWS_REGION", "")
	check(Config{}, "http://127.0.0.1:1", "one", time.Minute)
	t.Setenv("AWS_ENDPOINT_URL_S3", "http://127.0.0.1:2")
	t.Setenv("AWS_REGION", "two")
	check(Config{MaxLag: time.Hour}, "http://127.0.0.1:2", "two", 2*time.Hour)
	check(Config{Endpoint: "http://127.0.0.1:3", Region: "three", Lease: time.Second}, "http://127.0.0.1:3", "three", time.Second)
}
