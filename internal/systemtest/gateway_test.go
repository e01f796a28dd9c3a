//go:build linux

package systemtest

import (
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
)

func TestChartServesTheGateway(t *testing.T) {
	if _, err := template(t, "--set", "web.enabled=true"); err == nil || !strings.Contains(err.Error(), "need TLS") {
		t.Errorf("a gateway with no TLS: %v", err)
	}
	k := newKubelet(t, "--set", "shard.replicas=1,coordinator.replicas=1,nats.replicas=1,nats.streamReplicas=1",
		"--set", "web.enabled=true,web.replicas=1,web.ingress.enabled=true,web.ingress.host=tenet.example")
	find(t, k.manifests, "Ingress", "kb-tenet-web")
	for _, v := range find(t, k.manifests, "Deployment", "kb-tenet-web").Spec.Template.Spec.Volumes {
		for name := range k.contents(v) {
			if name != "ca.crt" {
				t.Errorf("the gateway is given %s", name)
			}
		}
	}
	k.run()

	address := net.JoinHostPort(k.addresses["kb-tenet-web"+clusterSuffix], "4280")
	post := func(user, verb, body string) (int, string) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+address+"/v1/shard/main/"+verb, strings.NewReader(body))
		check(t, err)
		request.Host = "tenet.example"
		if user != "" {
			request.SetBasicAuth(user, k.secret("kb-tenet-nats-passwords", user))
		}
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		check(t, err)
		return response.StatusCode, string(text)
	}
	anonymous, _ := post("", "assert", "(down Intruder)")
	written, _ := post("operator", "assert", "(down Db)")
	read, answers := post("operator", "query", "(down ?what)")
	if got := []int{anonymous, written, read}; !slices.Equal(got, []int{401, 200, 200}) || !strings.Contains(answers, `"total":1`) {
		t.Errorf("got the statuses %v, and %s", got, answers)
	}
}
