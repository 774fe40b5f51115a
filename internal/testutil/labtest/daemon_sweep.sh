# shellcheck shell=sh
# Removes what a test daemon has outside its namespaces, once the input ends: its
# folder, and the cgroups named after that. The job "thaw" only frees paused
# containers, which under cgroup v1 cannot die.
job=$1 dir=$2
name=${dir##*/}

thaw() {
	for state in "/sys/fs/cgroup/freezer/$name"/*/freezer.state; do
		if [ -e "$state" ]; then echo THAWED >"$state"; fi
	done
}

if [ "$job" = thaw ]; then
	thaw
	exit
fi

trap '' PIPE
read -r _
for _ in $(seq 300); do
	thaw
	left=
	for group in "/sys/fs/cgroup/$name" /sys/fs/cgroup/*/"$name"; do
		if [ -d "$group" ]; then find "$group" -depth -type d -exec rmdir {} + 2>/dev/null || left=$group; fi
	done
	[ -n "$left" ] || exec rm -rf "$dir"
	sleep 0.1
done
rm -rf "$dir"
echo "$left is still in use" >&2
exit 1
