package rpc

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/transport"
)

// NATS does not check a sender's right to the reply subject that it names. So anyone who may ask JetStream or a
// service anything can have the answer sent, with the answerer's rights, to any subject. These checks keep such
// a message from being run as a request here, and keep the replies made here from being run or stored elsewhere.

// reserved are the tokens that follow the prefix in the subjects of any installation.
var reserved = []string{"shard", "view", "views", "handle", "ingest", "refused", "feed", "internal"}

// isInbox knows the usual inboxes, and those by which NATS carries a reply between accounts and clusters.
func isInbox(subject string) bool {
	return strings.HasPrefix(subject, "_INBOX") || strings.HasPrefix(subject, "_R_.") || strings.HasPrefix(subject, "_GR_.")
}

func (s *Server) mayReplyTo(subject string) bool {
	switch {
	case len(subject) > transport.MaxSubjectBytes, strings.HasPrefix(subject, "$"), strings.HasPrefix(subject, s.subjects.Prefix()+"."):
		return false
	case isInbox(subject):
		return true
	}
	tokens := strings.Split(subject, ".")
	return !slices.ContainsFunc(tokens[1:], func(token string) bool { return slices.Contains(reserved, token) })
}

// notRequest says why a message must be dropped, or is empty.
func (s *Server) notRequest(e *endpoint, msg *nats.Msg) string {
	switch {
	case msg.Reply != "" && !s.mayReplyTo(msg.Reply):
		return "its reply subject is reserved, or too long"
	case msg.Reply != "":
		return ""
	case !e.OneWay:
		return "it has no reply subject"
	case len(bytes.TrimSpace(msg.Data)) == 0, msg.Header.Get("Status") != "", msg.Header.Get(nats.JSStream) != "", msg.Header.Get(nats.ExpectedStreamHdr) == noStream:
		return "it is an answer to somebody else"
	}
	return ""
}

// noStream is no stream's name, so JetStream refuses to store a message that expects it.
const noStream = "*"

// markReply keeps a reply to an unusual subject out of any stream that may be listening there.
func markReply(reply *nats.Msg) {
	if isInbox(reply.Subject) {
		return
	}
	if reply.Header == nil {
		reply.Header = nats.Header{}
	}
	reply.Header.Set(nats.ExpectedStreamHdr, noStream)
}

// drop logs at most once a second, since a sender can make any number of these.
func (s *Server) drop(msg *nats.Msg, why string) {
	if now := time.Now().Unix(); s.droppedAt.Swap(now) != now {
		s.log.Warn("dropped a message", "subject", fmt.Sprintf("%.200s", msg.Subject), "reply", fmt.Sprintf("%.200s", msg.Reply), "reason", why)
	}
}
