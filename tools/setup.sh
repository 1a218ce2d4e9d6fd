# Shared by the scripts in tools/: prepares a Debian machine and the .venv. Source it; don't run it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv
eve_schema=$venv/share/suricata/schema.json
codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release 2>/dev/null || true)

say() { echo "setup: $*" >&2; }

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo --non-interactive "$@"; fi
}

apt_get() {
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get --quiet --yes --no-install-recommends "$@" </dev/null >&2
}

apt_install() {
    say "installing $*"
    apt_get update
    apt_get install "$@"
}

# need_program PROGRAM PACKAGE
need_program() { command -v "$1" >/dev/null || apt_install "$2"; }

# These packages would start capturing on an interface, now and at every boot.
never_start() {
    as_root mkdir -p /etc/systemd/system
    as_root ln -sfn /dev/null "/etc/systemd/system/$1.service"
}

# look_aside TYPE SUITE...: points $aside at a scratch copy of apt's sources and lists, so that the
# machine's own stay as they are. Call it in a shell of its own, which removes $scratch on leaving.
look_aside() {
    local type=$1 mirror suite
    scratch=$(mktemp -d)
    trap 'as_root rm -rf "$scratch"' EXIT
    chmod 755 "$scratch"
    mkdir -p "$scratch/lists/partial"
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' \
        "Release: $codename" "Component: main" | head -n 1)
    [ -n "$mirror" ] || { say "no Debian mirror in apt's sources"; exit 1; }
    for suite in "${@:2}"; do
        echo "$type $mirror $suite main"
    done >"$scratch/sources.list"
    aside=(-o "Dir::Etc::SourceList=$scratch/sources.list" -o Dir::Etc::SourceParts=/dev/null
        -o "Dir::State::Lists=$scratch/lists" -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=)
    apt_get "${aside[@]}" update
}

# Debian 12 has Suricata only in its backports.
install_suricata() {
    say "installing Suricata from Debian's backports"
    look_aside deb "$codename" "$codename-updates" "$codename-backports"
    never_start suricata
    apt_get "${aside[@]}" install --target-release "$codename-backports" suricata
}

# Suricata publishes its EVE schema only in its source, from version 8.
install_eve_schema() {
    say "fetching Suricata's EVE schema"
    look_aside deb-src trixie-backports
    cd "$scratch"
    apt_get "${aside[@]}" -o APT::Sandbox::User=root source --download-only suricata
    tar --extract --to-stdout --file suricata_*.orig.tar.?z --wildcards '*/etc/schema.json' >schema
    install -D --mode 644 schema "$eve_schema"
}

# In a shell of its own, because `set -e` has no effect on the left of a caller's `||`.
apart() { bash -ec 'source "$1"; "$2"' - "$root/tools/setup.sh" "$1" </dev/null; }

need_suricata() { command -v suricata >/dev/null || apart install_suricata; }

need_eve_schema() { [ -f "$eve_schema" ] || apart install_eve_schema; }

need_argus() {
    command -v ra >/dev/null && return
    never_start argus
    apt_install argus-server argus-client
}

# need_environment [EXTRA]: reinstalls only when pyproject.toml has changed.
need_environment() {
    local extra=${1:-}
    local stamp=$venv/.installed${extra:+-$extra}
    if [ ! -x "$venv/bin/pip" ]; then
        python3 -c 'import ensurepip' 2>/dev/null || apt_install python3 python3-venv
        python3 -m venv "$venv"
    fi
    if ! cmp --silent "$root/pyproject.toml" "$stamp"; then
        say "installing Aegis into $venv"
        # A fixed release, so that pip takes its CPU build wherever one is on offer.
        [[ $extra != *dev* && $extra != *neural* ]] || "$venv/bin/pip" install --quiet torch==2.13.0 >&2
        "$venv/bin/pip" install --quiet --editable "$root${extra:+[$extra]}" >&2
        cp "$root/pyproject.toml" "$stamp"
    fi
    # As pip does for an ordinary install. Python itself may be told not to write bytecode.
    "$venv/bin/python" -m compileall -qq "$root/src" "$root/plugins" || true
    export PATH=$venv/bin:$PATH
}
