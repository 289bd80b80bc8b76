#!/bin/sh
# same-code.sh LLVM-MC LLVM-OBJDUMP TRIPLE SOURCE: as a module's assembly, the source must get the code that llvm-mc gives it.
set -e
assembler=$1 dumper=$2 triple=$3 source=$4
shift 4
sed 's/.*/module asm "&"/' "$source" | llc -mtriple="$triple" -filetype=obj -o "$source.o"
$dumper -r -s -j .text "$source.o" > "$source.ours"
$assembler -triple="$triple" -filetype=obj "$@" "$source" -o "$source.o"
$dumper -r -s -j .text "$source.o" | diff "$source.ours" -
