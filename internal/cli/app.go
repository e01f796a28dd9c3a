// Package cli is the tenet command. It reaches a cluster only through package client.
//
// Results go to standard output; warnings, progress and errors go to standard error.
package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/internal/dev"
	"github.com/tenet-kb/tenet/internal/natsconn"
	"github.com/tenet-kb/tenet/internal/solving"
)

// The exit codes.
const (
	exitNo        = 1
	exitError     = 2
	exitContested = 3
)

// verdict ends a command whose answer is not a plain yes. What there is to say has been printed.
type verdict int

func (v verdict) Error() string { return fmt.Sprintf("exit code %d", int(v)) }

var (
	errNo error = verdict(exitNo)
	// errContested is for a command whose answers are all contested.
	errContested error = verdict(exitContested)
)

// session is what the commands of one process, or of one shell, share.
type session struct {
	stdin  io.Reader
	stderr io.Writer
	// out keeps its first error, which the flush at the end of a command reports.
	out        *bufio.Writer
	onTerminal bool

	client *client.Client
	// local is the cluster inside a shell that has no server.
	local *dev.Cluster
	// home is where a shell's commands go unless their flags say otherwise.
	home    place
	inShell bool
	closers []func()
}

// app is one run of one command.
type app struct {
	*session
	connection natsconn.Options
	timeout    time.Duration
	json       bool
	strict     bool
	warnings   int
	solving    solving.Options
}

// Main runs a command line and returns its exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	s := &session{stdin: stdin, stderr: stderr, out: bufio.NewWriterSize(stdout, 64<<10), onTerminal: isTerminal(stdout)}
	defer func() {
		for _, release := range s.closers {
			release()
		}
	}()
	return s.execute(context.Background(), args)
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (s *session) execute(ctx context.Context, args []string) int {
	a := &app{session: s}
	root := a.root()
	root.SetArgs(append([]string{}, args...)) // Given nil, cobra reads os.Args.
	err := root.ExecuteContext(ctx)
	code, answered := errors.AsType[verdict](err)
	if err != nil && !answered {
		a.report(err)
		return exitError
	}
	if failed := s.out.Flush(); failed != nil {
		a.report(failed)
		return exitError
	}
	return int(code)
}

// interruptible makes the first SIGINT or SIGTERM end ctx, for a command that has something to
// put away. A second one ends the process.
func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "tenet",
		Short: "A replicated, sharded rule engine that explains its answers",
		Long: `tenet keeps what follows from your facts and rules, and explains every answer.

It exits with 0 for yes, 1 for no (no answer, not believed, a failed test), 2 for an error,
and 3 when every answer is contested.`,
		Example: `  tenet run rules.kb depends=deps.csv --query '(needs Shop ?what)'
  tenet dev
  tenet load rules.kb depends=deps.csv
  tenet why '(needs Shop Db)'`,
		Version:           version(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return refuseEmptyNames(cmd.Flags()) },
	}
	root.SetIn(a.stdin)
	root.SetOut(a.out)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(usageError)
	// The ways to connect are many, and would bury a command's own flags.
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), "{{.InheritedFlags.FlagUsages | trimTrailingWhitespaces}}",
		"  --server URL, --json, --timeout, and NATS credentials: see tenet --help", 1))

	flags := root.PersistentFlags()
	a.connection.AddFlags(flags, "server")
	flags.BoolVar(&a.json, "json", false, "print results and errors as JSON")
	durationVar(flags, &a.timeout, "timeout", 5*time.Minute, "how long to wait for one reply")

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("With no server:", a.runCommand(), a.checkCommand(), a.fmtCommand(), a.testCommand(), a.replCommand(), a.devCommand())
	group("Write:", a.assertCommand(), a.retractCommand(), a.loadCommand(), a.previewCommand(), a.planCommand())
	group("Ask:", a.queryCommand(), a.decideCommand(), a.whyCommand(), a.whatifCommand(), a.clashesCommand(), a.resolveCommand(), a.watchCommand(), a.premisesCommand())
	group("Look back:", a.logCommand(), a.diffCommand(), a.historyCommand(), a.revertCommand(), a.forgetCommand())
	group("Join shards:", a.viewCommand(), a.handleCommand(), a.prepareCommand())
	group("Operate:", a.statusCommand(), a.cancelCommand(), a.webCommand(), a.profileCommand(), a.exportCommand(), a.backupCommand(), a.restoreCommand(), a.replicaCommand())
	return root
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nusage: %s\nsee: %s --help", err, cmd.UseLine(), cmd.CommandPath())
}

// takes checks the number of arguments. A most of -1 allows any number.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usageError(cmd, errors.New("an argument is missing"))
		case most >= 0 && len(args) > most:
			return usageError(cmd, fmt.Errorf("the argument %q is one too many", args[most]))
		}
		return nil
	}
}

// parent makes a command that only holds others. Left to itself, cobra lets a misspelt one succeed.
func parent(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, RunE: func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return usageError(cmd, fmt.Errorf("unknown command %q", args[0]))
		}
		return cmd.Help()
	}}
	for _, command := range commands {
		cmd.Example = strings.TrimPrefix(cmd.Example+"\n"+command.Example, "\n")
	}
	cmd.AddCommand(commands...)
	return cmd
}

// connect returns the session's client, and connects it if need be.
func (a *app) connect() (*client.Client, error) {
	if a.client != nil {
		return a.client, nil
	}
	a.connection.Name = "tenet"
	conn, _, err := a.connection.Connect(nil)
	if errors.Is(err, nats.ErrNoServers) {
		return nil, hintedError{err, "start one with `tenet dev`, or name yours with --server or NATS_URL"}
	}
	if err != nil {
		return nil, err
	}
	a.closers = append(a.closers, conn.Close)
	a.client, err = client.New(conn, client.Options{Prefix: a.connection.Prefix, Timeout: a.timeout})
	return a.client, err
}
