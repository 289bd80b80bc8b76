# Writes $1.caller.ll and $1.callee.ll. For each further argument, a type, the callee gets two values with an integer
# between them, checks all three, and returns the second.
stem=$1
shift

# A constant of the type $1 whose lanes count up from $2.
constant() {
    [[ $1 =~ ^\<([0-9]+)\ x\ (.*)\>$ ]] || { echo "-$2"; return; }
    local lanes=${BASH_REMATCH[1]} lane=${BASH_REMATCH[2]} all= number
    for ((number = $2; number < $2 + lanes; number++)); do
        case $lane in i1) all+="i1 $((number % 3 == 0)), " ;; i*) all+="$lane -$number, " ;; *) all+="$lane $number.0, " ;; esac
    done
    echo "<${all%, }>"
}

# Aborts unless %$2 of the type $1 is the constant from $3.
expect() {
    local compare='fcmp oeq' bits=i1
    [[ $1 =~ i[0-9]+\>?$ ]] && compare='icmp eq'
    # Not every C library can compare halves.
    local as=${1/half/i16}
    [[ $as == "$1" ]] || compare='icmp eq'
    echo "  %$2.bits = bitcast $1 %$2 to $as"
    echo "  %$2.same = $compare $as %$2.bits, bitcast ($1 $(constant "$1" "$3") to $as)"
    [[ $1 =~ ^\<([0-9]+) ]] && bits="<${BASH_REMATCH[1]} x i1>"
    if [[ $bits == i1 ]]; then echo "  %$2.all = freeze i1 %$2.same"; else echo "  %$2.all = call i1 @llvm.vector.reduce.and($bits %$2.same)"; fi
    echo "  call void @require(i1 %$2.all)"
}

require='declare void @abort()
define internal void @require(i1 %holds) {
  br i1 %holds, label %good, label %bad
good:
  ret void
bad:
  call void @abort()
  unreachable
}'
echo "$require" | tee "$stem.callee.ll" >"$stem.caller.ll"
main=
number=0
for type; do
    number=$((number + 1))
    cat >>"$stem.callee.ll" <<END
define $type @f$number($type %a, i32 %b, $type %c) {
$(expect "$type" a 1; expect i32 b 7; expect "$type" c 41)
  ret $type %c
}
END
    echo "declare $type @f$number($type, i32, $type)" >>"$stem.caller.ll"
    main+="  %r$number = call $type @f$number($type $(constant "$type" 1), i32 -7, $type $(constant "$type" 41))
$(expect "$type" "r$number" 41)
"
done
printf 'define i32 @main() {\n%s  ret i32 0\n}\n' "$main" >>"$stem.caller.ll"
