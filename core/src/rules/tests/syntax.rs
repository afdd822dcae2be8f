use super::*;

#[test]
fn a_mistake_is_refused_with_its_place_and_what_was_expected() {
    for (text, wanted) in [
        ("", "line 1, column 1: expected a topic, such as fire/alarm, found the end"),
        ("a ; within 1 s", "column 5: expected a topic"),
        ("(a ; b within 1 s", "column 8: expected `&` or `|` or `;` or `)`, found \"within\""),
        ("a b", "column 3: expected `&` or `|` or `;` or `!` or `within` or `by` or the end"),
        ("a ; b", "column 6: expected `within` and a duration"),
        ("a ! b", "expected `within`"),
        ("a | 2 of b", "expected `within`"),
        ("a & b within ever", "column 14: expected a bounded duration"),
        ("a & b within 31 d", "at most 30 d"),
        ("a & b within 5 by zone", "needs a unit"),
        ("a within 1 s within 2 s", "column 14: expected `!` or `by` or the end"),
        ("a &\n  b[x >= ] within 1 s", "line 2, column 10: expected a value"),
        ("a[é = \"é\" y]", "column 11: expected `,` or `]`"),
        ("a[x resembles 1]", "column 5: "),
        ("0 of a within 1 s", "column 1: expected a count from 1 to 50"),
        ("(a ! b) within 1 s", "column 4: expected `)`, as `!` stands after"),
        ("a ; b for each p within 1 s by z", "column 16: expected one of the keys"),
        ("a | b for each p by p", "every match needs an event that names the p"),
        ("a by z, z", "column 9: `by` takes up to 4 different keys"),
        ("a = b", "column 6: expected `within` and a duration"),
        ("a = b ; c within 1 min", "column 7: expected `within` and how far apart"),
        ("a = b within 2 s ; c", "expected `within` and a duration"),
        ("a = b = c within 2 s", "column 7: `=` joins two filters"),
        ("a[x = 2 with probability 0.9]", "column 5: a probability goes with"),
        ("a[x > 2 with probability 90]", "column 26: expected a probability above 0"),
        ("a[x > 2 with 0.9]", "column 14: expected `probability`"),
        (r#"a[x matches "("]"#, "column 5: in the condition on \"x\": the regular expression"),
        ("mean(a) > 2 within 1 s", "column 7: expected `,` and the attribute"),
        ("avg(a, x) > 2 within 1 s", "column 1: expected a topic, or `mean`, `min`, `max`, `sum`,"),
        (r#"a[x matches "^\d+$"]"#, "column 13: in text, a backslash is written twice"),
        ("count(a, x) > 2 within 1 s", "column 8: expected `)`"),
        ("mean(a, x) > 2", "expected `within` and a duration"),
        ("mean(a, x) > high within 1 s", "column 12: expected a comparison with a number"),
        ("mean(a, x) > 2 within 0 s", "column 23: expected a window longer than 0 s"),
        ("mean(a, x) within 1 s", "column 12: expected a comparison, such as `> 2`, or `every`"),
        ("mean(a, x) > 2 within 1 s every 1 s", "not both"),
        ("mean(a, x) within 1 h every 1 min", "column 29: `every` takes from 1/30"),
        ("mean(a, x) > 2 ; b within 1 s", "column 16: an aggregate is a whole rule"),
        ("b ; mean(a, x) > 2 within 1 s", "column 5: an aggregate is a whole rule"),
        ("count(a for each p) > 2 within 1 s by p", "takes no `for each`"),
        (&"(".repeat(5_000), "at most 8 deep"),
        (&["a"; 17].join("|"), "at most 16 kinds"),
        (&"a".repeat(9_000), "at most 8192 bytes"),
    ] {
        let said = text.parse::<Rule>().unwrap_err().to_string();
        assert!(said.contains(wanted), "{text:.40}: {said}");
    }
}

#[test]
fn no_cut_of_a_rule_panics() {
    let pattern = r#"(a/b[x>=5,y in ["é"],z exists,source=s-1]&2 of c;d for each p;count=max within 1s)!(e|f)for 2min within 1.5 h by p,q"#;
    let aggregate =
        r#"rise(a[x>=5 with probability 0.9,y matches "é+"],x)<=-1.5 within 2min by q,p"#;
    for text in [pattern, aggregate] {
        assert_eq!(text.parse::<Rule>().unwrap().keys(), ["q", "p"]);
        for (cut, _) in text.char_indices() {
            for part in [&text[..cut], &text[cut..]] {
                let column = part.parse::<Rule>().map_or_else(|error| error.column, |_| 0);
                assert!(column <= part.chars().count() + 1);
            }
        }
    }
}
