#!/bin/sh
# Builds pihorn-VERSION-MACHINE.tar.gz in a folder, which is the current one unless it is given.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
. "$root/scripts/prepare.sh"

build
name=pihorn-$("$pihorn" --version | cut -d ' ' -f 2)-$(uname -m)-linux
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
share=$work/$name/share

install -D --strip "$pihorn" "$work/$name/bin/pihorn"
mkdir -p "$share/man/man1" "$share/bash-completion/completions" "$share/zsh/site-functions" \
    "$share/fish/vendor_completions.d" "$share/doc/pihorn"
"$pihorn" man >"$share/man/man1/pihorn.1"
"$pihorn" completions bash >"$share/bash-completion/completions/pihorn"
"$pihorn" completions zsh >"$share/zsh/site-functions/_pihorn"
"$pihorn" completions fish >"$share/fish/vendor_completions.d/pihorn.fish"
(cd "$root" && cp -R README.md CHANGELOG.md LICENSE docs benchmarks integrations "$share/doc/pihorn")
rm -r "$share/doc/pihorn/integrations/test"*

tar -C "$work" --owner=0 --group=0 -czf "${1:-.}/$name.tar.gz" "$name"
echo "${1:-.}/$name.tar.gz"
