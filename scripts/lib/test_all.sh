# shellcheck shell=bash
# `scripts/test all`: .ci/run, and the checks that are too slow for it. Run from the root of the clone.
set -euo pipefail
source scripts/lib/server.sh

# On the seeds that follow those of .ci/run.
long_runs() {
    run_steps "scripts/test fuzz -- --seed=201 --count=700" "scripts/test parallel -- --seed=1041 --count=120" \
        "scripts/test mutations -- --seed=15001 --count=30000" "scripts/test worlds -- --seed=61 --count=120" \
        "scripts/test watches -- --seed=71 --count=230" "scripts/test plans -- --seed=81 --count=240" \
        "scripts/test batches -- --seed=31 --count=120" "scripts/test growth -- --seed=201 --count=800" \
        "scripts/test soak -- --seconds=30"
}

# The suites in which a server's version can matter most. The newest has more of them.
other_servers() {
    local suites="regress isolation docs paths shards"
    run_steps "scripts/test 16 $suites" "scripts/test 17 $suites" \
        "scripts/test 18 $suites recovery fuzz parallel plans batches worlds watches mutations"
}

# Debian's CRoaring is 0.2.66; other systems have 4.x, where some calls were renamed.
croaring_4() {
    from_conda_forge croaring 'croaring=4' || return
    [[ -d $scratch/croaring ]] || return 0
    make --silent --jobs="$(nproc)" --directory=test/unit check CXX="g++ -Werror" SANITIZE= \
        ROARING="$scratch/croaring" BUILD="$scratch/unit"
}

# The checks that scripts/lint cannot make, since it reads several files at once.
lint_each_file() {
    git ls-files -z 'src/*.cpp' 'test/*.cpp' |
        xargs -0 -P "$(nproc)" -I{} clang-tidy --quiet --checks='-*,clang-diagnostic-*,misc-unused-using-decls,readability-duplicate-include' \
            {} -- -std=c++20 -D_GNU_SOURCE -Isrc -isystem "$("$PG_CONFIG" --includedir-server)" -Wno-register \
            -Wall -DACER_ASSERTIONS -fno-caret-diagnostics
}

# Some warnings come only without assertions.
plain_build() {
    mkdir "$scratch/plain" && git archive HEAD | tar --extract --directory="$scratch/plain" &&
        make --silent --jobs="$(nproc)" --directory="$scratch/plain" CXX="g++ -Werror"
}

# It builds as a user would, without assertions.
packages() {
    ACER_CI='' test/packages/run
}

make_scratch
export ACER_CI=yes
run_steps .ci/run long_runs other_servers "test/upgrade/run $last_release 18" croaring_4 lint_each_file \
    plain_build packages
