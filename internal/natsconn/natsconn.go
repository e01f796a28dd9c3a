// Package natsconn connects tenet's programs to NATS, with the same flags in each.
//
// Secrets come from files, and no log line or error holds one.
package natsconn

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/spf13/pflag"
	"golang.org/x/time/rate"

	"github.com/tenet-kb/tenet/transport"
)

// Options say where NATS is and who connects. All but User, of the credentials, are file names.
type Options struct {
	URL, Prefix, InboxPrefix      string
	Creds, NKey                   string
	User, PasswordFile, TokenFile string
	CA, Cert, Key                 string

	// Name shows in the server's list of connections.
	Name string
	// Wait makes Connect succeed while NATS is down, and go on trying.
	Wait bool
}

// AddFlags declares the flags, with defaults from the environment. urlFlag names the one for the URL.
func (o *Options) AddFlags(flags *pflag.FlagSet, urlFlag string) {
	add := func(into *string, name, variable, fallback, usage string) {
		flags.StringVar(into, name, cmp.Or(os.Getenv(variable), fallback), usage+" ($"+variable+")")
		// Help prints the default, and a URL from the environment may hold a password.
		flags.Lookup(name).DefValue = fallback
	}
	add(&o.URL, urlFlag, "NATS_URL", nats.DefaultURL, "NATS server `URL`s, separated by commas")
	add(&o.Prefix, "prefix", "TENET_PREFIX", transport.DefaultPrefix, "`name` that begins every subject")
	add(&o.InboxPrefix, "inbox-prefix", "NATS_INBOX_PREFIX", "", "`subject` that begins reply subjects, in place of _INBOX")
	add(&o.Creds, "creds", "NATS_CREDS", "", "NATS credentials `file`")
	add(&o.NKey, "nkey", "NATS_NKEY", "", "`file` that holds an nkey seed")
	add(&o.User, "user", "NATS_USER", "", "NATS user `name`")
	add(&o.PasswordFile, "password-file", "NATS_PASSWORD_FILE", "", "`file` that holds the user's password")
	add(&o.TokenFile, "token-file", "NATS_TOKEN_FILE", "", "`file` that holds a NATS token")
	add(&o.CA, "tlsca", "NATS_CA", "", "`file` of authorities that may sign the NATS server's certificate")
	add(&o.Cert, "tlscert", "NATS_CERT", "", "client certificate `file` for NATS")
	add(&o.Key, "tlskey", "NATS_KEY", "", "private key `file` of the client certificate")
}

// Connect opens a connection that reconnects without end. With a nil log it is quiet.
func (o Options) Connect(log *slog.Logger) (*nats.Conn, transport.Subjects, error) {
	subjects, err := transport.NewSubjects(o.Prefix)
	if err != nil {
		return nil, subjects, err
	}
	options, err := o.identity()
	if err != nil {
		return nil, subjects, err
	}
	options = append(options, logging(cmp.Or(log, slog.New(slog.DiscardHandler)))...)
	options = append(options,
		nats.Name(o.Name),
		nats.RetryOnFailedConnect(o.Wait),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(250*time.Millisecond),
		nats.IgnoreAuthErrorAbort(),
		// The default takes minutes to notice a server that vanished.
		nats.PingInterval(5*time.Second),
		nats.MaxPingsOutstanding(3),
	)
	if o.InboxPrefix != "" {
		options = append(options, nats.CustomInboxPrefix(o.InboxPrefix))
	}
	urls := cmp.Or(o.URL, nats.DefaultURL)
	nc, err := nats.Connect(urls, options...)
	if err != nil {
		return nil, subjects, transport.Errorf(transport.CodeUnavailable, "connect to NATS at %s: %w", Redact(urls), withoutURL(err))
	}
	return nc, subjects, nil
}

func (o Options) identity() ([]nats.Option, error) {
	if (o.Cert == "") != (o.Key == "") {
		return nil, errors.New("give --tlscert and --tlskey together")
	}
	if (o.User == "") != (o.PasswordFile == "") {
		return nil, errors.New("give --user and --password-file together")
	}
	var options []nats.Option
	if o.CA != "" {
		options = append(options, nats.RootCAs(o.CA))
	}
	if o.Cert != "" {
		options = append(options, nats.ClientCert(o.Cert, o.Key))
	}
	if o.Creds != "" {
		options = append(options, nats.UserCredentials(o.Creds))
	}
	if o.NKey != "" {
		option, err := nats.NkeyOptionFromSeed(o.NKey)
		if err != nil {
			return nil, fmt.Errorf("--nkey: %w", err)
		}
		options = append(options, option)
	}
	if o.PasswordFile != "" {
		password, err := renewable("--password-file", o.PasswordFile)
		if err != nil {
			return nil, err
		}
		options = append(options, nats.UserInfoHandler(func() (string, string) { return o.User, password() }))
	}
	if o.TokenFile != "" {
		token, err := renewable("--token-file", o.TokenFile)
		if err != nil {
			return nil, err
		}
		options = append(options, nats.TokenHandler(token))
	}
	return options, nil
}

// renewable reads a secret again for each connection, as nats.go does certificates and credentials.
func renewable(flag, path string) (func() string, error) {
	first, err := readSecret(flag, path)
	return func() string {
		now, _ := readSecret(flag, path) // It may be half written.
		return cmp.Or(now, first)
	}, err
}

func readSecret(flag, path string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", flag, err)
	}
	secret := strings.TrimSpace(strings.TrimPrefix(string(content), "\uFEFF"))
	if secret == "" || strings.ContainsAny(secret, "\x00\r\n") {
		return "", fmt.Errorf("%s: %s must hold the secret as one line of UTF-8 text", flag, path)
	}
	return secret, nil
}

func logging(log *slog.Logger) []nats.Option {
	connected := func(nc *nats.Conn) { log.Info("connected to NATS", "server", Redact(nc.ConnectedUrl())) }
	// Attempts come four times a second.
	failures := &rate.Sometimes{Interval: 10 * time.Second}
	return []nats.Option{
		nats.ConnectHandler(connected),
		nats.ReconnectHandler(connected),
		nats.ReconnectErrHandler(func(_ *nats.Conn, err error) {
			failures.Do(func() { log.Warn("cannot reach NATS", "error", err) })
		}),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				log.Warn("lost the connection to NATS", "error", err)
			}
		}),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			log.Warn("NATS reported an error", "error", err)
		}),
	}
}

// Redact returns a list of server URLs without the credentials in it.
func Redact(urls string) string { return credentials.ReplaceAllString(urls, "$1") }

var credentials = regexp.MustCompile(`(\w+://)?[^,]*@`)

// withoutURL replaces an error that quotes a URL, or a piece of one.
func withoutURL(err error) error {
	if _, ok := errors.AsType[*url.Error](err); ok {
		return errors.New("the URL is malformed: write it as nats://HOST:PORT")
	}
	return err
}
