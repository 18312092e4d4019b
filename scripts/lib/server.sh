# shellcheck shell=bash
# Builds acer and runs a throwaway server with it. Sourced, from the root of the clone.
#
# Nothing is installed system-wide, and the server has no TCP port. Its files are in one scratch
# directory, which goes when the script ends, however it ends:
#   install/    acer, where Debian's extension_destdir setting makes a server look for it
#   acer.conf   that setting, for tests that start servers of their own
#   private/    the data, the socket and the log, closed to other users

source scripts/lib/packages.sh

# shellcheck disable=SC2034  # for the scripts that source this file
readonly server_packages=(g++ make libicu-dev libroaring-dev "postgresql-$postgres_version"
    "postgresql-server-dev-$postgres_version")

# shellcheck disable=SC2034  # what it stored must still open; see CONTRIBUTING.md
readonly last_release=10ebed9

# The user's own connection settings must not lead psql to another server.
for name in "${!PG@}"; do
    [[ $name == PG_CONFIG ]] || unset "$name"
done
PATH=${PG_CONFIG%/*}:$PATH

# PostgreSQL refuses to run as root. The postgres user may be unable to read the clone, so whatever
# runs this way works in the scratch directory alone.
as_server_user() {
    local command=(env --chdir="$scratch/private" HOME="$scratch/private" TMPDIR="$scratch/private" "$@")
    if ((EUID == 0)); then
        setpriv --reuid=postgres --regid=postgres --init-groups "${command[@]}"
    else
        "${command[@]}"
    fi
}

remove_scratch() {
    trap '' INT TERM HUP PIPE
    local pid_file
    while IFS= read -r pid_file; do
        as_server_user pg_ctl stop --mode=immediate --pgdata="${pid_file%/*}" &>/dev/null || true
    done < <(find "$scratch" -name postmaster.pid 2>/dev/null)
    rm -rf "$scratch"
}

make_scratch() {
    # Not under TMPDIR, which may be closed to the postgres user or too long for a socket's path.
    scratch=$(mktemp -d /tmp/acer.XXXXXX)
    trap remove_scratch EXIT
    trap 'exit 130' INT
    chmod 755 "$scratch"
    mkdir -m 700 "$scratch/private"
    ((EUID != 0)) || chown postgres: "$scratch/private"
}

# Runs a command, and shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) && return
    echo "$output" >&2
    return 1
}

# from_conda_forge NAME PACKAGE...: installs into $scratch/NAME. Outside CI that is skipped where there is
# no micromamba, which leaves no such directory.
from_conda_forge() {
    if command -v micromamba >/dev/null; then
        quietly micromamba create --yes --prefix "$scratch/$1" --channel conda-forge "${@:2}"
    elif [[ -n ${CI:-} ]]; then
        echo "CI needs micromamba, to install $2." >&2
        return 1
    else
        echo "Skipped: micromamba, which installs $2, is missing."
    fi
}

# Where acer is built, and with what. By default that is here, for Debian's server, as for a user.
make_acer=(make --silent)
build_directory=.
readonly with_precompiled_headers=(--file=Makefile --file="$PWD/scripts/lib/precompiled.mk")

# use_checked_build NAME: from here on, builds with assertions. It does so in a copy, build/NAME, since objects fit
# only one server and one set of flags. Every script that names the same copy shares its objects.
use_checked_build() {
    build_directory=build/$1
    mkdir -p "$build_directory"
    rm -rf "$build_directory"/{sql,expected}
    find "$build_directory" \( -name '*.cpp' -o -name '*.h' \) -delete
    find Makefile acer.control src sql expected -type f ! -name '*.[od]' -exec cp -p --parents -t "$build_directory" {} +
    make_acer=(make --silent --directory="$build_directory" "${with_precompiled_headers[@]}"
        ASSERTIONS=yes PROFILE=-g1 CC=gcc CXX="g++${ACER_CI:+ -Werror}")
}

# use_server_of PG_CONFIG NAME: from here on, works with that server. acer is installed into its directories.
use_server_of() {
    PG_CONFIG=$1
    PATH=$("$PG_CONFIG" --bindir):$PATH
    has_own_server=yes
    use_checked_build "$2"
}

# use_server VERSION: the same for conda-forge's server of that version, in the scratch directory. Fails if it could
# not be had.
use_server() {
    from_conda_forge postgres "postgresql=$1" && [[ -d $scratch/postgres ]] || return
    chmod -R a+rX "$scratch/postgres"
    use_server_of "$scratch/postgres/bin/pg_config" "postgres-$1"
}

install_acer() {
    echo "Building acer"
    local destination='' setting=''
    if [[ -z ${has_own_server:-} ]]; then
        destination=$scratch/install setting="extension_destdir = '$scratch/install'"
    fi
    "${make_acer[@]}" --jobs="$(nproc)" || return
    (umask 022 && quietly "${make_acer[@]}" install DESTDIR="$destination") || return
    echo "$setting" >"$scratch/acer.conf"
    chmod -R a+rX ${destination:+"$destination"} "$scratch/acer.conf"
}

# In .ci/run the demos, the benchmark and the upgrade share the tests' build.
[[ -z ${ACER_CI:-} ]] || use_checked_build "postgres-$postgres_version"

initdb_options=(--username=postgres --auth=trust --encoding=UTF8 --locale=C.UTF-8 --lc-collate=C --no-sync)

# make_cluster [SETTING...]
make_cluster() {
    local data=$scratch/private/data
    quietly as_server_user env LC_ALL=C.UTF-8 initdb --pgdata="$data" "${initdb_options[@]}" || return
    printf '%s\n' "include '$scratch/acer.conf'" "listen_addresses = ''" \
        "unix_socket_directories = '$scratch/private'" "timezone = UTC" "fsync = off" "$@" \
        >>"$data/postgresql.conf"
}

# Starts that cluster, and points psql at it.
launch_server() {
    echo "Starting a private server"
    if ! quietly as_server_user pg_ctl start --pgdata="$scratch/private/data" --log="$scratch/private/server.log"; then
        cat "$scratch/private/server.log" >&2
        return 1
    fi
    export PGHOST=$scratch/private PGUSER=postgres PGDATABASE=postgres
}

# start_server [SETTING...]: both, with acer in the database.
# shellcheck disable=SC2120  # the settings are optional
start_server() {
    make_cluster "$@" && launch_server && run_sql --command='CREATE EXTENSION acer'
}

# Likewise, with acer's background worker. The server does not look in extension_destdir for what it preloads.
start_server_with_worker() {
    start_server "dynamic_library_path = '$scratch/install$("$PG_CONFIG" --pkglibdir):\$libdir'" \
        "shared_preload_libraries = acer" "acer.refresh_databases = postgres" "$@"
}

# run_steps COMMAND...: runs each, even if an earlier one has failed, and fails if any has.
run_steps() {
    local step failed_steps=()
    for step; do
        printf '\n==== %s (at %d s)\n' "$step" "$SECONDS"
        $step || failed_steps+=("$step")
    done
    ((${#failed_steps[@]} == 0)) || { echo "$0: failed: ${failed_steps[*]}" >&2 && false; }
}

run_sql() {
    psql --no-psqlrc --quiet --pset=pager=off --set=ON_ERROR_STOP=on "$@"
}
