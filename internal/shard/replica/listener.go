package replica

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
)

// LoadTLS returns the mutual TLS settings of raft. The certificate must be valid for
// both ends and name the host that the replica advertises. It is read again for each
// connection, so that it can be renewed in place.
func LoadTLS(caFile, certFile, keyFile string) (*tls.Config, error) {
	if caFile == "" || certFile == "" || keyFile == "" {
		return nil, errors.New("raft TLS needs an authority, a certificate and a key: give all three")
	}
	pem, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("read the raft authority: %w", err)
	}
	authority := x509.NewCertPool()
	if !authority.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no certificate in PEM form", caFile)
	}
	load := func() (*tls.Certificate, error) {
		certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err != nil {
			return nil, fmt.Errorf("read the raft certificate: %w", err)
		}
		return &certificate, nil
	}
	_, err = load()
	return &tls.Config{
		MinVersion:           tls.VersionTLS13,
		RootCAs:              authority,
		ClientCAs:            authority,
		ClientAuth:           tls.RequireAndVerifyClientCert,
		GetCertificate:       func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return load() },
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return load() },
	}, err
}

// streamLayer carries raft between replicas. It advertises a name, which each dial
// resolves afresh, and admits only connections that open with its own shard's preamble.
type streamLayer struct {
	net.Listener
	advertised hostPort
	tls        *tls.Config
	preamble   func() preamble
	// admitting is false until the replica may take part in raft.
	admitting atomic.Bool
	// open ends when the layer is closed, and the accepted connections with it.
	open  context.Context
	close context.CancelFunc
}

func newStreamLayer(listener net.Listener, advertised string, config *tls.Config, own func() preamble) *streamLayer {
	l := &streamLayer{Listener: listener, advertised: hostPort(advertised), tls: config, preamble: own}
	l.open, l.close = context.WithCancel(context.Background())
	return l
}

func (l *streamLayer) Close() error {
	defer l.close()
	return l.Listener.Close()
}

type hostPort string

func (hostPort) Network() string  { return "tcp" }
func (a hostPort) String() string { return string(a) }

// preamble is a version, a digest of the shard's name, and a digest of its lineage or zeros.
type preamble [1 + 2*digestSize]byte

const (
	preambleVersion = 1
	digestSize      = 8
	preambleTimeout = 10 * time.Second
)

func newPreamble(name, lineage string) preamble {
	p := preamble{preambleVersion}
	sum := sha256.Sum256([]byte(name))
	copy(p[1:], sum[:digestSize])
	if lineage != "" {
		sum = sha256.Sum256([]byte(lineage))
		copy(p[1+digestSize:], sum[:digestSize])
	}
	return p
}

func (p preamble) admits(peer preamble) error {
	var unknown [digestSize]byte
	ours, theirs := [digestSize]byte(p[1+digestSize:]), [digestSize]byte(peer[1+digestSize:])
	switch {
	case [1 + digestSize]byte(p[:]) != [1 + digestSize]byte(peer[:]):
		return errors.New("it is not a replica of this shard: check its peers, and that both ends agree about TLS")
	case ours != unknown && theirs != unknown && ours != theirs:
		return errors.New("it holds another shard of the same name, founded apart: empty the directories of the one that is not wanted")
	}
	return nil
}

func (l *streamLayer) Addr() net.Addr { return l.advertised }

func (l *streamLayer) Dial(address raft.ServerAddress, timeout time.Duration) (conn net.Conn, err error) {
	dialer, target := &net.Dialer{Timeout: timeout}, string(address)
	if target == string(l.advertised) {
		target = l.Listener.Addr().String() // The name may lead through a proxy that has no way back.
	}
	if l.tls != nil {
		config := l.tls.Clone()
		config.ServerName, _, _ = net.SplitHostPort(string(address)) // The dial refuses one that is malformed.
		conn, err = tls.DialWithDialer(dialer, "tcp", target, config)
	} else {
		conn, err = dialer.Dial("tcp", target)
	}
	if err != nil {
		return nil, err
	}
	own := l.preamble()
	if _, err := conn.Write(own[:]); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

func (l *streamLayer) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if !l.admitting.Load() {
			_ = conn.Close() // The peer tries again.
			continue
		}
		if l.tls != nil {
			conn = tls.Server(conn, l.tls)
		}
		return &acceptedConn{
			Conn:   conn,
			admit:  sync.OnceValue(func() error { return l.admit(conn) }),
			forget: context.AfterFunc(l.open, func() { _ = conn.Close() }),
		}, nil
	}
}

func (l *streamLayer) admit(conn net.Conn) error {
	var peer preamble
	err := conn.SetDeadline(time.Now().Add(preambleTimeout))
	if err == nil {
		_, err = io.ReadFull(conn, peer[:])
	}
	if errors.Is(err, io.EOF) {
		return io.EOF // a port probe, which raft does not log
	}
	if err == nil {
		err = l.preamble().admits(peer)
	}
	if err != nil {
		return fmt.Errorf("refused the raft peer at %s: %w", conn.RemoteAddr(), err)
	}
	return conn.SetDeadline(time.Time{})
}

// acceptedConn checks its peer at the first read, so that a silent one cannot hold up Accept.
type acceptedConn struct {
	net.Conn
	admit  func() error
	forget func() bool
}

func (c *acceptedConn) Close() error {
	c.forget()
	return c.Conn.Close()
}

func (c *acceptedConn) Read(p []byte) (int, error) {
	if err := c.admit(); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}
