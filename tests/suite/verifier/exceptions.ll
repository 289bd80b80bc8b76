; one function has exceptions of the types i32 and i64
  resume i32 0
  other: resume i64 0
  next:
; resume needs a function with a personality
define void @h() { resume i32 0 }
; landingpad must be the first instruction after the phis of its block
  add i32 %i, 1
  landingpad i32 cleanup
; invoke unwinds to a block that starts with no pad
  invoke void @g() to label %next unwind label %next
  next:
; landingpad needs a clause or 'cleanup'
  landingpad i32
; a clause must be a constant pointer or array
  landingpad i32 catch i32 1
; catchpad must be within a catchswitch
  %a = cleanuppad within none [] unreachable
  next: catchpad within %a []
; cleanuppad must be within a funclet or none
  %a = call token @llvm.call.preallocated.setup(i32 1) unreachable
  next: cleanuppad within %a []
; catchswitch must be within a funclet or none
  %a = call token @llvm.call.preallocated.setup(i32 1) unreachable
  pad: catchswitch within %a [label %next] unwind to caller
  next:
; catchswitch must unwind to a funclet
  catchswitch within none [label %next] unwind label %next
  next:
; catchswitch needs handlers that start with catchpad
  catchswitch within none [label %next] unwind to caller
  next:
; catchret must leave a catchpad
  catchret from none to label %next
  next:
; cleanupret must leave a cleanuppad
  cleanupret from none unwind to caller
  next:
; cleanupret must unwind to a funclet or the caller
  %a = cleanuppad within none [] cleanupret from %a unwind label %next
  next:
; the entry block cannot start with landingpad
  landingpad i32 cleanup
; only its catchswitch may jump to a catchpad
  br label %next
  pad: %a = catchswitch within none [label %next] unwind to caller
  next: catchpad within %a []
; only unwinding may lead to a landingpad
  br label %next
  next: landingpad i32 cleanup
; cleanupret must leave its cleanuppad
  unreachable
  outer: %a = cleanuppad within none [] cleanupret from %a unwind label %inner
  inner: cleanuppad within %a []
; a pad cannot handle exceptions from within itself
  unreachable
  pad: %a = cleanuppad within none [] invoke void @g() ["funclet"(token %a)] to label %next unwind label %pad
  next:
; unwinding may enter only one pad
  invoke void @g() to label %next unwind label %inner
  outer: %a = cleanuppad within none [] unreachable
  inner: cleanuppad within %a [] unreachable
  next:
; a pad is nested within itself
  unreachable
  pad: %a = cleanuppad within %a [] cleanupret from %a unwind to caller
  next:
; exceptions leave one funclet for different places
  unreachable
  pad: %a = cleanuppad within none [] br i1 %c, label %one, label %two
  one: cleanupret from %a unwind to caller
  two: cleanupret from %a unwind label %next
  next: cleanuppad within none []
; pads handle each other's exceptions
  unreachable
  one: %a = cleanuppad within none [] cleanupret from %a unwind label %two
  two: %b = cleanuppad within none [] cleanupret from %b unwind label %one
  next:
