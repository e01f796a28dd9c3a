package transport_test

import (
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/internal/natstest"
	"github.com/tenet-kb/tenet/transport"
)

func TestAForbiddenRequestSaysSo(t *testing.T) {
	url := natstest.StartWith(t, &server.Options{Users: []*server.User{{Username: "ann", Password: "secret", Permissions: &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: []string{"open"}},
		Subscribe: &server.SubjectPermission{Allow: []string{"_INBOX_ann.>", "open"}},
	}}}}).ClientURL()
	for _, c := range []struct{ inbox, subject, want string }{
		{"_INBOX_ann", "closed", "publish on closed"},
		{"_INBOX", "open", "inbox prefix"},
	} {
		nc := natstest.Connect(t, url, nats.UserInfo("ann", "secret"), nats.CustomInboxPrefix(c.inbox),
			nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
		for range 2 {
			_, err := transport.Call[struct{}](t.Context(), nc, c.subject, nil)
			if !transport.HasCode(err, transport.CodeForbidden) || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s with %s: got %v", c.subject, c.inbox, err)
			}
		}
	}
}
