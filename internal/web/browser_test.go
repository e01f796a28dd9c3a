package web

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
)

// chromium is shared by the tests, each of which has tabs of its own.
var chromium struct {
	once sync.Once
	ctx  context.Context
	stop func()
	err  error
}

func TestMain(m *testing.M) {
	code := m.Run()
	if chromium.stop != nil {
		chromium.stop()
	}
	os.Exit(code)
}

func startChromium(path string) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // Chromium does not start as root with it.
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	chromium.ctx, _ = chromedp.NewContext(allocator)
	chromium.stop, chromium.err = stop, chromedp.Do(chromium.ctx)
}

// tab drives the console as a person would: by what it shows, with the mouse and the keyboard.
type tab struct {
	t    *testing.T
	ctx  context.Context
	base string
}

// open fails the test on any error in a script, or any breach of the content security policy.
func (s *site) open(page string) *tab {
	t := s.t
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("chromium is not on the PATH")
	}
	check(t, err)
	chromium.once.Do(func() { startChromium(path) })
	check(t, chromium.err)
	ctx, closeTab := chromedp.NewContext(chromium.ctx, chromedp.WithNewBrowserContext())
	b := &tab{t: t, ctx: ctx, base: s.server.URL()}
	check(t, chromedp.Do(ctx, chromedp.EmulateViewport(1280, 800)))
	messages := chromedp.Console(ctx)
	var listening sync.WaitGroup
	listening.Go(func() {
		for message, err := range messages {
			if err == nil && !strings.HasPrefix(message.Text, "Failed to load resource") && (message.Type == "error" || message.Type == chromedp.ConsoleException) {
				t.Errorf("the browser reports: %s", message.Text)
			}
		}
	})
	t.Cleanup(func() {
		closeTab()
		listening.Wait()
	})
	b.do(chromedp.Navigate(b.base + "/#/" + page))
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	check(b.t, chromedp.Do(ctx, steps...))
}

// evaluate runs a script, in which each %s stands for an argument as JSON.
func evaluate[T any](b *tab, script string, arguments ...string) T {
	b.t.Helper()
	spelled := make([]any, len(arguments))
	for i, argument := range arguments {
		spelled[i], _ = json.Marshal(argument)
	}
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(script, spelled...), chromedp.EvalAwaitPromise))
	check(b.t, err)
	return value
}

func (b *tab) visit(page string) { evaluate[string](b, "location.hash = %s", "#/"+page) }

func (b *tab) back() { evaluate[bool](b, "history.back(), true") }

// text is what the matching elements show, with single spaces.
func (b *tab) text(selector string) string {
	b.t.Helper()
	shown := evaluate[string](b, "[...document.querySelectorAll(%s)].map((e) => e.innerText ?? e.textContent).join(' ')", selector)
	return strings.Join(strings.Fields(shown), " ")
}

// await waits until the matching elements show all these texts. One that starts with ! must be absent.
func (b *tab) await(selector string, texts ...string) {
	b.t.Helper()
	defer func() {
		if b.t.Failed() {
			b.t.Logf("the page shows: %.3000s", b.text("body"))
		}
	}()
	eventually(b.t, fmt.Sprintf("%s shows %q", selector, texts), func() bool {
		shown := b.text(selector)
		for _, text := range texts {
			if wanted, absent := strings.CutPrefix(text, "!"); strings.Contains(shown, wanted) == absent {
				return false
			}
		}
		return true
	})
}

func (b *tab) sees(texts ...string) {
	b.t.Helper()
	b.await("body", texts...)
}

// click presses the mouse on the first link or button whose text or label holds this.
func (b *tab) click(label string) {
	b.t.Helper()
	var at []float64
	eventually(b.t, "there is a "+label+" to click", func() bool {
		at = evaluate[[]float64](b, `((label) => {
			const all = [...document.querySelectorAll("main :is(a, button, [role=button])"), ...document.querySelectorAll("a, button")];
			const target = all.find((e) => e.textContent.trim() === label) ?? all.find((e) => (e.ariaLabel ?? e.textContent).includes(label));
			if (!target || document.querySelector("[aria-busy]")) return [];
			target.scrollIntoView({ block: "center", inline: "center" });
			const box = target.getClientRects()[0];
			return box ? [box.x + box.width / 2, box.y + box.height / 2] : [];
		})(%s)`, label)
		return len(at) == 2
	})
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

// enter types over what a field holds. A line break in the keys is Enter.
func (b *tab) enter(id, keys string) {
	b.t.Helper()
	eventually(b.t, "there is a field "+id, func() bool {
		return evaluate[bool](b, "((e) => (e?.focus(), e?.select(), e !== null))(document.getElementById(%s))", id)
	})
	b.do(chromedp.KeyEvent(keys))
}

func (b *tab) count(selector string) int {
	return evaluate[int](b, "document.querySelectorAll(%s).length", selector)
}

// fits checks that the page needs no sideways scrolling at two widths. With -artifacts it keeps a picture of each.
func (b *tab) fits(name string) {
	b.t.Helper()
	for _, look := range []struct {
		width int64
		theme string
	}{{390, "dark"}, {1280, "light"}} {
		b.do(chromedp.EmulateViewport(look.width, 800))
		evaluate[string](b, "document.documentElement.dataset.theme = %s", look.theme)
		eventually(b.t, "the page is at rest", func() bool { return b.count("[aria-busy]") == 0 })
		if wide := evaluate[int64](b, "document.documentElement.scrollWidth"); wide > look.width {
			b.t.Errorf("%s is %d pixels wide on a screen of %d", name, wide, look.width)
		}
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		check(b.t, err)
		check(b.t, os.WriteFile(filepath.Join(b.t.ArtifactDir(), fmt.Sprintf("%s-%d.png", name, look.width)), picture, 0o600))
	}
}
