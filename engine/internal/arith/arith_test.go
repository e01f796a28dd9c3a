package arith_test

import (
	"math/big"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/engine/internal/arith"
	"github.com/tenet-kb/tenet/engine/sentence"
)

func terms(t *testing.T, text string) []sentence.Expr {
	t.Helper()
	all, err := sentence.ParseAll(text)
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestApply(t *testing.T) {
	huge, tiny := strings.Repeat("9", sentence.MaxDigits), "0."+strings.Repeat("0", sentence.MaxDigits-2)+"1"
	for text, want := range map[string]string{
		"+ 0.1 0.2": "0.3", "- 10 1 2.5": "6.5", "- 3": "-3", "- -3": "3", "- 0": "0", "* 2.5 4": "10", "* -0.5 0": "0",
		"/ 7 2": "3.5", "/ 100 5 2": "10", "/ 2 3": "0." + strings.Repeat("6", 33) + "7", "/ 1 0.001": "1000",
		"mod 7 3": "1", "mod -7 3": "2", "mod 7 -3": "-2", "mod -7.5 2": "0.5", "mod " + huge + " " + tiny: "0",
		"min 10 9 11": "9", "max -1 -0.5": "-0.5", "abs -1.5": "1.5", "abs 2": "2",
		"/ 1 0": "", "/ 0 0": "", "mod 1 0": "", "+ 1 a": "", "abs 1 2": "", "pow 2 2": "", "+ 1 " + huge: "", "/ " + tiny + " 10": "",
	} {
		all := terms(t, text)
		if got, ok := arith.Apply(all[0].Text(), all[1:]); got.String() != want || ok != (want != "") {
			t.Errorf("(%s) = %s, %v; want %q", text, got, ok, want)
		}
	}
}

func TestIntegersNeverOverflow(t *testing.T) {
	edges := terms(t, `0 1 -1 2 -2 3037000500 -3037000500 4611686018427387903 4611686018427387904
		-4611686018427387903 -4611686018427387904 9223372036854775807 -9223372036854775808`)
	for operator, exact := range map[string]func(z, x, y *big.Int) *big.Int{"+": (*big.Int).Add, "-": (*big.Int).Sub, "*": (*big.Int).Mul} {
		for _, a := range edges {
			for _, b := range edges {
				x, _ := new(big.Int).SetString(a.Text(), 10)
				y, _ := new(big.Int).SetString(b.Text(), 10)
				want := exact(x, exact(x, x, y), y).String()
				if got, _ := arith.Apply(operator, []sentence.Expr{a, b, b}); got.Text() != want {
					t.Errorf("(%s %s %s %s) = %s, want %s", operator, a, b, b, got, want)
				}
			}
		}
	}
}

func TestOrder(t *testing.T) {
	for _, text := range []string{`-2 -1.5 0 1.10 1.9 10`, `"" 3.0.9 3.0.14 "3.0.14a" 2024-09-30 2024-10-01 B a a2 a10 a99999999999999999999999 b`} {
		sorted := terms(t, text)
		for i, a := range sorted {
			for j, b := range sorted {
				if order, ok := arith.Order(a, b); !ok || (order < 0) != (i < j) || (order == 0) != (i == j) {
					t.Errorf("Order(%s, %s) = %d, %v", a, b, order, ok)
				}
			}
		}
	}
	if order, ok := arith.Order(sentence.Symbol("v01"), sentence.Symbol("v1")); !ok || order != 0 {
		t.Errorf("leading zeros give %d, %v", order, ok)
	}
	if _, ok := arith.Order(sentence.Int(1), sentence.Symbol("1")); ok {
		t.Error("a number and a symbol have an order")
	}
}
