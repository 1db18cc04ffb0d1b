# shellcheck shell=bash
# Set-up shared by the other scripts, which source this file. It moves to the repository's root.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# What comes from conda-forge is kept here.
export GPUTRACE_DEPS=${GPUTRACE_DEPS:-$PWD/build-deps}

# shellcheck disable=SC2034  # for the scripts that source this one
build_packages=(
    build-essential meson ninja-build pkg-config libzstd-dev libunwind-dev libglib2.0-dev libdw-dev
    libelf-dev libsmartcols-dev libsqlite3-dev libyajl-dev zlib1g-dev
)

say() {
    echo "== $*" >&2
}

# install_packages PACKAGE...: installs those of these Debian packages that are missing.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        say "This is not Debian or Ubuntu. Assuming that you have the equivalents of: $*"
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "Installing ${missing[*]}"
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

has_conda_forge() {
    command -v micromamba >/dev/null
}

# conda_environment NAME PACKAGE...: makes $GPUTRACE_DEPS/NAME, unless it has these packages.
conda_environment() {
    local prefix=$GPUTRACE_DEPS/$1 log
    shift
    [[ $(cat "$prefix/.packages" 2>/dev/null) == "$*" ]] && return
    say "Fetching from conda-forge: $*"
    if ! log=$(micromamba create -y -p "$prefix" --override-channels -c conda-forge "$@" 2>&1); then
        tail -n 20 <<<"$log" >&2
        return 1
    fi
    echo "$*" >"$prefix/.packages"
}

# conda_cuda_headers VERSION: prints the folder of that release's CUDA and CUPTI headers.
conda_cuda_headers() {
    conda_environment "cuda-$1" "cuda-version=$1" cuda-cupti-dev cuda-cudart-dev cuda-nvtx-dev \
        cuda-profiler-api cuda-crt-dev_linux-64 &&
        echo "$GPUTRACE_DEPS/cuda-$1/targets/x86_64-linux/include"
}

# configure FOLDER [OPTION...]: sets a build up with a toolkit's headers, else with conda-forge's.
configure() {
    local folder=$1 headers
    shift
    [[ -f $folder/build.ninja ]] && set -- --reconfigure "$@"
    local log
    log=$(meson setup "$folder" "$@" 2>&1) || {
        echo "$log" >&2
        return 1
    }
    [[ $log == *"Building the analyzer alone"* ]] || return 0
    if has_conda_forge && headers=$(conda_cuda_headers 13.2); then
        meson setup --reconfigure "$folder" "-Dtoolkit_include=$headers" >/dev/null
    else
        say "No CUDA toolkit was found, so only the analyzer is built, not libtrace.so"
    fi
}
