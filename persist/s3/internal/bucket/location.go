package bucket

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxPrefix leaves room for an object's own name within the 1024 bytes of a key.
const maxPrefix = 800

// parseEndpoint takes a URL, or a host that is then reached over HTTPS. Its errors do not quote the
// text, which may hold a password.
func parseEndpoint(text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	u, err := url.Parse(text)
	switch {
	case strings.Contains(text, "@"):
		return nil, errors.New("the endpoint must not hold credentials")
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("the endpoint should look like https://host or http://host:port")
	case strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "":
		return nil, errors.New("the endpoint must end after its host and port; the bucket and prefix are given separately")
	}
	return u, nil
}

// cleanPrefix returns the one spelling of a prefix: empty, or names that each end in one slash.
func cleanPrefix(prefix string) (string, error) {
	names := strings.FieldsFunc(strings.TrimSpace(prefix), func(r rune) bool { return r == '/' })
	switch {
	case len(prefix) > maxPrefix:
		return "", fmt.Errorf("the prefix has %d bytes, and the limit is %d", len(prefix), maxPrefix)
	case !utf8.ValidString(prefix) || strings.ContainsFunc(strings.TrimSpace(prefix), unicode.IsControl):
		return "", fmt.Errorf("the prefix %q is not printable UTF-8", prefix)
	case strings.Contains(prefix, "://"):
		return "", errors.New("the prefix is a URL; give only the part after the bucket's name")
	case slices.Contains(names, ".") || slices.Contains(names, ".."):
		return "", fmt.Errorf(`the prefix %q has a "." or "..", on which servers disagree`, prefix)
	case len(names) == 0:
		return "", nil
	}
	return strings.Join(names, "/") + "/", nil
}
