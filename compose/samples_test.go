package compose_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"strings"
	"testing"
)

// keyFiles are the files that samples refer to.
const keyFiles = `
-- .env --
COMPOSE_PROFILES=one
-- one.env --
V=1
-- two.env --
V="2"
-- one.yaml --
services: {other: {image: "i:${V:-0}", volumes: [".:/here"]}, another: {image: j}}
-- two.yaml --
services: {other: {image: two}}
`

// keyScaffold uses one of everything, so that a key has something to act on.
const keyScaffold = `{
	"services": {
		"app": {"image": "i", "labels": {"project": "$COMPOSE_PROJECT_NAME"}},
		"user": {"image": "i", "networks": ["net", "default"], "volumes": ["vol:/v"], "secrets": ["one"], "configs": ["one"]},
		"one": {"image": "i", "user": "one"},
		"two": {"image": "i", "user": "two"}
	},
	"networks": {"net": {}, "one": {}, "two": {}},
	"volumes": {"vol": {}, "two": {}},
	"secrets": {"one": {"file": "one.env"}, "two": {"file": "two.env"}},
	"configs": {"one": {"file": "one.env"}, "two": {"file": "two.env"}}
}`

// names say what * stands for after a key; otherwise it is "one".
var names = map[string]string{"services": "app", "networks": "net", "volumes": "vol", "ulimits": "nofile", "sysctls": "net.one"}

// siblings are the keys that a mapping starts with, by the end of its path.
var siblings = map[string]string{
	"include.[]":              `{"path": "one.yaml"}`,
	"extends":                 `{"service": "other", "file": "one.yaml"}`,
	"depends_on.*":            `{"condition": "service_started"}`,
	"devices.[]":              `{"source": "/dev/null", "target": "/dev/t"}`,
	"env_file.[]":             `{"path": "two.env"}`,
	"ports.[]":                `{"target": 80}`,
	"volumes.[]":              `{"type": "volume", "target": "/t"}`,
	"secrets.[]":              `{"source": "one"}`,
	"configs.[]":              `{"source": "one"}`,
	"ulimits.*":               `{"soft": 5, "hard": 5}`,
	"post_start.[]":           `{"command": "true"}`,
	"pre_stop.[]":             `{"command": "true"}`,
	"ipam.config.[]":          `{"subnet": "10.0.0.0/8"}`,
	"provider":                `{"type": "t"}`,
	"exec":                    `{"command": "true"}`,
	"watch.[]":                `{"path": ".", "action": "sync"}`,
	"schedule.[]":             `{"cron": "* * * * *"}`,
	"^jobs.*":                 `{"triggers": {"manual": true}}`,
	"^models.*":               `{"model": "m"}`,
	"reservations.devices.[]": `{"capabilities": ["gpu"]}`,
}

// scenes replace part of the scaffold for a key that needs more than siblings.
var scenes = map[string]string{
	"^services.*.volumes.[].bind":  `{"services": {"app": {"image": "i", "volumes": [{"type": "bind", "source": ".", "target": "/t"}]}}}`,
	"^services.*.volumes.[].tmpfs": `{"services": {"app": {"image": "i", "volumes": [{"type": "tmpfs", "target": "/t"}]}}}`,
	"^services.*.volumes.[].type":  `{"services": {"app": {"image": "i", "volumes": [{"target": "/t"}]}}}`,
	"^services.*.networks.*.priority": "" +
		`{"services": {"app": {"image": "i", "networks": {"two": {"priority": 1.5}, "one": {"priority": 1}}}}}`,
	"^services.*.env_file.[].required": `{"services": {"app": {"image": "i", "env_file": [{"path": "absent.env"}]}}}`,
	"^services.*.healthcheck.test.[]":  `{"services": {"app": {"image": "i", "healthcheck": {"test": ["", "true"]}}}}`,
	"ipv4_address":                     `{"networks": {"net": {"ipam": {"config": [{"subnet": "10.0.0.0/24"}]}}}}`,
	"ipv6_address":                     `{"networks": {"net": {"ipam": {"config": [{"subnet": "fd00::/64"}]}}}}`,
	"^secrets.*.environment":           `{"secrets": {"one": {}}}`,
	"^configs.*.environment":           `{"configs": {"one": {}}}`,
	"^configs.*.content":               `{"configs": {"one": {}}}`,
}

// values are two values for the keys that take only certain ones, by the end
// of their paths.
var values = splitKeys(map[string][2]any{
	"interval timeout start_period start_interval stop_grace_period delay monitor window pull_refresh_after": {"1s", "2s"},
	"memswap_limit shm_size rate cpus uid gid mode umask ports.[] expose.[]":                                 {"1", "2"},
	"env_file env_file.[] env_file.[].path label_file label_file.[] file":                                    {"one.env", "two.env"},
	"include.[] include.[].path include.[].path.[] extends.file":                                             {"one.yaml", "two.yaml"},
	"volumes.[] tmpfs tmpfs.[] volumes.[].target devices.[] working_dir":                                     {"/one", "/two"},
	"dns dns.[] ipv4_address gateway host_ip extra_hosts.* extra_hosts.*.[]":                                 {"10.0.0.1", "10.0.0.2"},
	"mem_limit mem_reservation memory":                                                                       {"8m", "9m"},
	"cap_add.[] cap_drop.[]":                                                                                 {"CHOWN", "KILL"},
	"stop_signal":                                                                                            {"SIGINT", "SIGHUP"},
	"sysctls.[]":                                                                                             {"net.one=1", "net.one=2"},
	"ulimits.*.hard":                                                                                         {6, 7},
	"ipv6_address":                                                                                           {"fd00::1", "fd00::2"},
	"subnet ip_range":                                                                                        {"10.1.0.0/16", "10.2.0.0/16"},
	"mac_address": {
		"02:00:00:00:00:01", "02:00:00:00:00:02",
	},
	"extra_hosts.[]":              {"h=10.0.0.1", "h=10.0.0.2"},
	"healthcheck.test.[]":         {"CMD", "CMD-SHELL"},
	"pull_policy":                 {"always", "never"},
	"protocol":                    {"tcp", "udp"},
	"format":                      {"raw", ""},
	"links.[]":                    {"one:a", "one:b"},
	"priority":                    {0, 9},
	"count tmpfs.mode tmpfs.size": {1, 2},
	"ports.[].mode deploy.mode":   {"host", "global"},
	"volumes.[].source":           {"vol", "two"},
	"volumes.[].type":             {"volume", "tmpfs"},
	"extends.service":             {"other", "another"},
	"additional_contexts.*":       {"one", "two"},
	"project_directory":           {"one", "two"},
	"environment.[] args.[] additional_contexts.[] ssh.[]": {"V=1", "V=2"},
	"^secrets.*.environment ^configs.*.environment":        {"PATH", "COMPOSE_PROJECT_NAME"},
})

func splitKeys(table map[string][2]any) map[string][2]any {
	split := map[string][2]any{}
	for keys, pair := range table {
		for key := range strings.FieldsSeq(keys) {
			split[key] = pair
		}
	}
	return split
}

// byEnding returns the value for the longest ending of path that has one. An
// ending that begins with ^ is a whole path.
func byEnding[T any](table map[string]T, path string) (T, bool) {
	value, ok := table["^"+path]
	for more := true; !ok && more; _, path, more = strings.Cut(path, ".") {
		value, ok = table[path]
	}
	return value, ok
}

// samples returns two values for a schema, if it is that of a scalar.
func samples(s *jsonSchema, path string) ([2]any, bool) {
	allows := func(jsonType string) bool { return strings.Contains(string(s.Type), `"`+jsonType+`"`) }
	pair, listed := byEnding(values, path)
	switch number := allows("number") || allows("integer"); {
	case !number && !allows("string") && !allows("boolean"):
		return pair, false
	case listed:
		return pair, true
	case len(s.Enum) > 0:
		return [2]any{s.Enum[0], s.Enum[len(s.Enum)-1]}, true
	case number:
		return [2]any{1, 2}, true
	case allows("boolean"):
		return [2]any{true, false}, true
	}
	return [2]any{"one", "two"}, true
}

// documentWith returns the scaffold with a value at a path.
func documentWith(t *testing.T, path string, value any) any {
	t.Helper()
	parse := func(text string) map[string]any {
		object := map[string]any{}
		if err := json.Unmarshal([]byte(cmp.Or(text, "{}")), &object); err != nil {
			t.Fatal(err)
		}
		return object
	}
	document, steps := parse(keyScaffold), strings.Split(path, ".")
	for n := range steps {
		scene, _ := byEnding(scenes, strings.Join(steps[:n+1], "."))
		for section, entries := range parse(scene) {
			maps.Copy(document[section].(map[string]any), entries.(map[string]any))
		}
	}
	var put func(present any, n int) any
	put = func(present any, n int) any {
		if n == len(steps) {
			return value
		}
		key := steps[n]
		if key == "[]" {
			items, _ := present.([]any)
			if len(items) == 0 {
				items = []any{nil}
			}
			items[0] = put(items[0], n+1)
			return items
		}
		object, ok := present.(map[string]any)
		if !ok {
			start, _ := byEnding(siblings, strings.Join(steps[:n], "."))
			object = parse(start)
		}
		if key == "*" {
			key = cmp.Or(names[steps[n-1]], "one")
		}
		object[key] = put(object[key], n+1)
		return object
	}
	return put(document, 0)
}
