//! Recursion as deep as the input asks.

/// Runs `work` where there is room on the stack.
pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 8 << 20, work)
}
