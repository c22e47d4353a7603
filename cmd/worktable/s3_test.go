package main

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
)

// Package persist/s3 runs this command on a real copy.
func TestRestoreFromABucketNamesWhatIsWrong(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/backups/" && r.URL.Query().Has("list-type") {
			_, _ = w.Write([]byte("<ListBucketResult></ListBucketResult>"))
			return
		}
		if r.URL.Path != "/backups/damaged/worktable.json" {
			w.WriteHeader(http.StatusNotFound)
		}
		w.Header().Set("Last-Modified", "Thu, 01 Jan 2026 00:00:00 GMT")
	}))
	defer server.Close()
	t.Setenv("AWS_ACCESS_KEY_ID", "test-access")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "test-secret")
	t.Setenv("AWS_SESSION_TOKEN", "")
	restore := func(code int, source string) string {
		t.Helper()
		return worktable(t, code, "", "restore", "-endpoint", server.URL, "-region", "us-east-1", source, filepath.Join(t.TempDir(), "store")).err
	}
	says(t, restore(exitFailed, "s3://backups"), "s3://backups/ holds no copy")
	says(t, restore(exitFailed, "S3://backups//a/b"), "s3://backups/a/b/ holds no copy")
	says(t, restore(exitFailed, "s3://mistyped"), "cannot tell whether s3://mistyped/ holds a copy")
	says(t, restore(exitDamaged, "s3://backups/damaged"), "worktable.json is not the manifest")
	says(t, restore(exitUsage, "s3:///prefix"), "s3://bucket/prefix")
	if text := restore(exitUsage, "s3://key:hunter2@backups/a"); strings.Contains(text, "hunter2") {
		t.Errorf("the error shows a password: %s", text)
	}
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	says(t, restore(exitFailed, "s3://backups"), "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
}
