; Both spellings of passes make one pipeline, in the order of the command line.
; RUN: opt -bool-ret-to-int -passes='module(function(ppc-bool-ret-to-int),require<aa>),verify' -basicaa -O0 \
; RUN:   -bool-ret-to-int -passes='repeat<2>(verify)' -print-pipeline-passes | FileCheck %s --check-prefix=ORDER
; ORDER: {{^}}bool-ret-to-int,ppc-bool-ret-to-int,verify,coro-split,lowertypetests,always-inline,bool-ret-to-int,verify,verify{{$}}

; RUN: opt -print-passes | FileCheck %s --check-prefix=LIST
; LIST: verify Check that the module is valid

; RUN: not opt -passes=bool-ret-to-nit %s 2>&1 | FileCheck %s --check-prefix=NEAR
; NEAR: there is no pass 'bool-ret-to-nit'; did you mean 'bool-ret-to-int'?
; RUN: not opt -bool-ret-to-nit %s 2>&1 | FileCheck %s --check-prefix=FLAG
; FLAG: a similar argument exists: '--bool-ret-to-int'
; RUN: not opt -passes=xyzzy %s 2>&1 | FileCheck %s --check-prefix=FAR
; FAR: there is no pass 'xyzzy'; -print-passes lists them
; RUN: not opt -passes='function(verify' %s 2>&1 | FileCheck %s --check-prefix=OPEN
; OPEN: the brackets of 'function(verify' do not match
; RUN: not opt -passes='verify<twice>' %s 2>&1 | FileCheck %s --check-prefix=PARAMETER
; PARAMETER: the pass 'verify' has no parameter 'twice'
; RUN: not opt -passes='verify(verify)' %s 2>&1 | FileCheck %s --check-prefix=HOLD
; HOLD: 'verify' cannot hold other passes
; RUN: not opt -aa-pipeline=basic %s 2>&1 | FileCheck %s --check-prefix=ALIAS
; ALIAS: there is no alias analysis 'basic'

; RUN: opt -disable-verify -disable-output %s
; RUN: not opt -disable-verify -passes=verify -disable-output %s 2>&1 | FileCheck %s --check-prefix=INVALID
; INVALID: the module is invalid at 'verify'
; RUN: not opt -disable-verify -bool-ret-to-int -verify-each -disable-output %s 2>&1 | FileCheck %s --check-prefix=EACH
; EACH: the module is invalid after 'bool-ret-to-int'
define i32 @uses_itself() {
  %x = add i32 %x, 1
  ret i32 %x
}
