use serde_json::json;

use crate::harness::Project;

#[tokio::test]
async fn results_are_exact() {
    let project = Project::new(&[]);
    let mut wrong = Vec::new();
    for (expression, value) in [
        ("8127 * 431", "3502737"),
        ("7/2", "3.5"),
        ("0.1 + 0.2", "0.3"),
        ("2^100", "1267650600228229401496703205376"),
        ("2**10", "1024"),
        ("9007199254740993 + 2", "9007199254740995"),
        ("25!", "15511210043330985984000000"),
        ("-2^2", "-4"),
        ("2^3^2", "512"),
        ("10 - 4 - 3", "3"),
        ("17 % 5", "2"),
        ("17%5", "2"),
        ("15% of 80", "12"),
        ("80 * 15%", "12"),
        ("1,234.5 × 2 =", "2469"),
        ("SQRT(16) + 1e3", "1004"),
        ("sqrt(16)^2", "16"),
        ("abs(-3) * 2 - 1", "5"),
        ("2(3 + 4)", "14"),
        ("(1)(2) + 1/2", "2.5"),
        ("floor(2.5)^2", "4"),
        ("2^sqrt(9) / sqrt(4)", "4"),
        ("sqrt(9)!", "6"),
        ("2^-1", "0.5"),
        ("2 * -3 - -1", "-5"),
        ("6 x 7", "42"),
        ("0xff + 1", "256"),
        ("007 + .5", "7.5"),
        ("sin(30°)", "0.5"),
        ("200 / 50%", "400"),
        ("(1/3) * 3", "1"),
        ("1000 * (1 + 0.05/365)^(365*30)", "approx. 4481.22868852"),
        ("exp(40)", "approx. 235385266837000000"),
        ("10^20 / 3", "approx. 33333333333333333333.3333333333"),
        ("exp(1.4999)", "approx. 4.48124092384"),
        ("27^(1/3) * 4^0.5", "6"),
        ("2pi", "approx. 6.2831853072"),
        ("sqrt(2)", "approx. 1.4142135624"),
        ("2/3", "approx. 0.666666666667"),
        ("1/3", "approx. 0.333333333333"),
        ("1/3e20", "approx. 0.00000000000000000000333333333333"),
    ] {
        let result = project.call("calculator", json!({"expression": expression})).await;
        wrong.extend((result.text() != value).then(|| format!("{expression} = {}", result.text())));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[tokio::test]
async fn what_has_no_value_is_a_clear_error() {
    let project = Project::new(&[]);
    for (expression, word) in [
        ("1/0", "division by zero"),
        (" ", "blank"),
        ("2 +", "lacks a number"),
        ("2 1/2", "no operator"),
        ("sqrt 4", "parentheses"),
        ("2x + 3", "`x` is not known"),
        ("1e999999999", "too large"),
        ("sqrt(-4)", "not a real number"),
        ("(2 + 3", "parentheses"),
        ("1,5 + 1", "comma"),
        ("2 m", "`m` is not known"),
        ("9^9^9^9", "too large"),
        (&format!("{}1{}", "(".repeat(500), ")".repeat(500)), "nested"),
        (&"1+".repeat(100_000), "longer"),
    ] {
        project.fails("calculator", json!({"expression": expression}), word).await;
    }
}

#[tokio::test]
async fn the_deepest_and_longest_expressions_allowed_are_evaluated() {
    let project = Project::new(&[]);
    let nested = format!("{}1{}", "(1+".repeat(100), ")".repeat(100));
    for (expression, value) in [(nested, "101"), ("-".repeat(1998) + "1", "1")] {
        assert_eq!(project.ok("calculator", json!({"expression": expression})).await, value);
    }
}
