//! Questions about a node of tree-sitter's concrete syntax tree.

pub(super) type Cst<'t> = tree_sitter::Node<'t>;

pub(super) fn children(node: Cst<'_>) -> Vec<Cst<'_>> {
    node.children(&mut node.walk()).collect()
}

pub(super) fn is_redirect(node: Cst<'_>) -> bool {
    node.kind().ends_with("_redirect")
}

pub(super) fn is_word(node: Cst<'_>) -> bool {
    matches!(
        node.kind(),
        "word"
            | "number"
            | "command_name"
            | "concatenation"
            | "string"
            | "raw_string"
            | "ansi_c_string"
            | "translated_string"
            | "simple_expansion"
            | "expansion"
            | "command_substitution"
            | "process_substitution"
            | "arithmetic_expansion"
            | "brace_expression"
            | "variable_name"
            | "test_operator"
            | "regex"
            | "extglob_pattern"
    )
}
