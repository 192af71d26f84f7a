# shellcheck shell=sh
# Sourced by the scripts in the project's root, which set `root` first.

# The compilers are for Yices and CaDiCaL, and GMP is for Yices.
packages="build-essential libgmp-dev"

say() {
    printf '%s\n' "$*" >&2
}

is_present() {
    case $1 in
        build-essential) is_present gcc && is_present g++ ;;
        libgmp-dev) echo '#include <gmp.h>' | cc -E - >/dev/null 2>&1 ;;
        gcc-multilib) echo '#include <errno.h>' | cc -m32 -E - >/dev/null 2>&1 ;;
        qemu-user-static) is_present qemu-x86_64-static || is_present qemu-x86_64 ;;
        python3-venv) python3 -c 'import ensurepip' 2>/dev/null ;;
        *) command -v "$1" >/dev/null ;;
    esac
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# Installs the missing packages where there is apt, and lists them elsewhere.
install_packages() {
    if ! is_present cargo; then
        say "pihorn needs Rust 1.88 or later: see https://rustup.rs"
        exit 2
    fi
    missing=
    for package in $packages; do
        is_present "$package" || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    if ! is_present apt-get || ! { [ "$(id -u)" -eq 0 ] || is_present sudo; }; then
        say "Install these packages first (the names are Debian's):$missing"
        exit 2
    fi
    say "Installing system packages:$missing"
    as_root apt-get update -qq >&2 </dev/null
    # shellcheck disable=SC2086 # one word for each package
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $missing >&2 </dev/null
}

# Brings the release binary up to date, and sets `pihorn` to its path.
build() {
    install_packages
    pihorn=${CARGO_TARGET_DIR:-target}/release/pihorn
    case $pihorn in /*) ;; *) pihorn=$root/$pihorn ;; esac
    if [ -x "$pihorn" ]; then
        (cd "$root" && cargo build --release --locked --bin pihorn --quiet)
    else
        say "Building pihorn. The first build compiles Yices and CaDiCaL, and takes some minutes."
        (cd "$root" && cargo build --release --locked --bin pihorn)
    fi
}

# Builds for a benchmark, and sets `work` to a folder that goes when the script ends.
prepare_timing() {
    [ -x /usr/bin/time ] || { say "This needs GNU time (Debian's package: time)."; exit 2; }
    build
    work=$(mktemp -d)
    trap 'rm -r "$work"' EXIT
}
