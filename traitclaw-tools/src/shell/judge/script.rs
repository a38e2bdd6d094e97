//! Takes a script apart into everything that it would run.

use tree_sitter::{Node, Parser};

use super::grammar::{hides_a_command, splits_differently, words_after_redirect, writes_a_file};
use super::word::Word;

/// Most scripts within one, as given to `sh -c` or `eval`, that are followed.
const MAX_SCRIPTS: usize = 32;
const MAX_SUBSTITUTION_DEPTH: usize = 16;
/// Most words after a wrapper's name among which its command is looked for.
const MAX_WRAPPED: usize = 32;

const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "ksh", "ash", "su", "source", "."];

/// Programs that run one of their arguments.
const WRAPPERS: &[&str] = &[
    "builtin", "busybox", "command", "coproc", "doas", "env", "exec", "find", "flock", "nice",
    "nohup", "setsid", "stdbuf", "sudo", "time", "timeout", "watch", "xargs",
];

/// Grammar to the shell. As a program's name, they mean that we misread the script.
const KEYWORDS: &[&str] = &["!", "{", "}", "then", "do", "else", "elif", "fi", "done", "esac"];

#[derive(Default)]
pub(super) struct Script {
    pub(super) steps: Vec<Step>,
    /// Whether the shell may see a command in it that we do not.
    pub(super) is_unclear: bool,
    scripts_read: usize,
}

/// A command, an assignment, or a redirection into a file.
pub(super) struct Step {
    pub(super) words: Vec<Word>,
    /// Each command that this may run: itself, and what it would wrap.
    pub(super) readings: Vec<Vec<Word>>,
}

impl Script {
    pub(super) fn bash(source: &str) -> Self {
        let mut script = Self::default();
        script.read(source);
        script
    }

    /// There is no parser for PowerShell here, so only a lone, plain command is understood.
    pub(super) fn powershell(source: &str) -> Self {
        let mut script = Self::default();
        if source.trim().chars().all(|c| c.is_ascii_alphanumeric() || " -_./\\:=,*".contains(c)) {
            script.add_command(Word::split(source));
        } else {
            let pieces = source.split(|c| ";|&\n\r(){}".contains(c)).map(Word::split);
            let readings = pieces.chain([vec![Word::unknown()]]).collect();
            script.steps.push(Step { words: Vec::new(), readings });
        }
        script
    }

    fn read(&mut self, source: &str) {
        self.scripts_read += 1;
        let mut parser = Parser::new();
        let may_read = self.scripts_read <= MAX_SCRIPTS
            && parser.set_language(&tree_sitter_bash::LANGUAGE.into()).is_ok();
        let Some(tree) = may_read.then(|| parser.parse(source, None)).flatten() else {
            self.is_unclear = true;
            return;
        };
        self.is_unclear |= tree.root_node().has_error() || splits_differently(source);
        let text = |node: &Node| &source[node.byte_range()];
        let mut waiting = vec![(tree.root_node(), 0, Vec::new())];
        while let Some((node, mut depth, late_words)) = waiting.pop() {
            depth += usize::from(node.kind().ends_with("_substitution"));
            if depth > MAX_SUBSTITUTION_DEPTH {
                self.is_unclear = true;
                continue;
            }
            self.is_unclear |= hides_a_command(node, source);
            let mut children: Vec<_> = node.named_children(&mut node.walk()).collect();
            let is_quoted_start =
                |n: &Node| n.kind() == "heredoc_start" && text(n).contains(['\'', '"', '\\']);
            match node.kind() {
                "command" => {
                    let own = children.iter().filter(|child| {
                        child.kind() != "variable_assignment"
                            && !child.kind().ends_with("_redirect")
                    });
                    self.add_command(
                        own.chain(&late_words).map(|w| Word::of(*w, source)).collect(),
                    );
                }
                "declaration_command" | "unset_command" => {
                    self.add_command(Word::split(text(&node)))
                }
                "variable_assignment" => self.add_effect(text(&node)),
                // Such as PATH, which changes what the commands in the loop are.
                "for_statement" => (children.first().map(text).into_iter())
                    .filter(|name| !name.contains(char::is_lowercase))
                    .for_each(|name| self.add_effect(name)),
                "file_redirect" if writes_a_file(node, source) => self.add_effect(text(&node)),
                "heredoc_redirect" if children.iter().any(is_quoted_start) => {
                    children.retain(|child| child.kind() != "heredoc_body");
                }
                _ => {}
            }
            // The grammar gives the words after `> file` to the redirection, not to its command.
            let (heir, mut inherited) = match node.kind() {
                "redirected_statement" => {
                    let words = children.iter().flat_map(|child| words_after_redirect(*child));
                    (node.child_by_field_name("body"), words.chain(late_words).collect())
                }
                "list" | "pipeline" | "negated_command" => (children.last().copied(), late_words),
                "command" => (None, Vec::new()),
                _ => (None, late_words),
            };
            self.is_unclear |= heir.is_none() && !inherited.is_empty();
            for child in children.into_iter().rev() {
                let words =
                    if Some(child) == heir { std::mem::take(&mut inherited) } else { vec![] };
                waiting.push((child, depth, words));
            }
        }
    }

    /// Adds what runs nothing, but that a rule for a command must not allow along with it.
    fn add_effect(&mut self, text: &str) {
        self.steps.push(Step { words: Word::split(text), readings: Vec::new() });
    }

    fn add_command(&mut self, words: Vec<Word>) {
        let Some(name) = words.first() else { return };
        self.is_unclear |= KEYWORDS.contains(&name.typed.as_str());
        let mut readings = vec![words.clone()];
        if let Some(wrapper) = name.program().filter(|name| WRAPPERS.contains(name)) {
            // Which argument is the command depends on options that we do not know, so each is tried.
            let mut starts = (1..words.len()).filter(|at| match wrapper {
                "find" => ["-exec", "-ok"].iter().any(|o| words[at - 1].text().starts_with(o)),
                _ => !words[*at].text().starts_with('-'),
            });
            for at in starts.by_ref().take(MAX_WRAPPED) {
                let more = (wrapper == "xargs").then(Word::unknown);
                readings.push(words[at..].iter().cloned().chain(more).collect());
            }
            readings.extend(starts.next().map(|_| vec![Word::unknown()]));
        }
        for inner in readings.iter().filter_map(|words| inner_script(words)).collect::<Vec<_>>() {
            match inner {
                Some(source) => self.read(&source),
                None => readings.push(vec![Word::unknown()]),
            }
        }
        self.steps.push(Step { words, readings });
    }
}

/// The script that a command hands to a shell, if it does: its text, if that is known.
fn inner_script(words: &[Word]) -> Option<Option<String>> {
    let (name, arguments) = words.split_first()?;
    let operand = arguments.iter().find(|word| !word.text().starts_with(['-', '+']));
    let has = |word: &Word, letter| {
        word.text().strip_prefix('-').is_some_and(|o| !o.starts_with('-') && o.contains(letter))
    };
    match name.program()? {
        "eval" => {
            let values: Option<Vec<_>> = arguments.iter().map(|w| w.value.as_deref()).collect();
            Some(values.map(|values| values.join(" ")))
        }
        "trap" => Some(operand?.value.clone()),
        "alias" | "hash" => Some(None),
        shell if SHELLS.contains(&shell) => {
            if let Some(at) = arguments.iter().position(|word| has(word, 'c')) {
                let script =
                    arguments.get(at + 1).filter(|word| !word.text().starts_with(['-', '+']));
                return Some(
                    script.filter(|_| !has(&arguments[at], 'o')).and_then(|w| w.value.clone()),
                );
            }
            // A script in a file is a program like any other. One from a pipe is a command line.
            let is_piped =
                operand.and_then(|w| w.value.as_deref()).is_none_or(|f| f.starts_with("/dev/"));
            (is_piped || arguments.iter().any(|word| has(word, 's'))).then_some(None)
        }
        _ => None,
    }
}
