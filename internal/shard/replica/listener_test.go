package replica

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenet-kb/tenet/internal/natstest"
)

// selfSigned is TLS for "localhost" under an authority of its own.
func selfSigned(t *testing.T) *tls.Config {
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), DNSNames: []string{"localhost"},
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	save := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "pem")
		check(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	certificate := save("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, public, private)))
	return must(LoadTLS(certificate, certificate, save("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(private)))))
}

func TestRaftAdmitsOnlyItsOwnPeers(t *testing.T) {
	t.Parallel()
	trusted := selfSigned(t)
	peers, url := map[string]string{}, natstest.Start(t)
	for _, id := range []string{"1", "2", "3"} {
		peers[id] = strings.Replace(freeAddress(), "127.0.0.1", "localhost", 1)
	}
	var target *Replica
	for _, id := range []string{"3", "2", "1"} {
		target = start(t, Config{ID: id, Conn: natstest.Connect(t, url), RaftAddress: peers[id], Peers: peers, TLS: trusted})
	}
	for began := time.Now(); target.Ready() != nil || target.peers.lineage.Load() == nil; time.Sleep(2 * time.Millisecond) {
		if time.Since(began) > patience {
			t.Fatal("the lineage was not replicated over TLS")
		}
	}
	same(t, "the advertised address", peers["1"], target.Members()[0].Address)

	bare, stranger := trusted.Clone(), selfSigned(t)
	bare.GetClientCertificate, stranger.RootCAs = nil, trusted.RootCAs
	own := target.peers.preamble()
	for _, peer := range []struct {
		name     string
		tls      *tls.Config
		preamble preamble
		admitted bool
	}{
		{"with a certificate", trusted, own, true},
		{"without TLS", nil, own, false},
		{"without a certificate", bare, own, false},
		{"of another authority", stranger, own, false},
		{"of another shard", trusted, newPreamble("tenet.shard.other.", ""), false},
		{"of a shard founded apart", trusted, newPreamble("tenet.shard.main.", "another"), false},
	} {
		layer := newStreamLayer(must(net.Listen("tcp", "127.0.0.1:0")), "", peer.tls, func() preamble { return peer.preamble })
		caller := raft.NewNetworkTransportWithLogger(layer, 1, patience, raftLogger(target.log))
		request := &raft.RequestPreVoteRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}}
		err := caller.RequestPreVote("1", raft.ServerAddress(peers["1"]), request, &raft.RequestPreVoteResponse{})
		same(t, "a peer "+peer.name+" is admitted", peer.admitted, err == nil)
		check(t, caller.Close())
	}
}

func TestParsePeers(t *testing.T) {
	same(t, "peers", map[string]string{"0": "a.b:7000", "x": "[::1]:7"}, must(ParsePeers("0=a.b:7000, x=[::1]:7")))
	for _, bad := range []string{"a:7000", "1=a", "1=a:1,1=b:1", "1=a:1,2=a:1", "a.b=a:1", "any=a:1"} {
		if _, err := ParsePeers(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}
