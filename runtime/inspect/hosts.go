package inspect

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// AllowHosts adds host names to which the handler answers over loopback, such as that of a proxy on
// the same machine. A port makes no difference.
//
// Without it, only localhost and loopback addresses are answered there. Otherwise any web site
// could point its own name at 127.0.0.1, and read the tables through its visitor's browser.
func AllowHosts(hosts ...string) Option {
	return func(h *handler) {
		for _, host := range hosts {
			h.hosts = append(h.hosts, hostName(host))
		}
	}
}

// hostName drops a port, and the other differences between two spellings of a name.
func hostName(host string) string {
	host = strings.ToLower(strings.TrimSpace(host))
	if _, err := netip.ParseAddr(host); err != nil {
		host = (&url.URL{Host: host}).Hostname()
	}
	return strings.TrimSuffix(host, ".")
}

func (h *handler) checkHost(r *http.Request) error {
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	name := hostName(r.Host)
	address, _ := netip.ParseAddr(name) // the zero address is not a loopback one
	if local == nil || !local.IP.IsLoopback() || address.IsLoopback() || strings.HasSuffix("."+name, ".localhost") || slices.Contains(h.hosts, name) {
		return nil
	}
	return fmt.Errorf("over loopback, the host name %.100q is answered only if the program passes it to inspect.AllowHosts", name)
}
