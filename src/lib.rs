//! pihorn.
