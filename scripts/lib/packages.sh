# shellcheck shell=bash
# Installs the Debian packages that a script needs. Sourced, from the root of the clone.

readonly postgres_version=15
export PG_CONFIG=/usr/lib/postgresql/$postgres_version/bin/pg_config

# shellcheck disable=SC2034  # for the scripts that source this file
readonly lint_packages=(clang clang-format clang-tidy flake8 g++ git libgtest-dev libicu-dev libroaring-dev mypy
    "postgresql-server-dev-$postgres_version" python3-psycopg shellcheck) \
    libfuzzer_packages=(clang libclang-rt-14-dev libicu-dev libroaring-dev make)

die() {
    echo "$0: $*" >&2
    exit 1
}

is_installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) == installed* ]]
}

# Debian's server package creates and starts a cluster unless it is told not to. The setting lasts
# for this installation alone, so that the user's later ones behave as they always do.
# shellcheck disable=SC2016  # expanded by the shell that runs as root
readonly install_without_cluster='
    setting=/etc/postgresql-common/createcluster.d/acer.conf
    trap "rm -f $setting" EXIT
    trap "exit 130" INT TERM HUP
    umask 022
    mkdir -p "${setting%/*}"
    echo "create_main_cluster = false" >"$setting"
    export DEBIAN_FRONTEND=noninteractive
    apt-get update -qq
    apt-get install -qq --no-install-recommends "$@" >/dev/null'

require_packages() {
    command -v dpkg-query >/dev/null || die "this script needs Debian; elsewhere, use make && make install"
    local package missing=() as_root=()
    for package; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0

    echo "Installing the missing Debian packages: ${missing[*]}"
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "sudo is missing: install those packages as root, and try again"
        as_root=(sudo)
    fi
    "${as_root[@]}" sh -ec "$install_without_cluster" sh "${missing[@]}" </dev/null ||
        die "could not install the packages (Debian 12 has them all)"
}

# unpack_packages DIRECTORY PACKAGE...: puts their files there, without installing them or what they depend on.
unpack_packages() {
    local archive as_root=() download=(env --chdir="$1" apt-get download -qq "${@:2}")
    ((EUID == 0)) || as_root=(sudo)
    mkdir -p "$1"
    if ! "${download[@]}" 2>/dev/null; then
        "${as_root[@]}" apt-get update -qq && "${download[@]}" || return
    fi
    for archive in "$1"/*.deb; do
        dpkg --extract "$archive" "$1" || return
    done
}
