#!/bin/bash
# Prints the linker script `hot_code.ld`, which lists the functions that run when these modules are compiled at -O0.
# usage: perf/hot-code.sh PILASTER MODULE...
set -euo pipefail
export LC_ALL=C
pilaster=$1
shift
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

for module in "$@"; do
    valgrind --quiet --tool=callgrind --demangle=no --separate-recs=1 --compress-strings=no \
        --callgrind-out-file="$work/profile" "$pilaster" compile "$module" -o "$work/out.o"
    sed -nE 's/^fn=(_ZN.*17h[0-9a-f]{16}E|_R[A-Za-z0-9_]*).*/\1/p' "$work/profile" | sort -u
done | sort | uniq -c > "$work/ran"
nm --just-symbols "$pilaster" > "$work/all"

# Puts a wildcard in place of each hash, which depends on the toolchain and on where the package came from.
loosen() {
    sed -E 's/^_ZN(.*17h)[0-9a-f]{16}E.*/\1/; /^_R/s/Cs[A-Za-z0-9]+_/*/g'
}

# The instances of a generic function differ only in their hashes, and most of them never run.
loosen < "$work/all" | sort | uniq -d > "$work/generic"

# The functions that ran for a number of modules in this range.
ran() {
    awk -v least="$1" -v most="$2" '$1 >= least && $1 <= most { print $2 }' "$work/ran" > "$work/exact"
    loosen < "$work/exact" | paste "$work/exact" - |
        awk 'NR == FNR { generic[$1]; next } { print $2 in generic ? $1 : $2 }' "$work/generic" -
}

group() {
    echo '*('
    sort -u | sed 's/.*/  .text.*&*/'
    echo ')'
}

cat <<END
/* Written by perf/hot-code.sh. It only orders code, so a name that is out of date does no harm. */
SECTIONS { .text.hot : { *(.text .text.main)
/* What every module needs. */
$(ran $# $# | group)
/* What most need. */
$(ran $((($# + 1) / 2)) $(($# - 1)) | group)
/* What a few need. */
$(ran 1 $((($# - 1) / 2)) | group)
/* All instances of the generic functions above, for builds in which their hashes differ. */
$(awk '{ print $2 }' "$work/ran" | loosen | grep -Fxf "$work/generic" | group)
} } INSERT BEFORE .text;
END
