#!/bin/bash
# Prints the linker script `hot_code.ld`, which lists the functions that run when these modules are compiled at -O0.
# usage: perf/hot-code.sh PILASTER MODULE...
set -euo pipefail
pilaster=$1
shift
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# The symbols, with a wildcard for each part that changes from build to build.
patterns() {
    for module in "$@"; do
        valgrind --quiet --tool=callgrind --demangle=no --separate-recs=1 --compress-strings=no \
            --callgrind-out-file="$work/profile" "$pilaster" compile "$module" -o "$work/out.o"
        sed -nE 's/^fn=_ZN(.*)17h[0-9a-f]{16}E.*/\117h/p; /^fn=_R/{s/^fn=//; s/Cs[A-Za-z0-9]+_/*/g; p}' "$work/profile"
    done | LC_ALL=C sort -u | sed 's/.*/  .text.*&*/'
}

cat <<END
/* Written by perf/hot-code.sh. It only orders code, so a name that is out of date does no harm. */
SECTIONS { .text.hot : { *(.text .text.main
$(patterns "$@")
) } } INSERT BEFORE .text;
END
