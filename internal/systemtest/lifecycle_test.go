//go:build linux

package systemtest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/internal/loopback"
)

// TestChartLifecycle needs a Kubernetes API server, so only `make test-chart` runs it.
// There is no kubelet: pods are created and admitted, and stay pending.
func TestChartLifecycle(t *testing.T) {
	if os.Getenv("TENET_KUBERNETES") != "true" {
		t.Skip("run `make test-chart`")
	}
	api := startKubernetes(t)
	// The namespace admits only pods that meet the restricted security standard.
	api.create("namespaces", `{"metadata":{"name":"apps","labels":{"pod-security.kubernetes.io/enforce":"restricted"}}}`)

	pods := []string{"kb-tenet-nats-0", "kb-tenet-nats-1", "kb-tenet-nats-2", "kb-tenet-shard-main-0", "kb-tenet-shard-main-1", "kb-tenet-shard-main-2"}
	api.helm("install", "kb", chart)
	api.awaitPods(2, pods)
	secrets := api.list("secrets")

	api.helm("upgrade", "kb", chart, "--set", "shards={main,fleet},image.tag=next,antiAffinity=required",
		"--set-json", `nats.users=[{"name":"reader","permissions":{"publish":["tenet.shard.*.query"]}}]`)
	pods = append(pods, "kb-tenet-shard-fleet-0", "kb-tenet-shard-fleet-1", "kb-tenet-shard-fleet-2")
	api.awaitPods(2, pods)
	upgraded := api.list("secrets")
	delete(upgraded["kb-tenet-nats-passwords"].Data, "reader")
	for _, name := range []string{"kb-tenet-nats-passwords", "kb-tenet-nats-tls", "kb-tenet-shard-main-tls"} {
		if len(secrets[name].Data) == 0 || !reflect.DeepEqual(secrets[name].Data, upgraded[name].Data) {
			t.Errorf("the upgrade did not keep the secret %s", name)
		}
	}

	api.helm("uninstall", "kb")
	api.awaitPods(0, nil)
	claims := api.list("persistentvolumeclaims")
	for _, pod := range pods {
		if _, ok := claims["data-"+pod]; !ok {
			t.Errorf("the volume of %s went with the release", pod)
		}
	}
}

type kubernetes struct {
	t                  *testing.T
	url, token, config string
	web                *http.Client
}

func startKubernetes(t *testing.T) *kubernetes {
	host, dir := loopback.NewHost(), t.TempDir()
	k := &kubernetes{t: t, url: "https://" + net.JoinHostPort(host, "16443"), token: rand.Text()}
	store, peer := "http://"+net.JoinHostPort(host, "12379"), "http://"+net.JoinHostPort(host, "12380")
	key, authority := writeFile(t, filepath.Join(dir, "accounts.key"), newKey(t)), filepath.Join(dir, "apiserver.crt")

	startProcess(t, "etcd", host, nil, tool(t, "etcd"), "--data-dir", filepath.Join(dir, "etcd"),
		"--listen-client-urls", store, "--advertise-client-urls", store, "--listen-peer-urls", peer)
	startProcess(t, "kube-apiserver", host, nil, tool(t, "kube-apiserver"), "--etcd-servers", store,
		"--bind-address", host, "--advertise-address", host, "--secure-port=16443", "--endpoint-reconciler-type=none", "--cert-dir", dir,
		"--token-auth-file", writeFile(t, filepath.Join(dir, "tokens.csv"), k.token+",admin,1,system:masters\n"),
		"--service-account-key-file", key, "--service-account-signing-key-file", key, "--service-account-issuer=test")
	eventually(t, "the API server", func() error {
		certificate, err := os.ReadFile(authority)
		if err != nil {
			return err
		}
		trusted := x509.NewCertPool()
		trusted.AppendCertsFromPEM(certificate)
		k.web = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}}}
		return k.request(http.MethodGet, "/readyz", "", nil)
	})
	k.config = writeFile(t, filepath.Join(dir, "config"), fmt.Sprintf(`
apiVersion: v1
kind: Config
clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: test, user: {token: %q}}]
contexts: [{name: test, context: {cluster: test, user: test, namespace: apps}}]
current-context: test
`, k.url, authority, k.token))
	startProcess(t, "kube-controller-manager", host, nil, tool(t, "kube-controller-manager"), "--kubeconfig", k.config,
		"--leader-elect=false", "--secure-port=0", "--controllers=statefulset,deployment,replicaset,serviceaccount,garbagecollector")
	return k
}

func newKey(t *testing.T) string {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	der, err := x509.MarshalECPrivateKey(key)
	check(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}))
}

func (k *kubernetes) request(method, path, body string, into any) error {
	request, err := http.NewRequestWithContext(k.t.Context(), method, k.url+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+k.token)
	request.Header.Set("Content-Type", "application/json")
	response, err := k.web.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %s", method, path, response.Status)
	}
	if into == nil {
		return nil
	}
	return json.NewDecoder(response.Body).Decode(into)
}

func (k *kubernetes) create(resource, object string) {
	check(k.t, k.request(http.MethodPost, "/api/v1/"+resource, object, nil))
}

func (k *kubernetes) list(resource string) map[string]manifest {
	var list struct{ Items []manifest }
	check(k.t, k.request(http.MethodGet, "/api/v1/namespaces/apps/"+resource, "", &list))
	byName := map[string]manifest{}
	for _, item := range list.Items {
		byName[item.Metadata.Name] = item
	}
	return byName
}

func (k *kubernetes) helm(args ...string) {
	out, err := output(exec.Command(tool(k.t, "helm"), append(args, "--kubeconfig", k.config, "--namespace=apps")...))
	check(k.t, err)
	k.t.Log(out)
}

// awaitPods waits for exactly these named pods, and so many coordinators.
func (k *kubernetes) awaitPods(coordinators int, named []string) {
	eventually(k.t, "the pods", func() error {
		all := slices.Sorted(maps.Keys(k.list("pods")))
		rest := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return strings.Contains(name, "coordinator") })
		if len(all)-len(rest) != coordinators || !slices.Equal(rest, slices.Sorted(slices.Values(named))) {
			return fmt.Errorf("there are %v", all)
		}
		return nil
	})
}
