package solver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/tenet-kb/tenet/engine/problem"
)

// Clingo solves by running clingo (https://potassco.org), version 5 or later. Only numbers are sent to it.
type Clingo struct {
	// Path is the program.
	Path string
}

// Solve implements problem.Solver.
func (c Clingo) Solve(ctx context.Context, p *problem.Problem) (problem.Solution, error) {
	solution := problem.Solution{Model: make([]bool, p.Atoms+1), Holds: make([]bool, len(p.Asked)), Fails: make([]bool, len(p.Asked))}
	rules := aspRules(p)
	var asked, ties strings.Builder
	for i, a := range p.Asked {
		fmt.Fprintf(&asked, "#show %d : a(%d). #show %d : not a(%d).\n", i+1, a, -i-1, a)
	}
	shown, err := c.run(ctx, rules+asked.String(), "--opt-mode=optN", "--enum-mode=brave", "--models=0")
	if err != nil {
		return solution, err
	}
	for i := range p.Asked {
		solution.Holds[i], solution.Fails[i] = shown[i+1], shown[-i-1]
	}
	for i, a := range p.Free {
		if fmt.Fprintf(&ties, "#show %d : a(%d).\n", a, a); p.BreakTies {
			fmt.Fprintf(&ties, ":~ a(%d). [1@%d]\n", a, -i-1)
		}
	}
	if shown, err = c.run(ctx, rules+ties.String()); err != nil {
		return solution, err
	}
	for _, a := range p.Free {
		solution.Model[a] = shown[a]
	}
	solution.Model = p.Model(solution.Model)
	return solution, nil
}

func aspRules(p *problem.Problem) string {
	var text strings.Builder
	text.WriteString("#show.\n:~ #true. [0@0]\n") // so that every run is an optimisation, and ends alike
	for _, a := range p.Free {
		fmt.Fprintf(&text, "{a(%d)}.\n", a)
	}
	for _, rule := range p.Rules {
		literals := make([]string, len(rule.Body))
		for i, a := range rule.Body {
			if literals[i] = fmt.Sprintf("a(%d)", max(a, -a)); a < 0 {
				literals[i] = "not " + literals[i]
			}
			if rule.AtLeast > 0 {
				literals[i] = fmt.Sprintf("%d : %s", i, literals[i])
			}
		}
		body := strings.Join(literals, "; ")
		if rule.AtLeast > 0 {
			body = fmt.Sprintf("#count{%s} >= %d", body, rule.AtLeast)
		}
		fmt.Fprintf(&text, "a(%d) :- %s.\n", rule.Head, body)
	}
	for i, level := range p.Costs {
		for j, a := range level {
			fmt.Fprintf(&text, ":~ a(%d). [1@%d,%d]\n", a, len(p.Costs)-i, j)
		}
	}
	return text.String()
}

// run returns the numbers that clingo's last answer shows.
func (c Clingo) run(ctx context.Context, program string, flags ...string) (map[int]bool, error) {
	const exhausted = 30                                                                                                    // clingo's exit status once it has a model and has searched to the end
	cmd := exec.CommandContext(ctx, c.Path, append(flags, "--outf=2", "--quiet=1", "--warn=none", "--opt-strategy=usc")...) //nolint:gosec // the operator names it
	var complaints bytes.Buffer
	cmd.Stdin, cmd.Stderr, cmd.WaitDelay = strings.NewReader(program), &complaints, time.Second
	output, err := cmd.Output()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != exhausted {
		return nil, fmt.Errorf("%s did not finish a search (%v): %.200s", c.Path, err, &complaints) //nolint:errorlint // it may be nil
	}
	var report struct {
		Call []struct {
			Witnesses []struct{ Value []json.Number }
		}
	}
	if err = json.Unmarshal(output, &report); err != nil || len(report.Call) != 1 || len(report.Call[0].Witnesses) == 0 {
		return nil, fmt.Errorf("%s gave no answer that could be read: %.200s", c.Path, output)
	}
	shown, answers := map[int]bool{}, report.Call[0].Witnesses
	for _, value := range answers[len(answers)-1].Value {
		n, _ := value.Int64() // only whole numbers are shown
		shown[int(n)] = true
	}
	return shown, nil
}
