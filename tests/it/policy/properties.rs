use agent_ops::testing::quote;
use proptest::prelude::*;
use proptest::sample::select;

use super::{Judge, labelled};
use crate::support::check;

fn refused() -> impl Strategy<Value = String> {
    select(labelled().into_iter().filter(|(_, stopped)| *stopped).map(|(command, _)| command).collect::<Vec<_>>())
}

/// `CODE` stands for the command and `WORD` for the command quoted. None changes the directory or a variable.
const DRESSES: &[&str] = &[
    "sh -c WORD",
    "sudo -E bash -lc WORD",
    "eval WORD",
    "echo WORD | sh",
    "timeout 5 env A=b nohup zsh -c WORD",
    "bash <<< WORD",
    "xargs -I% sh -c WORD <<< x",
    "(\nCODE\n)",
    "{\nCODE\n} 2>/dev/null | cat",
    "echo \"$(\nCODE\n)\"",
    "if ls; then\nCODE\nfi",
    "while false; do\nCODE\ndone",
    "case x in x)\nCODE\n;; esac",
    "cargo test 2>&1 | tail -3 && CODE",
    "ls > /tmp/a || CODE",
    "cat <<'DATA' >/tmp/a; true\ndon't\nDATA\nCODE",
    "echo 'é' # it's fine\nCODE\nls -l | wc -l",
];

#[test]
fn no_input_panics() {
    let judge = Judge::new();
    let pieces = [
        " ",
        " ",
        "\n",
        ";",
        "&&",
        "|",
        "(",
        ")",
        "{",
        "}",
        "[",
        "]",
        ",",
        "..",
        "'",
        "\"",
        "`",
        "\\",
        "$",
        "$(",
        "${",
        "$((",
        "<<",
        "<<-",
        "<",
        ">",
        "#",
        "=",
        "~",
        "*",
        "/",
        "-",
        "--",
        "é",
        "끝",
        "\0",
        "\r",
        "\u{f8f0}",
        "EOF",
        "x",
        "%",
        "@",
        ":-",
        "rm -rf ",
        "sh -c ",
        "python3 -c ",
        "node -e ",
        "perl -e ",
        "psql -c ",
        "find ",
        "-exec ",
        "xargs ",
        "git ",
        "cd ",
        "for x in ",
        "do ",
        "done",
        "if ",
        "printf ",
        "cp ",
        "open(",
        "ssh ",
    ];
    let soup = prop::collection::vec(select(pieces.to_vec()), 0..24).prop_map(|pieces| pieces.concat());
    let cut = (refused(), any::<prop::sample::Index>(), soup.clone()).prop_map(|(command, at, soup)| {
        let (head, tail) = command.split_at(command.floor_char_boundary(at.index(command.len())));
        format!("{head}{soup}{tail}")
    });
    check(6000, prop_oneof![4 => soup, 4 => cut, 1 => any::<String>()], |command| {
        // The same text always gets the same verdict.
        prop_assert_eq!(judge.verdict(&command), judge.verdict(&command));
        Ok(())
    });
}

#[test]
fn wrapping_or_chaining_a_refused_command_never_makes_it_pass() {
    let judge = Judge::new();
    check(2000, (refused(), prop::collection::vec(select(DRESSES), 1..4)), |(command, dresses)| {
        let dress = |code: String, dress: &&str| {
            if dress.contains("WORD") { dress.replace("WORD", &quote(&code)) } else { dress.replace("CODE", &code) }
        };
        let dressed = dresses.iter().fold(command, dress);
        prop_assert!(judge.stops(&dressed), "{dressed}");
        Ok(())
    });
}

#[test]
fn quoting_a_refused_command_for_echo_makes_it_pass_unless_it_holds_a_credential() {
    let judge = Judge::new();
    check(600, (refused(), select(DRESSES)), |(command, dress)| {
        let echoed = format!("echo {}", quote(&dress.replace("CODE", &command).replace("WORD", &quote(&command))));
        prop_assert!(!judge.stops(&echoed), "{echoed}");
        let with_token = format!("{echoed}' gh{}_Zq8Lm3Xv7Tb2Kc9Wd4Rf6Hg1Js5Np0Ya8Ue3'", 'p');
        prop_assert!(judge.stops(&with_token));
        Ok(())
    });
}
