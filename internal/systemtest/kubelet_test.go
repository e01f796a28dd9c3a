//go:build linux

package systemtest

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/internal/loopback"
)

// kubelet runs a rendered chart's pods as local processes. It changes only what a pod's
// own network and file system would give: a mount path becomes a temporary folder, and
// a cluster DNS name or a wildcard listener becomes a pod's loopback address.
type kubelet struct {
	t         *testing.T
	manifests []manifest
	pods      []pod
	// addresses holds what each DNS name resolves to. A Service resolves to its first pod.
	addresses map[string]string
}

type pod struct {
	name, host string
	index      int
	spec       podSpec
}

const clusterSuffix = ".apps.svc.cluster.local"

var (
	clusterName = regexp.MustCompile(`[a-z0-9.-]+` + regexp.QuoteMeta(clusterSuffix))
	wildcard    = regexp.MustCompile(`(=|0\.0\.0\.0):(\d+)`)
	reference   = regexp.MustCompile(`\$\(\w+\)`)
)

// newKubelet renders the chart, with certificates that also name the addresses that its pods will have.
func newKubelet(t *testing.T, args ...string) *kubelet {
	hosts := make([]string, 20)
	for i := range hosts {
		hosts[i] = loopback.NewHost()
	}
	args = append(args, "--set", "tls.extraAddresses={"+strings.Join(hosts, ",")+"}")
	k := &kubelet{t: t, manifests: render(t, args...), addresses: map[string]string{}}
	for _, m := range k.manifests {
		for i := range m.Spec.Replicas {
			p := pod{name: fmt.Sprintf("%s-%d", m.Metadata.Name, i), host: hosts[len(k.pods)], index: i, spec: m.Spec.Template.Spec}
			k.pods = append(k.pods, p)
			if m.Kind == "StatefulSet" {
				k.addresses[p.name+"."+find(t, k.manifests, "Service", m.Spec.ServiceName).Metadata.Name+clusterSuffix] = p.host
			}
			if i == 0 {
				k.addresses[find(t, k.manifests, "Service", m.Metadata.Name).Metadata.Name+clusterSuffix] = p.host
			}
		}
	}
	return k
}

// run starts every pod at once, and waits until all their probes pass.
func (k *kubelet) run() (processes []*process) {
	for _, p := range k.pods {
		command, env := k.prepare(p, p.spec.Containers[0])
		processes = append(processes, startProcess(k.t, p.name, p.host, env, command...))
	}
	for i, p := range k.pods {
		c := p.spec.Containers[0]
		ports := map[string]string{}
		for _, port := range c.Ports {
			ports[port.Name] = strconv.Itoa(port.ContainerPort)
		}
		for _, probe := range []struct{ Path, Port string }{c.StartupProbe.HTTPGet, c.LivenessProbe.HTTPGet, c.ReadinessProbe.HTTPGet} {
			processes[i].await(ports[probe.Port], probe.Path)
		}
	}
	return processes
}

// runToEnd runs each container of a Pod, which must succeed.
func (k *kubelet) runToEnd(name string) {
	p := pod{name: name, spec: find(k.t, k.manifests, "Pod", name).Spec.podSpec}
	for _, c := range p.spec.Containers {
		command, env := k.prepare(p, c)
		cmd := exec.Command(command[0], command[1:]...)
		cmd.Env = append([]string{}, env...)
		_, err := output(cmd)
		check(k.t, err)
	}
}

func (k *kubelet) secret(name, key string) string {
	value, err := base64.StdEncoding.DecodeString(find(k.t, k.manifests, "Secret", name).Data[key])
	if err != nil || len(value) == 0 {
		k.t.Fatalf("the secret %s has no %s", name, key)
	}
	return string(value)
}

// prepare fills a container's volumes, and returns its command and environment.
func (k *kubelet) prepare(p pod, c container) (command, env []string) {
	files := k.t.TempDir()
	localize := func(text string) string {
		for _, mount := range c.VolumeMounts {
			text = strings.ReplaceAll(text, mount.MountPath, files+mount.MountPath)
		}
		text = wildcard.ReplaceAllStringFunc(text, func(listener string) string {
			return strings.Replace(strings.TrimPrefix(listener, "0.0.0.0"), ":", p.host+":", 1)
		})
		return clusterName.ReplaceAllStringFunc(text, func(name string) string {
			if k.addresses[name] == "" {
				k.t.Fatalf("%s names %s, which nothing in the chart provides", p.name, name)
			}
			return k.addresses[name]
		})
	}
	for _, mount := range c.VolumeMounts {
		check(k.t, os.MkdirAll(files+mount.MountPath, 0o700))
		if i := slices.IndexFunc(p.spec.Volumes, func(v volume) bool { return v.Name == mount.Name }); i >= 0 {
			for name, content := range k.contents(p.spec.Volumes[i]) {
				writeFile(k.t, filepath.Join(files, mount.MountPath, name), localize(content))
			}
		}
	}

	fields := map[string]string{"metadata.name": p.name, "metadata.labels['apps.kubernetes.io/pod-index']": strconv.Itoa(p.index)}
	variables := map[string]string{}
	for _, v := range c.Env {
		value := cmp.Or(v.Value, fields[v.ValueFrom.FieldRef.FieldPath])
		if from := v.ValueFrom.SecretKeyRef; from.Name != "" {
			value = k.secret(from.Name, from.Key)
		}
		variables["$("+v.Name+")"] = value
		env = append(env, v.Name+"="+value)
	}

	command = slices.Concat(c.Command, c.Args)
	if c.Command == nil { // the entry point of the NATS image
		command = slices.Insert(command, 0, "nats-server")
	}
	for i, arg := range command {
		command[i] = localize(reference.ReplaceAllStringFunc(arg, func(name string) string { return cmp.Or(variables[name], name) }))
	}
	command[0] = binary(k.t, strings.TrimPrefix(command[0], "/usr/local/bin/"))
	return command, env
}

func (k *kubelet) contents(v volume) map[string]string {
	if v.ConfigMap.Name != "" {
		return find(k.t, k.manifests, "ConfigMap", v.ConfigMap.Name).Data
	}
	files := map[string]string{}
	if name := v.Secret.SecretName; name != "" {
		for key := range find(k.t, k.manifests, "Secret", name).Data {
			files[key] = k.secret(name, key)
		}
	}
	for _, source := range v.Projected.Sources {
		for _, item := range source.Secret.Items {
			files[item.Path] = k.secret(source.Secret.Name, item.Key)
		}
	}
	return files
}
