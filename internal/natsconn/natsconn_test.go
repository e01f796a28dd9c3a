package natsconn_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"
	"github.com/spf13/pflag"

	"github.com/tenet-kb/tenet/internal/natsconn"
	"github.com/tenet-kb/tenet/internal/natstest"
)

func file(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func connect(t *testing.T, args ...string) error {
	t.Helper()
	var o natsconn.Options
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	o.AddFlags(flags, "nats")
	if err := flags.Parse(args); err != nil {
		t.Fatal(err)
	}
	nc, _, err := o.Connect(nil)
	if err == nil {
		nc.Close()
	}
	return err
}

func TestCredentialsComeFromFiles(t *testing.T) {
	key, err := nkeys.CreateUser()
	if err != nil {
		t.Fatal(err)
	}
	public, _ := key.PublicKey()
	seed, _ := key.Seed()
	for name, c := range map[string]struct {
		server *server.Options
		args   []string
	}{
		"password": {&server.Options{Username: "ann", Password: "hunter2"}, []string{"--user=ann", "--password-file", file(t, "\uFEFFhunter2\r\n")}},
		"token":    {&server.Options{Authorization: "hunter2"}, []string{"--token-file", file(t, "hunter2\n")}},
		"nkey":     {&server.Options{Nkeys: []*server.NkeyUser{{Nkey: public}}}, []string{"--nkey", file(t, string(seed))}},
	} {
		url := "--nats=" + natstest.StartWith(t, c.server).ClientURL()
		if err := connect(t, append(c.args, url)...); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if connect(t, url) == nil {
			t.Errorf("%s: connected without it", name)
		}
	}
}

func TestSecretsAreNeverPrinted(t *testing.T) {
	addr := natstest.StartWith(t, &server.Options{Username: "ann", Password: "other"}).Addr().String()
	for _, url := range []string{"nats://ann:hunter2@" + addr, "hunter2@" + addr, "nats://ann:hunter2%zz@" + addr} {
		if err := connect(t, "--nats", url); err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), addr) {
			t.Errorf("%s: got %v", url, err)
		}
	}
	t.Setenv("NATS_URL", "nats://ann:hunter2@"+addr)
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	new(natsconn.Options).AddFlags(flags, "nats")
	if help := flags.FlagUsages(); strings.Contains(help, "hunter2") {
		t.Errorf("help shows the password:\n%s", help)
	}
}
