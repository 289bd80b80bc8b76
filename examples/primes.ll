; Counts the primes below a million with a sieve.
;
;     irkit run examples/primes.ll

@is_composite = internal global [1000000 x i8] zeroinitializer
@message = private constant [27 x i8] c"%d primes below a million\0A\00"

declare i32 @printf(ptr, ...)

define internal void @strike_multiples(i64 %prime) {
entry:
  %square = mul i64 %prime, %prime
  br label %test
test:
  %multiple = phi i64 [ %square, %entry ], [ %next, %strike ]
  %is_inside = icmp ult i64 %multiple, 1000000
  br i1 %is_inside, label %strike, label %done
strike:
  %flag = getelementptr i8, ptr @is_composite, i64 %multiple
  store i8 1, ptr %flag
  %next = add i64 %multiple, %prime
  br label %test
done:
  ret void
}

define i32 @main() {
entry:
  br label %visit
visit:
  %number = phi i64 [ 2, %entry ], [ %next, %advance ]
  %count = phi i32 [ 0, %entry ], [ %total, %advance ]
  %place = getelementptr i8, ptr @is_composite, i64 %number
  %flag = load i8, ptr %place
  %is_prime = icmp eq i8 %flag, 0
  br i1 %is_prime, label %found, label %advance
found:
  call void @strike_multiples(i64 %number)
  %more = add i32 %count, 1
  br label %advance
advance:
  %total = phi i32 [ %count, %visit ], [ %more, %found ]
  %next = add i64 %number, 1
  %goes_on = icmp ult i64 %next, 1000000
  br i1 %goes_on, label %visit, label %report
report:
  call i32 (ptr, ...) @printf(ptr @message, i32 %total)
  ret i32 0
}
