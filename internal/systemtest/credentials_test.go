//go:build linux

package systemtest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"

	"github.com/tenet-kb/tenet/internal/loopback"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// useEveryProgram logs each in with the site's flags, and then fails to with a stranger's.
func useEveryProgram(s site, stranger ...string) {
	awaitReady(s.shard("main", 1)[0], s.coordinator("coordinator"))
	tenet := func(args ...string) string { return s.tenet(slices.Concat(args, s.args)...) }
	tenet("assert", "(up Web)")
	tenet("view", "create", "all", "main", "--boundary=up")
	expectText(s.t, tenet("query", "--view=all", "(up ?h)"), "Web")
	if _, err := output(s.command(append([]string{"query", "(up ?h)"}, stranger...)...)); err == nil {
		s.t.Error("NATS let a stranger in")
	}
}

func TestProgramsLogInWithACredentialsFile(t *testing.T) {
	t.Parallel()
	operator, user := must(nkeys.CreateOperator()), must(nkeys.CreateUser())
	system, account := must(nkeys.CreateAccount()), must(nkeys.CreateAccount())
	claims := jwt.NewAccountClaims(must(account.PublicKey()))
	claims.Limits.DiskStorage = -1
	s, _ := startServer(t, fmt.Sprintf("operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload: {%[2]s: %q, %s: %q}",
		must(jwt.NewOperatorClaims(must(operator.PublicKey())).Encode(operator)),
		must(system.PublicKey()), must(jwt.NewAccountClaims(must(system.PublicKey())).Encode(operator)),
		claims.Subject, must(claims.Encode(operator))))
	creds := must(jwt.FormatUserConfig(must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account)), must(user.Seed())))
	s.args = []string{"--creds", writeFile(t, filepath.Join(t.TempDir(), "user.creds"), string(creds))}
	useEveryProgram(s)
}

// certify writes a new authority into a folder, with a certificate from it that either end can use.
func certify(t *testing.T, dir, host string) {
	write := func(name, kind string, der []byte) {
		writeFile(t, filepath.Join(dir, name), string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	signer, key := ed25519.NewKeyFromSeed([]byte(rand.Text() + rand.Text())[:32]), ed25519.NewKeyFromSeed([]byte(rand.Text() + rand.Text())[:32])
	until := time.Now().Add(time.Hour)
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "authority"}, NotAfter: until, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	write("ca.crt", "CERTIFICATE", must(x509.CreateCertificate(rand.Reader, authority, authority, signer.Public(), signer)))
	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: "tenet"}, NotAfter: until, IPAddresses: []net.IP{net.ParseIP(host)}}
	write("tls.crt", "CERTIFICATE", must(x509.CreateCertificate(rand.Reader, leaf, authority, key.Public(), signer)))
	write("tls.key", "PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key)))
}

func TestProgramsLogInWithACertificateThatIsRenewedInPlace(t *testing.T) {
	t.Parallel()
	dir, host := t.TempDir(), loopback.NewHost()
	certify(t, dir, host)
	server := newServer(t, "nats", host, strings.ReplaceAll(`tls {cert_file: "DIR/tls.crt", key_file: "DIR/tls.key", ca_file: "DIR/ca.crt", verify: true}`, "DIR", dir))
	server.await(monitorPort, "/healthz")
	trust := "--tlsca=" + dir + "/ca.crt"
	s := site{t: t, url: "tls://" + net.JoinHostPort(host, natsPort), args: []string{trust, "--tlscert=" + dir + "/tls.crt", "--tlskey=" + dir + "/tls.key"}}
	useEveryProgram(s, trust)

	without([]*natsServer{server}, syscall.SIGTERM, func(*natsServer) { certify(t, dir, host) })
	eventually(t, "the services to connect again", func() error {
		_, err := output(s.command(append([]string{"query", "--view=all", "(up Web)"}, s.args...)...))
		return err
	})
}
