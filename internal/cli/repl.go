package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/peterh/liner"
	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/cli/draw"
	"github.com/tenet-kb/tenet/internal/dev"
	"github.com/tenet-kb/tenet/transport"
)

const shellHelp = `In the shell, sentences need no quotes and may run over several lines.

  (down Rack1)                 assert a fact or a rule
  (down ?what)                 query a literal that has a variable
  ? (down Db)                  query anything
  why (down Db)                any tenet command, with its flags
  use shard S, use context Cx  choose where later commands go; also use view V, use handle ID
  help [COMMAND], quit`

// completionTimeout keeps the Tab key from hanging on a silent server.
const completionTimeout = 2 * time.Second

// keywords are completed beside the predicates in use.
var keywords = strings.Fields(`implies and or not unknown thereExists exceptWhen except different evaluate ist genl genlCx
	disjoint functional transitive symmetric sameAs lessThan greaterThan lessThanOrEqualTo greaterThanOrEqualTo
	test set/monotonic set/defaultRule set/backwardRule set/named set/table set/until agg/count agg/sum agg/min agg/max agg/avg`)

func (a *app) replCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "repl [SOURCE...]",
		Short: "Open a shell, with or without a server",
		Long: `Open a shell on the server that --server or NATS_URL names. With neither, with --local or with
sources to load, it runs a throwaway cluster of its own, which makes shards as they are named.

` + shellHelp,
		Example: "  tenet repl rules.kb depends=deps.csv",
	}
	p := a.addViewFlags(cmd)
	local := cmd.Flags().Bool("local", false, "use no server, even if NATS_URL names one")
	cmd.RunE = func(cmd *cobra.Command, sources []string) (err error) {
		named := cmd.Flags().Changed("server")
		switch {
		case a.inShell:
			return errors.New("this is a shell already")
		case named && (*local || len(sources) > 0):
			return usageError(cmd, errors.New("--server goes with neither --local nor sources: use load inside the shell"))
		case named || os.Getenv("NATS_URL") != "" && !*local && len(sources) == 0:
			_, err = a.connect()
		default:
			if a.local, err = dev.Start(cmd.Context(), dev.Config{Private: true, Shards: []string{p.shardName()}}); err == nil {
				a.client = a.local.Client()
				defer func() { err = errors.Join(err, a.local.Close()) }()
			}
		}
		if err != nil {
			return err
		}
		a.home, a.inShell = *p, true
		if len(sources) > 0 && a.execute(cmd.Context(), append([]string{"load"}, sources...)) == exitError {
			return errors.New("the sources were not loaded")
		}
		if isTerminal(a.stdin) && a.onTerminal {
			return a.interact(cmd.Context())
		}
		return a.readScript(cmd.Context())
	}
	return cmd
}

// readScript runs the commands on standard input, and fails at the end if one of them did.
func (a *app) readScript(ctx context.Context) error {
	lines := bufio.NewScanner(a.stdin)
	lines.Buffer(nil, sentence.MaxSentenceBytes)
	failed, err := a.loop(ctx, func(string) (string, error) {
		if !lines.Scan() {
			return "", cmp.Or(lines.Err(), io.EOF)
		}
		return lines.Text(), nil
	}, func(string) {})
	if err == nil && failed > 0 {
		return fmt.Errorf("%s failed", counted(failed, "command"))
	}
	return err
}

func (a *app) interact(ctx context.Context) error {
	if a.local != nil {
		a.note("No server: nothing is kept after this shell ends.")
	}
	a.note("Type help for help, and quit to leave.")
	cooked, err := liner.TerminalMode()
	if err != nil {
		return err
	}
	editor := liner.NewLiner()
	defer editor.Close()
	raw, err := liner.TerminalMode()
	if err != nil {
		return err
	}
	editor.SetCtrlCAborts(true)
	editor.SetMultiLineMode(true)
	editor.SetTabCompletionStyle(liner.TabPrints)
	editor.SetWordCompleter(func(line string, at int) (string, []string, string) { return a.complete(ctx, line, at) })
	remember := a.history(editor)
	_, err = a.loop(ctx, func(prompt string) (string, error) {
		if err := raw.ApplyMode(); err != nil {
			return "", err
		}
		line, err := editor.Prompt(prompt)
		return line, errors.Join(err, cooked.ApplyMode())
	}, remember)
	a.printf("\n")
	return err
}

// history loads earlier commands, and returns how to add one. A shell works without it, so errors only warn.
func (a *app) history(editor *liner.State) func(command string) {
	var file *os.File
	home, err := os.UserHomeDir()
	if err == nil {
		file, err = os.OpenFile(filepath.Join(home, ".tenet_history"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	}
	if err != nil {
		a.warnf("history is not kept: %v", err)
		return editor.AppendHistory
	}
	a.closers = append(a.closers, func() { _ = file.Close() })
	if _, err := editor.ReadHistory(file); err != nil {
		a.warnf("read the history: %v", err)
	}
	return func(command string) {
		editor.AppendHistory(command)
		if _, err := fmt.Fprintln(file, command); err != nil {
			a.warnf("save the history: %v", err)
		}
	}
}

func (a *app) loop(ctx context.Context, read func(prompt string) (string, error), remember func(string)) (failed int, err error) {
	pending := ""
	for {
		prompt := a.prompt()
		if pending != "" {
			prompt = "... "
		}
		line, err := read(prompt)
		switch {
		case errors.Is(err, liner.ErrPromptAborted):
			pending = ""
			continue
		case errors.Is(err, io.EOF) && pending != "":
			return failed, errors.New("the input ends inside a sentence or a quote")
		case errors.Is(err, io.EOF):
			return failed, nil
		case err != nil:
			return failed, err
		}
		words, whole := splitWords(pending + line)
		if !whole {
			pending += line + "\n"
			continue
		}
		if len(words) > 0 {
			remember(oneLine(pending+line, words))
			if words[0] == "quit" || words[0] == "exit" {
				return failed, nil
			}
			if !a.obey(ctx, words) {
				failed++
			}
		}
		pending = ""
	}
}

func (a *app) prompt() string {
	where := []string{cmp.Or(a.home.view, a.home.handle, a.home.shardName())}
	if a.home.context != "" {
		where = append(where, draw.Printable(a.home.context))
	}
	return strings.Join(where, ":") + "> "
}

// obey runs one command, which Ctrl-C interrupts, and reports whether it ended without an error.
func (a *app) obey(ctx context.Context, words []string) bool {
	switch first := words[0]; {
	case first == "use":
		if err := a.use(words[1:]); err != nil {
			a.report(err)
			return false
		}
		return true
	case first == "help" && len(words) == 1:
		a.printf("%s\n\nCommands: %s\n", shellHelp, strings.Join(a.verbs(), ", "))
		return a.out.Flush() == nil
	case first == "?":
		words[0] = "query"
	case isPattern(first):
		words = append([]string{"query"}, words...)
	case strings.HasPrefix(first, "("):
		words = append([]string{"assert"}, words...)
	}
	if a.json {
		words = append(words, "--json")
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	return a.execute(ctx, words) != exitError
}

// isPattern reports whether a sentence has a variable and is not a rule, so that it can only be a question.
func isPattern(word string) bool {
	s, err := sentence.Parse(word)
	return err == nil && s.Head() != "" && !s.IsGround() && !isWrapped(s)
}

func (a *app) use(words []string) error {
	if len(words) == 2 {
		switch name := words[1]; words[0] {
		case "shard":
			a.home = place{shard: name}
			return nil
		case "context":
			a.home = place{shard: a.home.shard, context: name}
			return nil
		case "view":
			a.home = place{view: name}
			return nil
		case "handle":
			a.home = place{handle: name}
			return nil
		}
	}
	return errors.New("write use shard NAME, use context NAME, use view NAME or use handle ID")
}

func (a *app) verbs() []string {
	var verbs []string
	for _, command := range (&app{session: a.session}).root().Commands() {
		if command.Name() != "repl" {
			verbs = append(verbs, command.Name())
		}
	}
	return verbs
}

// complete offers verbs at the start of a line, and predicates after a parenthesis. The cursor is at a rune.
func (a *app) complete(ctx context.Context, line string, cursor int) (before string, choices []string, after string) {
	runes := []rune(line)
	typed := string(runes[:cursor])
	start := strings.LastIndexAny(typed, " ([") + 1
	before, after = typed[:start], string(runes[cursor:])
	switch {
	case start == 0:
		choices = append(a.verbs(), "help", "quit", "use")
	case strings.HasSuffix(before, "("):
		choices = append(a.predicates(ctx), keywords...)
	}
	choices = slices.DeleteFunc(choices, func(choice string) bool { return !strings.HasPrefix(choice, typed[start:]) })
	slices.Sort(choices)
	return before, slices.Compact(choices), after
}

// predicates are those that can be asked about here. There are none if the server does not say.
func (a *app) predicates(ctx context.Context) []string {
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	var names []string
	if a.home.view != "" {
		status, _ := a.client.View(a.home.view).Status(ctx)
		names = status.Boundary
	} else {
		profile, _ := a.client.Shard(a.home.shardName()).Profile(ctx, transport.ProfileRequest{Top: 1})
		for _, use := range profile.Uses {
			names = append(names, use.Name)
		}
	}
	for i, name := range names {
		names[i] = sentence.Symbol(name).String()
	}
	return names
}
