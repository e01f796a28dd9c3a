//go:build linux

package systemtest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

const chart = root + "/charts/tenet"

// manifest is what these tests read of a Kubernetes object.
type manifest struct {
	Kind     string
	Metadata struct{ Name string }
	Data     map[string]string
	Spec     struct {
		podSpec
		Replicas    int
		ServiceName string
		Template    struct{ Spec podSpec }
	}
}

type podSpec struct {
	Containers []container
	Volumes    []volume
}

type container struct {
	Name          string
	Command, Args []string
	Env           []struct {
		Name, Value string
		ValueFrom   struct {
			FieldRef     struct{ FieldPath string }
			SecretKeyRef struct{ Name, Key string }
		}
	}
	Ports []struct {
		Name          string
		ContainerPort int
	}
	VolumeMounts                                []struct{ Name, MountPath string }
	StartupProbe, LivenessProbe, ReadinessProbe struct{ HTTPGet struct{ Path, Port string } }
}

type volume struct {
	Name      string
	Secret    struct{ SecretName string }
	ConfigMap struct{ Name string }
	Projected struct {
		Sources []struct {
			Secret struct {
				Name  string
				Items []struct{ Key, Path string }
			}
		}
	}
}

// output runs a program to its end. An error holds what it wrote to standard error.
func output(cmd *exec.Cmd) (string, error) {
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", cmd, err, out, &complaints)
	}
	return string(out), err
}

func template(t *testing.T, args ...string) (string, error) {
	return output(exec.Command(tool(t, "helm"), append([]string{"template", "kb", chart, "--namespace=apps"}, args...)...))
}

func render(t *testing.T, args ...string) (all []manifest) {
	t.Helper()
	text, err := template(t, args...)
	check(t, err)
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document map[string]any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return all
		} else if err != nil {
			t.Fatal(err)
		}
		// By way of JSON, which matches field names in any case.
		encoded, err := json.Marshal(document)
		check(t, err)
		var m manifest
		check(t, json.Unmarshal(encoded, &m))
		all = append(all, m)
	}
}

func find(t *testing.T, all []manifest, kind, name string) manifest {
	t.Helper()
	i := slices.IndexFunc(all, func(m manifest) bool { return m.Kind == kind && m.Metadata.Name == name })
	if i < 0 {
		t.Fatalf("the chart has no %s called %s", kind, name)
	}
	return all[i]
}

func TestChartTakesItsValues(t *testing.T) {
	all := render(t, "--set-json", `shards=["main",{"name":"big","replicas":5,"history":{"age":"90d","size":"20Gi"},"resources":{"limits":{"memory":"10Gi"}}}]`,
		"--set", "serviceMonitor.enabled=true,nats.bundled=false",
		"--set", "nats.external.url=tls://nats:4222,nats.external.secret=mine,nats.external.credsKey=user.creds")
	find(t, all, "ServiceMonitor", "kb-tenet-metrics")
	if i := slices.IndexFunc(all, func(m manifest) bool { return strings.Contains(m.Metadata.Name, "nats") }); i >= 0 {
		t.Errorf("%s is there although NATS is not bundled", all[i].Metadata.Name)
	}
	for shard, want := range map[string]string{"main": "3 replicas, GOMEMLIMIT=1843MiB", "big": "5 replicas, GOMEMLIMIT=9216MiB"} {
		spec := find(t, all, "StatefulSet", "kb-tenet-shard-"+shard).Spec
		c := spec.Template.Spec.Containers[0]
		if got := fmt.Sprintf("%d replicas, %s=%s", spec.Replicas, c.Env[0].Name, c.Env[0].Value); got != want {
			t.Errorf("%s has %s, want %s", shard, got, want)
		}
		if slices.Contains(c.Args, "--history=90d") != (shard == "big") || slices.Contains(c.Args, "--history-size=20GiB") != (shard == "big") {
			t.Errorf("%s has the wrong history: %v", shard, c.Args)
		}
		if !slices.Contains(c.Args, "--nats=tls://nats:4222") || !slices.Contains(c.Args, "--creds=/etc/tenet/nats/user.creds") {
			t.Errorf("%s does not use the external NATS: %v", shard, c.Args)
		}
	}
}

func TestChartRefusesSlips(t *testing.T) {
	for setting, want := range map[string]string{
		"shard.replica=5":        "replica",
		"shard.replicas=2":       "replicas",
		"shards={Not.A.Name}":    "shards",
		"nats.bundled=false":     "nats.external.url",
		"shard.history.age=1y":   "age",
		"nats.users[0].name=ann": "role",
		"nats.replicas=1":        "streamReplicas",
	} {
		if _, err := template(t, "--set", setting); err == nil || !strings.Contains(strings.SplitN(err.Error(), "\n", 2)[1], want) {
			t.Errorf("%s: got %v, want a refusal that names %s", setting, err, want)
		}
	}
}

func TestJetStreamFollowsAGrownDisk(t *testing.T) {
	all := render(t, "--set", "nats.grownSize=100Gi")
	expectText(t, find(t, all, "ConfigMap", "kb-tenet-nats").Data["nats.conf"], "max_file_store: 92160MB")
}
