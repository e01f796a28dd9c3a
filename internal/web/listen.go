package web

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"time"

	"golang.org/x/net/netutil"
)

// Listening says where a gateway takes requests.
type Listening struct {
	Address string
	// Cert and Key are PEM files. They are read at each handshake, so they can be renewed in place.
	Cert, Key string
	// BehindProxy says that something in front provides TLS.
	BehindProxy bool
}

// Server is a gateway that is listening.
type Server struct {
	gateway *Gateway
	http    *http.Server
	url     string
	// endRequests stops those that outlast a shutdown, as streams do.
	endRequests context.CancelFunc
	stopped     chan struct{}
	err         error
}

// Listen serves until Close.
func Listen(config Config, l Listening) (*Server, error) {
	host, _, err := net.SplitHostPort(l.Address)
	if err != nil {
		return nil, fmt.Errorf("%w: write the address as HOST:PORT", err)
	}
	secure, names, err := l.tls()
	if err != nil {
		return nil, err
	}
	address, err := net.ResolveTCPAddr("tcp", l.Address)
	if err != nil {
		return nil, err
	}
	if !address.IP.IsLoopback() && secure == nil && !l.BehindProxy {
		return nil, fmt.Errorf("%s is beyond loopback, where passwords would travel in the clear: "+
			"give --cert and --key, or --behind-proxy if a proxy in front provides TLS", l.Address)
	}
	if config.Hosts = slices.Concat(config.Hosts, names); host != "" && !address.IP.IsUnspecified() {
		config.Hosts = append(config.Hosts, host)
	}
	gateway, err := New(config)
	if err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, err
	}
	requests, endRequests := context.WithCancel(context.Background())
	s := &Server{gateway: gateway, url: "http://" + listener.Addr().String(), endRequests: endRequests, stopped: make(chan struct{})}
	s.http = &http.Server{
		Handler: gateway, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: maxHeaderBytes,
		BaseContext: func(net.Listener) context.Context { return requests },
		ErrorLog:    slog.NewLogLogger(gateway.config.Logger.Handler(), slog.LevelDebug),
	}
	limited := netutil.LimitListener(listener, maxSockets)
	if secure != nil {
		limited, s.url = tls.NewListener(limited, secure), "https://"+listener.Addr().String()
	}
	go func() {
		defer close(s.stopped)
		if err := s.http.Serve(limited); !errors.Is(err, http.ErrServerClosed) {
			s.err = err
		}
	}()
	return s, nil
}

// tls also returns the names that the certificate is for.
func (l Listening) tls() (*tls.Config, []string, error) {
	if l.Cert == "" && l.Key == "" {
		return nil, nil, nil
	}
	if l.Cert == "" || l.Key == "" {
		return nil, nil, errors.New("give --cert and --key together")
	}
	load := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(l.Cert, l.Key)
		return &pair, err
	}
	pair, err := load(nil)
	if err != nil {
		return nil, nil, fmt.Errorf("--cert and --key: %w", err)
	}
	return &tls.Config{GetCertificate: load, MinVersion: tls.VersionTLS12, NextProtos: []string{"h2", "http/1.1"}}, namesOf(pair.Leaf), nil
}

func namesOf(certificate *x509.Certificate) []string {
	names := slices.Clone(certificate.DNSNames)
	for _, address := range certificate.IPAddresses {
		names = append(names, address.String())
	}
	return names
}

// URL is where the console is.
func (s *Server) URL() string { return s.url }

// Done is closed if the server stops by itself. Close then says why.
func (s *Server) Done() <-chan struct{} { return s.stopped }

// Close ends streams at once, and gives other requests a few seconds.
func (s *Server) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	s.gateway.endStreams()
	if s.http.Shutdown(ctx) != nil {
		s.endRequests()
		_ = s.http.Close() // Its listener is closed already.
	}
	s.endRequests()
	<-s.stopped
	s.gateway.Close()
	return s.err
}
