//! Cuts output that arrives in arbitrary pieces into lines.

pub(super) struct LineBuffer {
    unfinished: Vec<u8>,
    /// Past this, what has come counts as a line.
    max_bytes: usize,
}

impl LineBuffer {
    pub(super) fn new(max_bytes: usize) -> Self {
        Self { unfinished: Vec::new(), max_bytes }
    }

    /// Returns the lines that `output` completes.
    pub(super) fn push(&mut self, output: &[u8]) -> Vec<Vec<u8>> {
        let mut lines = Vec::new();
        for piece in output.split_inclusive(|&byte| byte == b'\n') {
            self.unfinished.extend(piece);
            if piece.ends_with(b"\n") || self.unfinished.len() > self.max_bytes {
                lines.push(std::mem::take(&mut self.unfinished));
            }
        }
        lines
    }
}
