# shellcheck shell=sh
# Process 1 of a test daemon's host, started in the folder for the socket, with
# the name of a cgroup and the folders to hide. It runs each line of its input,
# and answers with the output, a zero byte and the status. When the input ends
# it exits, and the kernel kills the rest and frees the mounts.
set -e
[ $$ = 1 ] # anywhere else, what follows would change the real host
cgroup=$1
shift
mount --make-rprivate /
mount -t proc proc /proc
resolver=$(readlink -f /etc/resolv.conf)
mount -t tmpfs -o mode=755 tmpfs /run
mkdir /run/outside
mount --no-canonicalize --bind . /run/outside
cd /
for dir; do
	if [ -d "$dir" ]; then mount -t tmpfs tmpfs "$dir"; fi
done
# With systemd-resolved, that is a link into /run.
case $resolver in /run/*) mkdir -p "${resolver%/*}" && : >"$resolver" ;; esac
ip link set lo up
echo '{}' >/run/daemon.json
set +e

# In a subshell, so that process 1 is free to reap.
(
	dockerd --config-file /run/daemon.json --data-root /run/data --host unix:///run/outside/sock \
		--exec-opt native.cgroupdriver=cgroupfs --cgroup-parent "/$cgroup" --log-level warn >&2 &
	# shellcheck disable=SC2034 # for the lines that are run
	dockerd=$!
	while read -r line; do
		eval "$line" </dev/null 2>&1
		printf '\000%d\n' $?
	done
)
exit
