//! Finite tree automata.
