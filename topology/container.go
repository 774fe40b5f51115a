package topology

import "io/fs"

// Container holds the settings that go to the daemon as they are. Each has
// the meaning of the Compose key of the same name.
type Container struct {
	Hostname          string
	DomainName        string
	Labels            map[string]string
	ExtraHosts        []string
	DNS               []string
	DNSOptions        []string
	DNSSearch         []string
	CapAdd            []string
	CapDrop           []string
	GroupAdd          []string
	SecurityOpt       []string
	Sysctls           map[string]string
	StorageOpt        map[string]string
	Ulimits           []Ulimit
	Devices           []Device
	DeviceCgroupRules []string
	Privileged        bool
	ReadOnly          bool
	Runtime           string
	Cgroup            string
	CgroupParent      string
	UTS               string
	UserNS            string
	VolumeDriver      string
	Network           Namespace
	IPC               Namespace
	VolumesFrom       []VolumesFrom
	Limits            Limits
}

// A Namespace says which namespace a machine uses: its own (the zero value), another Machine's, or a Docker Mode such
// as "none".
type Namespace struct {
	Machine string
	Mode    string
}

// VolumesFrom mounts all the volumes of another machine.
type VolumesFrom struct {
	Machine  string
	ReadOnly bool
}

// A Ulimit is a resource limit of every process, such as "nofile".
type Ulimit struct {
	Name       string
	Soft, Hard int64
}

// A Device is a device of the daemon's host, shown in a machine.
type Device struct {
	Source, Target, Permissions string
}

// Limits bound a machine's resources. Sizes are bytes; zero means no limit.
type Limits struct {
	Memory            int64
	MemoryReservation int64
	MemorySwap        int64
	MemorySwappiness  int64
	ShmSize           int64
	CPUs              float64
	CPUShares         int64
	CPUPeriod         int64
	CPUQuota          int64
	CPUSet            string
	Pids              int64
	OOMScoreAdj       int
	OOMKillDisable    bool
}

// A MountKind says what backs a Mount.
type MountKind string

// The kinds of mount.
const (
	VolumeMount MountKind = "volume"
	BindMount   MountKind = "bind"
	TmpfsMount  MountKind = "tmpfs"
)

// A Mount puts storage at a path of a machine.
type Mount struct {
	Kind MountKind
	// Source names a Volume (none for an anonymous one) or a path of the host.
	Source   string
	Target   string
	ReadOnly bool
	// Options are mount options for tmpfs ("size=1m") or a bind ("z", "rshared").
	Options []string
	// NoCopy leaves a new volume empty, whatever the image has at Target.
	NoCopy bool
	// CreateSource creates a missing bind source as a folder.
	CreateSource bool
	Pos          Pos
}

// A File is a secret or config, written before the command starts.
type File struct {
	// Source is a file or folder of the host. If it is empty, Content is used.
	Source   string
	Content  string
	Target   string
	UID, GID int
	// A zero Mode makes the file readable by all, and executable if its source is executable.
	Mode fs.FileMode
	Pos  Pos
}
