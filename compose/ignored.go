package compose

import (
	"cmp"
	"slices"
	"strings"
)

// An omission is a group of Compose keys that a lab does not support.
type omission struct {
	// keys holds space-separated key paths. * matches any name, and list indexes are not part of a path.
	keys string
	why  string
	fix  string
	// unless is a value that needs no warning, because a lab behaves that way anyway.
	unless string
	// refused makes the keys an error, because ignoring them would start a different machine than the file describes.
	refused bool
}

const defaultIgnoredFix = "remove it, or keep it for Compose alone"

// omissions lists the keys that a lab always ignores or refuses. Keys that are ignored only in some cases get their
// warnings where they are converted.
var omissions = []omission{
	{keys: "jobs", why: "a lab runs services alone", fix: "make it a service, or a step of the scenario"},
	{keys: "models services.models", why: "a lab does not run real models", fix: "add a service with the role model, for the scripted one"},
	{
		keys: "services.provider", why: "every machine is a container",
		fix: "give the service an image, or move it into a profile", refused: true,
	},
	{keys: "services.pid", why: "each machine has its own processes, so that they can be swept"},
	{
		keys: "services.pre_start", why: "a lab starts no containers but its machines",
		fix: "make it a service, and depend on it with service_completed_successfully",
	},
	{keys: "services.post_start.privileged services.pre_stop.privileged", why: "a hook has the privileges of its machine", unless: "false"},
	{keys: "services.attach services.logging", why: "a lab keeps the output of every machine itself"},
	{keys: "services.develop services.x-develop", why: "a lab does not watch files"},
	{keys: "services.external_links", why: "a lab knows no containers but its own", fix: "join an external network that the container is on"},
	{
		keys: "services.use_api_socket", why: "a lab hands out neither the daemon nor your credentials",
		fix: "mount the socket under volumes, if the test needs it", unless: "false",
	},
	{keys: "services.depends_on.*.restart", why: "a lab restarts nothing by itself", unless: "false"},
	{keys: "services.deploy.restart_policy", why: "a lab shows a crash rather than hide it"},
	{keys: "services.healthcheck.start_interval", why: "a lab checks often until the machine is healthy"},
	{keys: "services.pull_refresh_after", why: "a lab does not track the age of images"},
	{
		keys: "services.gpus services.deploy.resources.reservations.devices",
		why:  "a lab does not reserve devices", fix: "name the device under devices",
	},
	{
		keys: "services.cpu_count services.cpu_percent services.credential_spec services.isolation services.build.isolation",
		why:  "it is for Windows containers",
	},
	{
		keys: "services.annotations services.blkio_config services.cpu_rt_period services.cpu_rt_runtime",
		why:  "a lab does not pass it to the daemon",
	},
	{keys: "services.deploy.mode", why: "it is for a swarm", unless: "replicated"},
	{keys: "services.ports.mode", why: "it is for a swarm", unless: "ingress"},
	{
		keys: "services.deploy.endpoint_mode services.deploy.labels services.deploy.placement services.deploy.rollback_config " +
			"services.deploy.update_config services.deploy.resources.reservations.cpus services.deploy.resources.reservations.generic_resources " +
			"secrets.driver secrets.driver_opts secrets.template_driver configs.template_driver",
		why: "it is for a swarm",
	},
	{keys: "networks.attachable", why: "it is for a swarm", unless: "true"},
	{keys: "secrets.name secrets.labels configs.name configs.labels", why: "a lab writes it as a plain file"},
	{
		keys: "services.build.additional_contexts services.build.cache_to services.build.entitlements services.build.no_cache_filter " +
			"services.build.privileged services.build.provenance services.build.sbom services.build.secrets services.build.ssh " +
			"services.build.ulimits",
		why: "a lab builds with the daemon's own API", fix: "if the build needs it, build the image first and name it under image",
	},
	{keys: "services.build.platforms", why: "a lab builds for one platform", fix: "name it under the service's platform"},
	{keys: "services.build.tags", why: "a lab gives the image one name", fix: "put that name under image"},
	{
		keys: "services.networks.*.driver_opts services.networks.*.gw_priority services.networks.*.interface_name " +
			"services.networks.*.link_local_ips",
		why: "a lab sets up the interfaces itself",
	},
	{keys: "services.networks.*.use_service_name_alias", why: "a machine answers to its name on every network", unless: "true"},
	{keys: "networks.enable_ipv4", why: "every network of a lab has IPv4", unless: "true"},
	{
		keys: "networks.ipam.driver networks.ipam.options networks.ipam.config.aux_addresses",
		why:  "a lab uses the daemon's own address manager", unless: "default",
	},
	{
		keys: "services.volumes.consistency services.volumes.bind.recursive services.volumes.volume.labels",
		why:  "a lab does not pass it to the daemon",
	},
	{keys: "services.volumes.volume.subpath", why: "the whole volume would be mounted instead", fix: "use a volume of its own", refused: true},
}

// omissionOf indexes omissions by key.
var omissionOf = func() map[string]omission {
	index := map[string]omission{}
	for _, o := range omissions {
		for key := range strings.FieldsSeq(o.keys) {
			index[key] = o
		}
	}
	return index
}()

func (r *report) warnIgnoredIn(e *entry) {
	for _, l := range e.layers {
		warnIgnored(r, l.node, e.section+".")
	}
}

// warnIgnored reports the omissions below n, whose own path is prefix.
func warnIgnored(r *report, n *node, prefix string) {
	for _, c := range n.live() {
		switch o, omitted := omissionOf[prefix+c.key]; {
		case n.shape == list:
			warnIgnored(r, c, prefix)
		case slices.Contains([]string{"services.networks.", "services.depends_on."}, prefix):
			warnIgnored(r, c, prefix+"*.")
		case !omitted:
			warnIgnored(r, c, prefix+c.key+".")
		case o.unless != "" && c.text() == o.unless:
		case o.refused:
			r.refuse(c.pos, o.fix, "%s is not supported: %s", shortKey(prefix+c.key), o.why)
		default:
			r.warn(c.pos, cmp.Or(o.fix, defaultIgnoredFix), "%s is ignored: %s", shortKey(prefix+c.key), o.why)
		}
	}
}

// shortKey drops the section and the names from a path of the table.
func shortKey(path string) string {
	if _, rest, nested := strings.Cut(path, "."); nested {
		path = rest
	}
	return strings.ReplaceAll(path, "*.", "")
}
