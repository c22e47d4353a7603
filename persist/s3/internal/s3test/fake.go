package s3test

import (
	"cmp"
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
	"time"
)

const (
	pageSize   = 1000 // as S3's
	encryption = "X-Amz-Server-Side-Encryption"
)

// Quirks are the ways in which a fake differs from Amazon S3.
type Quirks struct {
	BareETags        bool          // If-Match is compared with the ETag without its quotes
	IgnoreConditions bool          // a conditional PUT always succeeds
	RefuseConditions bool          // a conditional PUT gets status 501
	Region           string        // if set, requests must be signed for it
	RefuseLocation   int           // if set, the status for GetBucketLocation
	Encryption       string        // if set, the kind of encryption and the key that a PUT must ask for, with a space between
	WriteInterval    time.Duration // a key that was written less than this ago gets status 429
}

// A fake is one bucket of an S3 server, in memory. Of a signature it checks only the access key.
type fake struct {
	quirks  Quirks
	mu      sync.Mutex
	objects map[string][]byte
	written map[string]time.Time
}

func etag(data []byte) string {
	sum := sha256.Sum256(data)
	return fmt.Sprintf(`"%x"`, sum[:16])
}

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
	case r.URL.Query().Has("location") && f.quirks.RefuseLocation != 0:
		Refuse(w, f.quirks.RefuseLocation, "AccessDenied", "the policy lacks GetBucketLocation")
	case r.URL.Query().Has("location"):
		fmt.Fprintf(w, "<LocationConstraint>%s</LocationConstraint>", cmp.Or(f.quirks.Region, Region))
	case f.quirks.Region != "" && !strings.Contains(r.Header.Get("Authorization"), "/"+f.quirks.Region+"/s3/"):
		w.Header().Set("X-Amz-Bucket-Region", f.quirks.Region)
		Refuse(w, http.StatusBadRequest, "AuthorizationHeaderMalformed", "the region is wrong")
	case key == "" && r.URL.Query().Get("list-type") == "2":
		f.list(w, r)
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
	match, noneMatch, version := r.Header.Get("If-Match"), r.Header.Get("If-None-Match"), etag(old)
	if f.quirks.IgnoreConditions {
		match, noneMatch = "", ""
	}
	if f.quirks.BareETags {
		version = strings.Trim(version, `"`)
	}
	switch {
	case time.Since(f.written[key]) < f.quirks.WriteInterval:
		Refuse(w, http.StatusTooManyRequests, "TooManyRequests", "the key was just written")
	case f.quirks.Encryption != "" && f.quirks.Encryption != r.Header.Get(encryption)+" "+r.Header.Get(encryption+"-Aws-Kms-Key-Id"):
		Refuse(w, http.StatusForbidden, "AccessDenied", "the policy demands encryption")
	case f.quirks.RefuseConditions && match+noneMatch != "":
		Refuse(w, http.StatusNotImplemented, "NotImplemented", "a header implies what is not implemented")
	case r.Header.Get("X-Amz-Content-Sha256") != fmt.Sprintf("%x", sha256.Sum256(data)):
		Refuse(w, http.StatusBadRequest, "XAmzContentSHA256Mismatch", "the body is not the one that was signed")
	case match != "" && !exists:
		Refuse(w, http.StatusNotFound, "NoSuchKey", "no such object")
	case match != "" && match != version, exists && noneMatch == "*":
		Refuse(w, http.StatusPreconditionFailed, "PreconditionFailed", "a condition does not hold")
	default:
		f.objects[key], f.written[key] = data, time.Now()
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
