package host

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/partition"
)

func stating(t *testing.T, text string) *engine.Value {
	t.Helper()
	all, err := sentence.ParseAll(text)
	if err != nil {
		t.Fatal(err)
	}
	value, _, err := engine.New(engine.Options{}).Record(engine.Write{Assert: all, Context: roleContext, Source: partition.Source})
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func TestAStoredRoleOpensAndANewerOneIsRefused(t *testing.T) {
	stored, err := os.ReadFile("testdata/role-v1.kb")
	if err != nil {
		t.Fatal(err)
	}
	value := stating(t, string(stored))
	r, err := (&roles{shard: "m2"}).of(value)
	if err != nil || !r.isMember() || r.Revision != 7 || r.owned().Len() != 2048 || !r.frozen(4095) || r.frozen(2048) ||
		r.shape.Places["exposed"] != 1 || r.Copying.From["m1"].After.Sentence.Head() != "installed" {
		t.Fatalf("read %+v, %v", r, err)
	}
	if other, err := (&roles{shard: "m9"}).of(value); other != nil || err != nil {
		t.Errorf("a shard of another name has the role %+v, %v", other, err)
	}
	if _, err := (&roles{shard: "m2"}).of(stating(t, strings.Replace(string(stored), `format\":1`, `format\":2`, 1))); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a newer format gave %v", err)
	}

	// One that is longer than a term comes back whole.
	long := strings.Repeat("é", sentence.MaxTermBytes)
	r.shape = partition.Planned(r.shape.Definition, &placement.Plan{Places: placement.Places{long: 1}})
	if value, err = value.Replay(slices.Values(r.edits(value))); err == nil {
		r, err = (&roles{shard: "m2"}).of(value)
	}
	if err != nil || r.shape.Places[long] != 1 {
		t.Errorf("a long role was not read back: %v", err)
	}
}
