#!/bin/sh
# compare.sh COMPILER SOURCE FOLDER [FLAGS]: the program must print the same through irkit as through the compiler alone.
# What the source has under `THEIRS` is always left to the compiler.
set -e
compiler=$1 source=$2 folder=$3
shift 3
mkdir -p "$folder"
$compiler -w -DTHEIRS -c "$source" -o "$folder/theirs.o"
$compiler -w "$@" "$source" "$folder/theirs.o" -o "$folder/reference" -lstdc++ -lm -latomic -pthread
"$folder/reference" > "$folder/expected"
test -s "$folder/expected"
for way in "0 0 asm s" "0 2 obj o" "2 0 obj o" "2 2 asm s" "2 2 obj o"; do
    read -r front back type extension <<END
$way
END
    $compiler -w "$@" -O"$front" -Xclang -disable-O0-optnone -fPIC -S -emit-llvm "$source" -o "$folder/ours.ll"
    llc -O"$back" -verify-machineinstrs -relocation-model=pic -filetype="$type" "$folder/ours.ll" -o "$folder/ours.$extension"
    c++ "$folder/ours.$extension" "$folder/theirs.o" -o "$folder/ours" -latomic -pthread
    "$folder/ours" | diff "$folder/expected" -
done
