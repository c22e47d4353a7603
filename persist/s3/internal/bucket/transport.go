package bucket

import (
	"bufio"
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"net/http"
	"strings"
)

var errNotS3 = errors.New("the answer is not that of an S3 server; check the endpoint")

// A checkedTransport refuses successful answers that S3 would not give. minio-go reads any web page as
// an empty listing, or as the receipt for an object.
type checkedTransport struct{ next http.RoundTripper }

func (t checkedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	answer, err := t.next.RoundTrip(r)
	if err != nil || answer.StatusCode/100 != 2 {
		return answer, err
	}
	switch {
	case r.Method == http.MethodPut && answer.Header.Get("ETag") == "" && answer.ContentLength != 0:
		err = errNotS3
	case r.URL.Query().Has("list-type"):
		err = checkListing(answer)
	}
	if err != nil {
		return nil, errors.Join(err, answer.Body.Close())
	}
	return answer, nil
}

// checkListing looks at the first element of the body, and leaves the body to be read from its start.
func checkListing(answer *http.Response) error {
	body := bufio.NewReader(answer.Body)
	answer.Body = struct {
		io.Reader
		io.Closer
	}{body, answer.Body}
	start, err := body.Peek(body.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	for tokens := xml.NewDecoder(bytes.NewReader(start)); ; {
		token, err := tokens.RawToken()
		if err != nil {
			return errNotS3
		}
		if root, ok := token.(xml.StartElement); ok {
			// Amazon's is ListBucketResult. Other servers vary the end of the name.
			if !strings.HasPrefix(root.Name.Local, "List") {
				return errNotS3
			}
			return nil
		}
	}
}
