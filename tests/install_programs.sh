#!/usr/bin/env bash
# Installs the programs that the tests call, or says which are missing. `make test` runs it.
# With `rna-seq`, also those of that example.
set -euo pipefail

missing=()
need() {
    local package=$1
    shift
    "$@" > /dev/null 2>&1 || missing+=("$package")
}
links() {
    local program status=0
    program=$(mktemp)
    echo 'int main(void) { return 0; }' | gcc -x c "$@" -o "$program" - || status=$?
    rm -f "$program"
    return "$status"
}

for program in bcftools bwa gcc git make mount rsync samtools strace tabix; do
    need "$program" command -v "$program"
done
need r-base-core command -v Rscript
need util-linux hash flock setpriv unshare
need perl perl -MJSON::PP -e 1
need python3-venv "${PYTHON:-python3}" -c 'import ensurepip'
need libc6-dev links -static
# Debian's gcc brings the sanitizers' libraries with it.
need gcc links -fsanitize=address,undefined
if [ "${1:-}" = rna-seq ]; then
    need fastp command -v fastp
    need rna-star command -v STAR
    need subread command -v featureCounts
fi
[ ${#missing[@]} -gt 0 ] || exit 0

give_up() {
    echo "The tests need programs that are missing here, and $1." >&2
    echo "Install what Debian calls: ${missing[*]}" >&2
    exit 1
}
[ -z "${ALREADY_INSTALLED:-}" ] || give_up "apt-get has not provided them"
command -v apt-get > /dev/null || give_up "there is no apt-get"
as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)

echo "Installing for the tests: ${missing[*]}" >&2
"${as_root[@]}" apt-get update -qq || give_up "apt-get could not be run as root, or failed"
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" > /dev/null ||
    give_up "apt-get failed"
ALREADY_INSTALLED=1 exec "$0" "$@"
