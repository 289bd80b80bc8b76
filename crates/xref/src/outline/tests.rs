use super::*;

/// Each symbol as `name:K`, where K is the first letter of its kind, followed by `=` for a definition, `?` for a
/// declaration and `()` for a callee.
fn summary(text: &str) -> String {
    let describe = |symbol: &Symbol| {
        let role = match symbol.role {
            Role::Definition => "=",
            Role::Declaration => "?",
            Role::Callee => "()",
            Role::Use | Role::BlockAddress => "",
        };
        format!("{}:{}{role}", &text[symbol.spelling()], &format!("{:?}", symbol.kind)[..1])
    };
    Outline::new(text.as_bytes()).symbols.iter().map(describe).collect::<Vec<_>>().join(" ")
}

#[test]
fn types_values_and_labels_are_told_apart_in_every_dialect() {
    for (line, expected) in [
        ("%0 = load %0, %0* %1", "0:V= 0:T 0:T 1:V"),
        ("%a = load %T** %p, align 8", "a:V= T:T p:V"),
        ("%a = alloca %T", "a:V= T:T"),
        ("%a = alloca [2 x %T], i32 %n", "a:V= T:T n:V"),
        ("%a = add nuw i32 %b, %c", "a:V= b:V c:V"),
        ("%a = bitcast %T* %b to %U*", "a:V= T:T b:V U:T"),
        ("%a = getelementptr inbounds nuw %T, ptr %p, i64 %i", "a:V= T:T p:V i:V"),
        ("%a = phi %T [ %b, %c ], [ undef, %d ]", "a:V= T:T b:V c:L d:L"),
        ("%a = insertvalue { %T, %U } undef, %T %b, 0", "a:V= T:T U:T T:T b:V"),
        ("%a = va_arg ptr %list, %T", "a:V= list:V T:T"),
        ("%a = call %T (%U, ...) %f(ptr byval(%T) align 8 %b)", "a:V= T:T U:T f:V() T:T b:V"),
        ("call void %f(ptr noundef %b, ptr @g)", "f:V() b:V g:G"),
        ("call void bitcast (%T* ()* @g to void ()*)()", "T:T g:G()"),
        ("call void @g(%T* %b byval)", "g:G() T:T b:V"),
        ("call void asm \"\", \"r\"(ptr @g)", "g:G"),
        ("store atomic i32 %a, ptr %p seq_cst, align 4", "a:V p:V"),
        ("%a = catchswitch within %b [label %c] unwind to caller", "a:V= b:V c:L"),
        ("next: switch i32 %a, label %b [ i32 0, label %c ]", "next:L= a:V b:L c:L"),
        ("; <label>:7   ; preds = %3", "7:L="),
        ("ret void, !dbg !DILocation(line: 1, scope: !2)", "dbg:M DILocation:M 2:M"),
    ] {
        assert_eq!(summary(&format!("define void @f() {{\n{line}\n}}")), format!("f:G= {expected}"), "{line}");
    }
}

#[test]
fn the_top_level_defines_and_declares() {
    for (text, expected) in [
        ("%T = type { %U, %V* }", "T:T= U:T V:T"),
        ("@g = external global %T\n@h = global ptr @g, comdat($c)", "g:G? T:T h:G= g:G c:C"),
        ("declare %T @f(%T, ptr %p) #0\nattributes #0 = { nounwind }", "T:T f:G? T:T p:V? 0:A 0:A="),
        ("define { %T } @f(%T %a,\n %T,\n ptr sret(%T) %b) { ret void }", "T:T f:G= T:T a:V= T:T T:T b:V="),
        ("define void @f() prefix { i8 } { i8 1 } {\na: br label %a\n}", "f:G= a:L= a:L"),
        ("!0 = !DIFile(filename: \"a\")", "0:M= DIFile:M"),
    ] {
        assert_eq!(summary(text), expected, "{text}");
    }
}

const MODULE: &str = r#"%0 = type { i32 }
@table = constant ptr blockaddress(@second, %exit) ; @first
declare void @"quoted\20name"(ptr,
                              i32)
define i32 @first(i32 %n) {
  %0 = alloca %0 /* a
  comment */
  br label %exit
exit:
  ret i32 %n
}
define i32 @second(i32 %n) {
; <label>:0
  br label %exit
exit:
  %r = call i32 @first(i32 %n), !dbg !1
  ret i32 %r
}
!1 = !{!"text"}
attributes #0 = { "a"="b" }
"#;

fn lines_of(text: &str, cursor: &str) -> Vec<usize> {
    let outline = Outline::new(text.as_bytes());
    let entity = outline.entity(text.as_bytes(), outline.symbol_at(text.find(cursor).unwrap()).unwrap());
    let found = outline.occurrences(text.as_bytes(), &entity, |_| true);
    found.iter().map(|symbol| text[..symbol.span.start as usize].matches('\n').count() + 1).collect()
}

#[test]
fn a_local_name_belongs_to_its_function() {
    assert_eq!(lines_of(MODULE, "%n"), [5, 10]);
    assert_eq!(lines_of(MODULE, "%exit"), [2, 14, 15]);
    assert_eq!(lines_of(MODULE, "%0 = type"), [1, 6]);
    assert_eq!(lines_of(MODULE, "@first(i32"), [5, 16]);
}

#[test]
fn a_broken_function_does_not_spoil_the_next() {
    for broken in ["ret i32 %n\n", "ret { \"open\n}", "call void @f(i32 %\n"] {
        assert_eq!(lines_of(&MODULE.replace("ret i32 %n\n}", broken), "%n), !dbg"), [12, 16], "{broken}");
    }
}

#[test]
fn an_updated_outline_equals_a_fresh_one() {
    let pieces =
        ["{", "}", "\n", "\n}\n", "\"", ";", "/*", "*/", "define ", "declare ", "(", "%", "@f", "x:", " = ", ""];
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut text = MODULE.repeat(3).into_bytes();
        let mut outline = Outline::new(&text);
        for _ in 0..30 {
            let start = random.usize(..=text.len());
            let replaced = start..text.len().min(start + random.usize(..4).pow(3));
            let piece = pieces[random.usize(..pieces.len())];
            text.splice(replaced.clone(), piece.bytes());
            outline.update(&text, replaced, piece.len());
            let fresh = Outline::new(&text);
            assert_eq!(outline.symbols, fresh.symbols, "seed {seed}");
            assert_eq!((&outline.functions, &outline.prose), (&fresh.functions, &fresh.prose), "seed {seed}");
        }
    }
}
