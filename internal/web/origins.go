package web

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/tenet-kb/tenet/transport"
)

// origins keeps other sites' pages from using a visitor's browser, which may hold a login or reach a gateway that needs none.
type origins struct {
	hosts      []string
	crossSites *http.CrossOriginProtection
}

func newOrigins(hosts []string) *origins {
	return &origins{hosts: hosts, crossSites: http.NewCrossOriginProtection()}
}

func (o *origins) check(r *http.Request) error {
	// A page can point its own name at this address, and is then of the same origin.
	if name := (&url.URL{Host: r.Host}).Hostname(); !o.ours(name, r) {
		return transport.Errorf(transport.CodeForbidden, "the gateway does not answer to the host %.100q: if that is its name, start it with --allow-host", name)
	}
	origin := r.Header.Get("Origin")
	if from, err := url.Parse(origin); origin != "" && (err != nil || !strings.EqualFold(from.Host, r.Host)) || o.crossSites.Check(r) != nil {
		return transport.Errorf(transport.CodeForbidden, "a page from another origin may not use the gateway: call it from a server, or open its own console")
	}
	return nil
}

func (o *origins) ours(name string, r *http.Request) bool {
	if address, err := netip.ParseAddr(name); err == nil {
		local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
		if address.IsLoopback() || local != nil && local.AddrPort().Addr().Unmap() == address {
			return true
		}
	}
	_, domain, _ := strings.Cut(name, ".")
	for _, host := range o.hosts {
		if strings.EqualFold(host, name) || strings.EqualFold(host, "*."+domain) {
			return true
		}
	}
	return strings.EqualFold(name, "localhost")
}
