//go:build linux

package systemtest

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
)

// TestChartRunsTheDemo starts what the chart holds, and uses it as the chart's notes say to.
func TestChartRunsTheDemo(t *testing.T) {
	k := newKubelet(t, "--set", "shards={archive,security,fleet}",
		"--set-json", `nats.users=[{"name":"reader","permissions":{"publish":["tenet.view.*.query"],"subscribe":["_INBOX.>"]}}]`)
	processes := k.run()
	k.runToEnd("kb-tenet-test")

	operator := k.login("operator")
	operator("load", "--shard=archive", "archive.kb", "depends=debian-depends.tsv")
	operator("load", "--shard=security", "security.kb")
	operator("load", "--shard=fleet", "fleet.kb", "installed=installed.csv")
	operator("view", "create", "risk", "archive", "security", "fleet", "--boundary=affects,exploitable,exposed")

	expectHosts := func(output string, want ...string) {
		t.Helper()
		got := slices.DeleteFunc([]string{"Build", "Dns", "Reports", "Thumbnails", "Transcoder", "Website"}, func(host string) bool {
			return !strings.Contains(output, host)
		})
		if !slices.Equal(got, want) {
			t.Errorf("want the hosts %v in:\n%s", want, output)
		}
	}
	exposed := []string{"query", "--view=risk", "(exposed ?host ?advisory)"}
	expectHosts(k.login("reader")(exposed...), "Reports", "Thumbnails", "Transcoder")
	if proof := operator("why", "--view=risk", "(exposed Thumbnails CVE-2023-4863)"); !strings.Contains(proof, "(affects CVE-2023-4863 libwebp7)") {
		t.Errorf("the proof does not reach the advisory:\n%s", proof)
	}
	expectHosts(operator("whatif", "--view=risk", "(affects CVE-2023-44487 libnghttp2-14)", "--query=(exposed ?host CVE-2023-44487)"),
		"Build", "Dns", "Reports", "Website")
	operator("assert", "--shard=security", "--monotonic", "(not (exploitable ffmpeg CVE-2023-4863))")
	expectHosts(operator(exposed...), "Reports", "Thumbnails")

	k.checkRaftNeedsACertificate()
	k.checkNATSTakesARenewedCertificate(processes)
}

// checkNATSTakesARenewedCertificate does what the reloader's arguments ask of it.
func (k *kubelet) checkNATSTakesARenewedCertificate(processes []*process) {
	t, i := k.t, slices.IndexFunc(k.pods, func(p pod) bool { return p.name == "kb-tenet-nats-0" })
	files, _, _ := strings.Cut(strings.TrimPrefix(processes[i].Command[1], "--config="), "/etc/nats/")
	reloader := strings.Join(k.pods[i].spec.Containers[1].Args, " ")
	expectText(t, reloader, "-config=/etc/nats/tls/tls.crt", "-config=/etc/nats/tls/tls.key", "-config=/etc/nats/tls/ca.crt")
	certify(t, files+"/etc/nats/tls", k.pods[i].host)
	pid := readFile(t, files+strings.TrimPrefix(strings.Fields(reloader)[0], "-pid="))
	if pid != strconv.Itoa(processes[i].Cmd.Process.Pid) {
		t.Fatalf("the reloader would signal the process %s", pid)
	}
	processes[i].signal(syscall.SIGHUP)
	eventually(t, "the new certificate", func() error {
		nc, err := nats.Connect("tls://"+net.JoinHostPort(k.pods[i].host, "4222"),
			nats.RootCAs(files+"/etc/nats/tls/ca.crt"), nats.UserInfo("operator", k.secret("kb-tenet-nats-passwords", "operator")))
		nc.Close()
		return err
	})
}

// login returns a function that runs the tenet command as a user of the bundled NATS, in the demo's folder.
func (k *kubelet) login(user string) func(args ...string) string {
	t, dir := k.t, k.t.TempDir()
	env := []string{
		"NATS_URL=tls://" + net.JoinHostPort(k.addresses["kb-tenet-nats"+clusterSuffix], "4222"),
		"NATS_CA=" + writeFile(t, filepath.Join(dir, "ca.crt"), k.secret("kb-tenet-nats-tls", "ca.crt")),
		"NATS_USER=" + user,
		"NATS_PASSWORD_FILE=" + writeFile(t, filepath.Join(dir, "password"), k.secret("kb-tenet-nats-passwords", user)),
	}
	return func(args ...string) string {
		t.Helper()
		cmd := exec.Command(binary(t, "tenet"), args...)
		cmd.Env, cmd.Dir = env, root+"/examples/vulnerability"
		out, err := output(cmd)
		check(t, err)
		return out
	}
}

// checkRaftNeedsACertificate calls a replica of "fleet" with its own shard's certificate, another's, and none.
func (k *kubelet) checkRaftNeedsACertificate() {
	t := k.t
	address := net.JoinHostPort(k.addresses["kb-tenet-shard-fleet-0.kb-tenet-shard-fleet"+clusterSuffix], "7000")
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM([]byte(k.secret("kb-tenet-shard-fleet-tls", "ca.crt")))
	for _, holder := range []string{"fleet", "archive", ""} {
		var certificate tls.Certificate
		if secret := "kb-tenet-shard-" + holder + "-tls"; holder != "" {
			var err error
			certificate, err = tls.X509KeyPair([]byte(k.secret(secret, "tls.crt")), []byte(k.secret(secret, "tls.key")))
			check(t, err)
		}
		conn, err := tls.Dial("tcp", address, &tls.Config{
			RootCAs:              trusted,
			GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificate, nil },
		})
		if err == nil {
			// A refusal comes after the handshake, as an alert. A peer that was let in sees only the end of the stream.
			check(t, conn.SetDeadline(time.Now().Add(patience)))
			_ = conn.CloseWrite() // it fails if the refusal came first
			_, err = conn.Read(make([]byte, 1))
			conn.Close()
		}
		if admitted := errors.Is(err, io.EOF); admitted != (holder == "fleet") {
			t.Errorf("with the certificate of %q: got %v", holder, err)
		}
	}
}
