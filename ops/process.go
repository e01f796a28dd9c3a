// Package ops gives a tenet process its logs, traces, metrics and health checks.
// The Grafana dashboard and the alert rules lie beside it.
//
// Metrics are served and never sent. Traces are sent only to an endpoint that the environment names.
package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/pflag"
	"go.opentelemetry.io/otel"
)

// Options configure a Process. With the zero value it listens nowhere.
type Options struct {
	// HTTP is the address for /healthz, /readyz and /metrics.
	HTTP string
	// Profile is the address for /debug/pprof. Without a host it is on loopback.
	Profile string
	// LogLevel is debug, info, warn or error. LogFormat is text or json.
	LogLevel, LogFormat string
	// Log is where the log goes. The default is standard error.
	Log io.Writer
}

// AddFlags declares a flag for each option.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.AddListenFlags(flags)
	flags.StringVar(&o.LogLevel, "log-level", "info", "least `level` to log: debug, info, warn or error")
	flags.StringVar(&o.LogFormat, "log-format", "text", "log `format`: text or json")
}

// AddListenFlags declares --http and --pprof alone.
func (o *Options) AddListenFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.HTTP, "http", "", "serve /healthz, /readyz and /metrics at `HOST:PORT`")
	flags.StringVar(&o.Profile, "pprof", "", "serve Go profiles at `[HOST:]PORT`, on loopback unless a host is given")
}

// Process is the telemetry of a running program.
type Process struct {
	// Logger's Context methods add trace ids.
	Logger *slog.Logger

	addr  string
	ready atomic.Pointer[func() error]
	stops []func(context.Context) error
}

// Start sets OpenTelemetry's global providers and starts listening. The process is not ready until SetReady.
func Start(ctx context.Context, service string, o Options) (*Process, error) {
	logger, err := newLogger(cmp.Or[io.Writer](o.Log, os.Stderr), o.LogLevel, o.LogFormat)
	if err != nil {
		return nil, err
	}
	p := &Process{Logger: logger}
	p.SetReady(func() error { return errors.New("starting") })
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { logger.Warn("telemetry failed", "error", err) }))
	if err := p.start(ctx, service, o); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Process) start(ctx context.Context, service string, o Options) error {
	// A platform often sets these variables for every pod, so one that does not suit tenet must not stop it.
	identity := p.describe(ctx, service)
	if err := p.startTracing(ctx, identity); err != nil {
		p.Logger.Error("no traces will be sent", "error", err)
	}
	if o.HTTP != "" {
		metrics, err := p.startMetrics(identity)
		if err != nil {
			return err
		}
		if p.addr, err = p.serve(ctx, o.HTTP, p.health(metrics)); err != nil {
			return fmt.Errorf("--http: %w", err)
		}
	}
	if o.Profile != "" {
		addr, err := p.serve(ctx, loopbackByDefault(o.Profile), profiles())
		if err != nil {
			return fmt.Errorf("--pprof: %w", err)
		}
		p.Logger.Info("serving profiles", "address", addr)
	}
	return nil
}

// SetReady gives /readyz its check, which returns the reason why the process is not ready, or nil.
func (p *Process) SetReady(check func() error) { p.ready.Store(&check) }

// Addr is where the health checks are served, or empty.
func (p *Process) Addr() string { return p.addr }

// Close stops listening and sends the last spans. It waits at most five seconds.
func (p *Process) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	for _, stop := range p.stops {
		if err := stop(ctx); err != nil {
			p.Logger.Warn("telemetry did not stop cleanly", "error", err)
		}
	}
	p.stops = nil
}

func (p *Process) health(metrics http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", metrics)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := (*p.ready.Load())(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return mux
}

func profiles() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	return mux
}

func loopbackByDefault(addr string) string {
	if port := strings.TrimPrefix(addr, ":"); !strings.Contains(port, ":") {
		return net.JoinHostPort("127.0.0.1", port)
	}
	return addr
}

// serve listens until Close, and returns the address that it bound.
func (p *Process) serve(ctx context.Context, addr string, handler http.Handler) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return "", err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			p.Logger.Error("HTTP server stopped", "address", addr, "error", err)
		}
	}()
	p.stops = append(p.stops, func(context.Context) error { return server.Close() })
	return listener.Addr().String(), nil
}
