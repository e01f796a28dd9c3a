package cli

import (
	"bufio"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/internal/dev"
)

func quietApp() *app {
	return &app{session: &session{stderr: io.Discard, out: bufio.NewWriter(io.Discard)}}
}

// The examples in help are the first commands that a user copies.
func TestEveryCommandHasAnExampleWhoseFlagsExist(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if cmd.Example == "" {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for line := range strings.Lines(cmd.Example) {
			_, line, _ = strings.Cut(line, "tenet ")
			line, _, _ = strings.Cut(line, " | ")
			words, _ := splitWords(line)
			found, rest, err := quietApp().root().Find(words)
			if err == nil {
				err = found.ParseFlags(rest)
			}
			if err == nil {
				err = found.ValidateArgs(found.Flags().Args())
			}
			if err != nil {
				t.Errorf("tenet %s: %v", line, err)
			}
		}
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(quietApp().root())
}

func TestTheShellCompletesVerbsAndPredicates(t *testing.T) {
	cluster, err := dev.Start(t.Context(), dev.Config{Private: true, Lean: true, Shards: []string{defaultShard}})
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	a := quietApp()
	a.client = cluster.Client()
	if _, err := a.client.Shard(defaultShard).Assert(t.Context(), client.Fact("impacted", "Shop")); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string][]string{
		"wh":                 {"whatif", "why"},
		"? (and (p é) (imp":  {"impacted", "implies"},
		"why (impacted imp":  nil,
		"? (nothing-like-it": nil,
	} {
		if _, got, _ := a.complete(t.Context(), line, len([]rune(line))); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

func TestTheCaretStandsUnderItsCharacter(t *testing.T) {
	want := "    7 |  (東京 \\x1b ?x)\n      |             ^"
	if got := excerpt("\t(東京 \x1b ?x)", 7, 8); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
