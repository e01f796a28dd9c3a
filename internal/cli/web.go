package cli

import (
	"context"
	"errors"
	"log/slog"
	"syscall"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tenet-kb/tenet/internal/natsconn"
	"github.com/tenet-kb/tenet/internal/web"
	"github.com/tenet-kb/tenet/ops"
)

const defaultWebAddress = "127.0.0.1:4280"

// gatewayFlags say how the API and the console are served.
type gatewayFlags struct {
	web.Listening
	config web.Config
}

func addGatewayFlags(flags *pflag.FlagSet) *gatewayFlags {
	f := &gatewayFlags{}
	flags.StringVar(&f.Cert, "cert", "", "certificate `file` for HTTPS")
	flags.StringVar(&f.Key, "key", "", "private key `file` of --cert")
	flags.BoolVar(&f.BehindProxy, "behind-proxy", false, "listen beyond loopback with no TLS, since a proxy in front provides it")
	flags.StringSliceVar(&f.config.Hosts, "allow-host", nil, "host `names` that it is reached by, beside its address and its certificate's names")
	flags.BoolVar(&f.config.ReadOnly, "read-only", false, "refuse every change that comes over HTTP")
	return f
}

// listen starts a gateway. Of the ways to reach NATS it takes only the URL and the authorities, and none of the credentials.
func (a *app) listen(f *gatewayFlags, url string, log *slog.Logger) (*web.Server, error) {
	f.config.Prefix, f.config.Timeout, f.config.Logger = a.connection.Prefix, a.timeout, log
	f.config.Dial = func(options ...nats.Option) (*nats.Conn, error) {
		if a.connection.CA != "" {
			options = append(options, nats.RootCAs(a.connection.CA))
		}
		return nats.Connect(natsconn.Redact(url), options...)
	}
	server, err := web.Listen(f.config, f.Listening)
	if errors.Is(err, syscall.EADDRINUSE) {
		err = hintedError{err, "choose another port, or port 0 for a free one"}
	}
	return server, err
}

func (a *app) webCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "web",
		Short: "Serve the HTTP API and the console for a cluster",
		Long: `Serve the HTTP API and the console for the cluster that --server names, until interrupted.
It has no credentials of its own: each caller gives a NATS user and password, or a token.`,
		Example: `  tenet web
  tenet web --listen :443 --cert web.crt --key web.key --read-only`,
		Args: takes(0, 0),
	}
	gateway := addGatewayFlags(cmd.Flags())
	cmd.Flags().StringVar(&gateway.Address, "listen", defaultWebAddress, "`HOST:PORT` to serve at")
	telemetry := ops.Options{Log: a.stderr}
	telemetry.AddFlags(cmd.Flags())

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, stop := interruptible(cmd.Context())
		defer stop()
		process, err := ops.Start(ctx, "tenet-web", telemetry)
		if err != nil {
			return err
		}
		defer process.Close()
		if c := a.connection; c.Creds+c.NKey+c.User+c.TokenFile+c.Cert != "" || natsconn.Redact(c.URL) != c.URL {
			a.note("the NATS credentials that were given are not used: each caller brings its own")
		}
		server, err := a.listen(gateway, a.connection.URL, process.Logger)
		if err != nil {
			return err
		}
		process.SetReady(func() error { return nil }) // With NATS away, it is what tells callers so.
		err = a.result(map[string]string{"console": server.URL()}, "the console is at %s", server.URL())
		if err == nil {
			err = a.serveUntil(ctx, server, nil)
		}
		return errors.Join(err, server.Close())
	}
	return cmd
}

// serveUntil shows what has been printed, and waits for an interruption or a failure.
func (a *app) serveUntil(ctx context.Context, server *web.Server, failed <-chan error) error {
	if err := a.out.Flush(); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
	case <-server.Done():
	case err := <-failed:
		return err
	}
	return nil
}
