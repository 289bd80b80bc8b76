use super::*;

fn compiled(expression: &str) -> Result<(Vec<Node>, usize), &'static str> {
    let (mut nodes, mut context) = (Vec::new(), Context::default());
    parse(expression.as_bytes(), &mut context, &mut nodes).map(|()| (nodes, context.groups))
}

/// The match, then each group.
fn found<'a>(expression: &str, text: &'a str) -> Vec<&'a str> {
    let (nodes, groups) = compiled(expression).unwrap();
    let Some(found) = find(&nodes, groups, text.as_bytes()) else { return Vec::new() };
    [found.range].into_iter().chain(found.groups.into_iter().skip(1)).map(|range| &text[range]).collect()
}

#[test]
fn the_leftmost_match_wins_and_then_the_longest() {
    assert_eq!(found("a|ab|abc", "xabcd"), ["abc"]);
    assert_eq!(found("bcd|ab", "abcd"), ["ab"]);
    assert_eq!(found("(a|ab)(c|bcd)(d*)", "abcd"), ["abcd", "ab", "c", "d"]);
    assert_eq!(found("(.*)([0-9]+)", "r123"), ["r123", "r12", "3"]);
}

#[test]
fn only_an_explicit_class_matches_a_newline() {
    assert!(found("a.b|a[^x]b", "a\nb").is_empty());
    assert_eq!(found("a[[:space:]]+long", "a\n\nlong"), ["a\n\nlong"]);
    assert_eq!(found("^b$", "ab\nb\n"), ["b"]);
}

#[test]
fn a_back_reference_may_shorten_the_match() {
    assert_eq!(found("(r[0-9]+), \\1", "r1, r2 r12, r123"), ["r12, r12", "r12"]);
    assert_eq!(found("(a+)\\1", "aaaaa"), ["aaaa", "aa"]);
}

#[test]
fn nested_repetition_takes_no_exponential_time() {
    assert!(found("(a*)*(a|aa)+b", &format!("{} b", "a".repeat(500))).is_empty());
}

#[test]
fn mistakes_are_named() {
    for (expression, error) in [
        ("a**", "repetition-operator operand invalid"),
        ("(a", "parentheses not balanced"),
        ("[a", "brackets ([ ]) not balanced"),
        ("a|", "empty (sub)expression"),
        ("a{3,2}", "invalid repetition count(s)"),
        ("[z-a]", "invalid character range"),
        ("\\1", "invalid backreference number"),
    ] {
        assert_eq!(compiled(expression).err(), Some(error), "{expression}");
    }
}

/// Whether `nodes` match exactly `text`, by trying every division.
fn accepts(nodes: &[Node], text: &[u8]) -> bool {
    let Some((node, rest)) = nodes.split_first() else { return text.is_empty() };
    (0..=text.len()).any(|length| {
        let front = &text[..length];
        let is_accepted = match node {
            Node::Literal(literal) => front == literal,
            Node::Run { set, min, max } => (*min..=*max).contains(&length) && front.iter().all(|&b| set.contains(b)),
            Node::Repeat { body, min, max } => (*min..=(*max).min(length.max(*min)))
                .any(|count| accepts(&std::iter::repeat_n(body, count).flatten().cloned().collect::<Vec<_>>(), front)),
            Node::Either(choices) => choices.iter().any(|choice| accepts(choice, front)),
            _ => front.is_empty(),
        };
        is_accepted && accepts(rest, &text[length..])
    })
}

#[test]
fn random_expressions_agree_with_exhaustive_search() {
    let mut random = fastrand::Rng::with_seed(1);
    let atoms = ["a", "b", "ab", ".", "[ab]", "[^a]", "(a|ab)", "(b*a)", "(a|\n)", "(ba?)"];
    for _ in 0..3000 {
        let mut piece = || {
            let repetition = random.choice(["", "", "*", "+", "?", "{2}", "{1,2}"]).unwrap();
            format!("{}{repetition}", random.choice(atoms).unwrap())
        };
        let expression = [piece(), piece(), piece()].concat();
        let text: Vec<u8> = (0..7).map(|_| random.choice(*b"aabbc\n").unwrap()).collect();
        let (nodes, groups) = compiled(&expression).unwrap();
        let mut ranges = (0..=text.len()).flat_map(|start| (start..=text.len()).rev().map(move |end| start..end));
        let expected = ranges.find(|range| accepts(&nodes, &text[range.clone()]));
        assert_eq!(find(&nodes, groups, &text).map(|found| found.range), expected, "{expression:?} in {text:?}");
    }
}
