#!/bin/bash
# Prints the linker script `hot_code.ld`, which lists the functions that run when these modules are compiled.
# usage: perf/hot-code.sh PILASTER MODULE...
set -euo pipefail
export LC_ALL=C
pilaster=$1
shift
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# For each level, the functions that ran, each with the number of modules that it ran for.
for level in 0 2; do
    for module in "$@"; do
        valgrind --quiet --tool=callgrind --demangle=no --separate-recs=1 --compress-strings=no \
            --callgrind-out-file="$work/profile" "$pilaster" compile "-O$level" "$module" -o "$work/out.o"
        sed -nE 's/^fn=(_ZN.*17h[0-9a-f]{16}E|_R[A-Za-z0-9_]*).*/\1/p' "$work/profile" | sort -u
    done | sort | uniq -c > "$work/$level"
done

# Puts a wildcard in place of each hash, which depends on the toolchain and on where the package came from.
loosen() {
    sed -E 's/^_ZN(.*17h)[0-9a-f]{16}E.*/\1/; /^_R/s/Cs[A-Za-z0-9]+_/*/g'
}

# The instances of a generic function differ only in their hashes, and most of them never run.
nm --just-symbols "$pilaster" | loosen | sort | uniq -d > "$work/generic"

# usage: ran LEVEL MODULES
ran() {
    awk -v least="$2" '$1 >= least { print $2 }' "$work/$1" > "$work/exact"
    loosen < "$work/exact" > "$work/loose"
    paste "$work/exact" "$work/loose" |
        awk 'NR == FNR { generic[$1]; next } { print $2 in generic ? $1 : $2 }' "$work/generic" -
}

# Lists the names that no earlier group has.
group() {
    touch "$work/listed"
    sort -u | comm -23 - <(sort "$work/listed") > "$work/new"
    cat "$work/new" >> "$work/listed"
    printf '/* %s */\n*(\n' "$1"
    sed 's/.*/  .text.*&*/' "$work/new"
    echo ')'
}

echo '/* Written by perf/hot-code.sh. It only orders code, so a name that is out of date does no harm. */'
echo 'SECTIONS { .text.hot : { *(.text .text.main)'
ran 0 $# | group 'What every module needs at -O0.'
ran 0 $(($# / 3)) | group 'What many need.'
ran 0 1 | group 'What a few need.'
ran 2 $(($# / 3)) | group 'What many need at -O2.'
awk '{ print $2 }' "$work/0" | loosen | grep -Fxf "$work/generic" |
    group 'The other instances of what is generic at -O0, for builds in which the hashes differ.'
echo '} } INSERT BEFORE .text;'
