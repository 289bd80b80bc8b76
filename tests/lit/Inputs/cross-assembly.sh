#!/bin/sh
# cross-assembly.sh CLANG LINKER EMULATOR FOLDER: FOLDER/program.c must succeed through clang alone and through irkit.
set -e
clang=$1 linker=$2 emulator=$3 folder=$4
run() {
    $linker "$folder/$1" -o "$folder/program"
    $emulator "$folder/program"
}
$clang -O1 -c "$folder/program.c" -o "$folder/theirs.o"
run theirs.o
for way in "0 0 asm s" "0 0 obj o" "0 2 obj o" "2 2 asm s" "2 2 obj o"; do
    read -r front back type extension <<END
$way
END
    $clang -O"$front" -Xclang -disable-O0-optnone -S -emit-llvm "$folder/program.c" -o "$folder/ours.ll"
    llc -O"$back" -verify-machineinstrs -filetype="$type" "$folder/ours.ll" -o "$folder/ours.$extension"
    run "ours.$extension"
done
