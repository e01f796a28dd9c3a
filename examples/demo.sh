#!/bin/sh
# Which hosts does an advisory reach? Three shards answer together.
# It runs the tenet on the PATH, on a free port, and leaves nothing behind.
set -eu

cd "$(dirname "$0")/vulnerability"
scratch=$(mktemp -d)
mkfifo "$scratch/ready"
tenet dev --port 0 --data "$scratch/data" --shards archive,security,fleet >"$scratch/ready" 2>"$scratch/log" &
server=$!
trap 'kill "$server" 2>/dev/null || true; wait; rm -rf "$scratch"' EXIT
trap 'exit 130' HUP INT TERM PIPE

if ! read -r ready <"$scratch/ready"; then
	cat "$scratch/log" >&2
	exit 1
fi
NATS_URL=${ready##* }
export NATS_URL

say() { printf '\n## %s\n' "$1"; }

# show prints a command as you would type it, and runs it. Exit code 1 is an answer: "no".
show() {
	printf '\n$ tenet'
	for word; do
		case $word in
		*[\ \(]*) printf " '%s'" "$word" ;;
		*) printf ' %s' "$word" ;;
		esac
	done
	printf '\n'
	tenet "$@" || [ $? -eq 1 ]
}

echo "$ready"

say "Three teams keep three shards. The dependencies are real, from Debian 12; the hosts are made up."
show load --shard archive archive.kb depends=debian-depends.tsv
show load --shard security security.kb
show load --shard fleet fleet.kb installed=installed.csv

say "Alone, fleet cannot tell what is exploitable, and warns of it. A view joins the three."
show view create risk archive security fleet --boundary affects,exploitable,exposed

say "Which hosts are exposed?"
show query --view risk --format table '(exposed ?host ?advisory)'

say "Why?"
show why --view risk '(exposed Thumbnails CVE-2023-4863)'

say "What if an advisory came out for the HTTP/2 library?"
show whatif --view risk '(affects CVE-2023-44487 libnghttp2-14)' --query '(exposed ?host CVE-2023-44487)'

say "And what does the view say now, without that assumption?"
show query --view risk --count '(exposed ?host CVE-2023-44487)'

say "Security finds that our ffmpeg never reaches the flaw, and states it as known."
show assert --shard security --monotonic --source triage '(not (exploitable ffmpeg CVE-2023-4863))'
show query --view risk --format table '(exposed ?host ?advisory)'
show why --view risk '(exploitable ffmpeg CVE-2023-4863)'
show status
