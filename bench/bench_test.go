//go:build linux

package main

import (
	"math"
	"strings"
	"testing"
)

func TestClosureSizeHonoursCyclesHoldsAndDenials(t *testing.T) {
	edges := table{{"a", "b"}, {"b", "c"}, {"c", "b"}, {"c", "d"}}
	for name, c := range map[string]struct {
		held   map[string]bool
		denied map[[2]string]bool
		want   int
	}{
		"a, b and c each reach b, c and d": {want: 9},
		"only c goes on from c":            {held: map[string]bool{"c": true}, want: 6},
		"a reaches d only as b does":       {denied: map[[2]string]bool{{"b", "d"}: true}, want: 7},
	} {
		if got := closureSize(edges, c.held, c.denied); got != c.want {
			t.Errorf("%s: %d pairs, want %d", name, got, c.want)
		}
	}
	if got := closureSize(edges.scaled(10), nil, nil); got != 90 {
		t.Errorf("ten copies have %d pairs, want 90", got)
	}
}

func TestVerdicts(t *testing.T) {
	atMost, atLeast := target{required: 3, aim: 1.5}, target{required: 0.9, aim: 2, atLeast: true}
	for _, c := range []struct {
		figure float64
		target
		want string
	}{
		{1.5, atMost, "the aim"}, {3, atMost, "required"}, {3.1, atMost, "**short**"},
		{2, atLeast, "the aim"}, {0.9, atLeast, "required"}, {0.8, atLeast, "**short**"},
		{1, target{required: 0.95, atLeast: true}, "required"}, {math.NaN(), atMost, "no baseline"}, {7, target{}, ""},
	} {
		if got := (result{figure: c.figure, target: c.target}).verdict(); got != c.want {
			t.Errorf("%v against %+v: %q, want %q", c.figure, c.target, got, c.want)
		}
	}
}

func TestARunOnGeneratedDataSaysSo(t *testing.T) {
	t.Setenv("TENET_DATA", "")
	var out strings.Builder
	if err := run(t.Context(), strings.Fields("--rows edit,small-write --scale 0.01 --repeat 1 --no-clingo"), &out); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"GENERATED", "\n| edit | ", "\n| small-write | "} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
}

func TestAWrongCountFailsItsRow(t *testing.T) {
	b := &bench{dir: t.TempDir()}
	path, err := b.writeScratch("*.tsv", "a\tb\nb\tc\n")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := loadClosure(graphFile{path: path, pairs: 3}); err != nil {
		t.Error(err)
	}
	if _, err := loadClosure(graphFile{path: path, pairs: 4}); err == nil {
		t.Error("a closure of three pairs passed for one of four")
	}
}
