package s3test

import (
	"crypto/md5"
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const pageSize = 1000 // as S3's

// A fake is one bucket of an S3 server, in memory. Of a signature it checks only the access key.
type fake struct {
	mu      sync.Mutex
	objects map[string][]byte
}

func etag(data []byte) string { return fmt.Sprintf(`"%x"`, md5.Sum(data)) }

// Refuse answers a request as S3 reports an error.
func Refuse(w http.ResponseWriter, status int, code, message string) {
	w.WriteHeader(status)
	_ = xml.NewEncoder(w).Encode(struct { // the client may have gone
		XMLName       xml.Name `xml:"Error"`
		Code, Message string
	}{Code: code, Message: message})
}

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	name, key, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	switch {
	case err != nil:
		Refuse(w, http.StatusBadRequest, "IncompleteBody", err.Error())
	case !strings.Contains(r.Header.Get("Authorization"), "Credential="+AccessKey+"/"):
		Refuse(w, http.StatusForbidden, "InvalidAccessKeyId", "no such key")
	case name != Bucket:
		Refuse(w, http.StatusNotFound, "NoSuchBucket", "no such bucket")
	case key == "" && r.URL.Query().Get("list-type") == "2":
		f.list(w, r)
	case key == "" && r.URL.Query().Has("location"):
		fmt.Fprintf(w, "<LocationConstraint>%s</LocationConstraint>", Region)
	case key == "" || r.URL.RawQuery != "":
		Refuse(w, http.StatusNotImplemented, "NotImplemented", "only plain requests for objects are served")
	case r.Method == http.MethodPut:
		f.put(w, r, key, body)
	case r.Method == http.MethodDelete:
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.objects, key)
		w.WriteHeader(http.StatusNoContent)
	default:
		f.get(w, key)
	}
}

func (f *fake) get(w http.ResponseWriter, key string) {
	f.mu.Lock()
	data, ok := f.objects[key]
	f.mu.Unlock()
	if !ok {
		Refuse(w, http.StatusNotFound, "NoSuchKey", "no such object")
		return
	}
	w.Header().Set("ETag", etag(data))
	w.Header().Set("Last-Modified", "Thu, 01 Jan 2026 00:00:00 GMT")
	w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	_, _ = w.Write(data) // the client may have gone
}

func (f *fake) put(w http.ResponseWriter, r *http.Request, key string, data []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	old, exists := f.objects[key]
	switch match := r.Header.Get("If-Match"); {
	case r.Header.Get("X-Amz-Content-Sha256") != fmt.Sprintf("%x", sha256.Sum256(data)):
		Refuse(w, http.StatusBadRequest, "XAmzContentSHA256Mismatch", "the body is not the one that was signed")
	case match != "" && !exists:
		Refuse(w, http.StatusNotFound, "NoSuchKey", "no such object")
	case match != "" && match != etag(old), exists && r.Header.Get("If-None-Match") == "*":
		Refuse(w, http.StatusPreconditionFailed, "PreconditionFailed", "a condition does not hold")
	default:
		f.objects[key] = data
		w.Header().Set("ETag", etag(data))
	}
}

func (f *fake) list(w http.ResponseWriter, r *http.Request) {
	type object struct{ Key string }
	var page struct {
		XMLName               xml.Name `xml:"ListBucketResult"`
		Contents              []object
		IsTruncated           bool
		NextContinuationToken string `xml:",omitempty"`
	}
	f.mu.Lock()
	keys := slices.Sorted(maps.Keys(f.objects))
	f.mu.Unlock()
	query := r.URL.Query()
	after := max(query.Get("start-after"), query.Get("continuation-token"))
	for _, key := range keys {
		if key <= after || !strings.HasPrefix(key, query.Get("prefix")) {
			continue
		}
		if len(page.Contents) == pageSize {
			page.IsTruncated, page.NextContinuationToken = true, page.Contents[pageSize-1].Key
			break
		}
		page.Contents = append(page.Contents, object{key})
	}
	_ = xml.NewEncoder(w).Encode(page) // the client may have gone
}
