package replica

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/transport"
)

// Config describes one replica. See shard.Config, which fills in the defaults.
type Config struct {
	Shard, ID string
	Conn      *nats.Conn
	Subjects  transport.Subjects
	Logger    *slog.Logger

	RaftAddress     string
	Peers           map[string]string
	TLS             *tls.Config
	ElectionTimeout time.Duration

	// Cut, which tests set, reports whether the raft connection to a peer's address is down.
	Cut func(address string) bool
}

// Check refuses a configuration that cannot work.
func (c Config) Check() error {
	if err := cmp.Or(transport.CheckName("shard", c.Shard), checkID(c.ID)); err != nil {
		return err
	}
	_, listed := c.Peers[c.ID]
	switch {
	case len(c.Peers) > 0 && !listed:
		return fmt.Errorf("the peers do not include this replica, %s: add its address, as the others reach it", c.ID)
	case len(c.Peers) > 0 && c.RaftAddress == "":
		return errors.New("a replica with peers needs a raft address to listen on")
	case c.ElectionTimeout < 10*time.Millisecond:
		return errors.New("the election timeout must be at least 10ms")
	}
	return nil
}

func checkID(id string) error {
	if id == transport.AnyReplica {
		return transport.Errorf(transport.CodeMalformed, "a replica cannot be called %q: choose another id", id)
	}
	return transport.CheckName("replica", id)
}

// ParsePeers reads a list such as "1=a:7000,2=b:7000".
func ParsePeers(list string) (map[string]string, error) {
	peers, ids := map[string]string{}, map[string]string{}
	for peer := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ' ' }) {
		id, address, _ := strings.Cut(peer, "=")
		if _, _, err := net.SplitHostPort(address); err != nil {
			return nil, fmt.Errorf("the peer %q is not ID=HOST:PORT", peer)
		}
		if err := checkID(id); err != nil {
			return nil, err
		}
		if peers[id] != "" || ids[address] != "" {
			return nil, fmt.Errorf("the peer %q repeats an id or an address: list each replica once", peer)
		}
		peers[id], ids[address] = address, id
	}
	return peers, nil
}
