package nearest_test

import (
	"testing"

	"github.com/tenet-kb/tenet/internal/nearest"
)

func TestName(t *testing.T) {
	known := []string{"suspended", "owner", "owned", "dependsOn", "q"}
	for name, want := range map[string]string{
		"suspnded": "suspended", "DEPENDSON": "dependsOn", "ownex": "owned", "owner": "owned", "p": "", "firewall": "",
	} {
		if got := nearest.Name(name, known); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
