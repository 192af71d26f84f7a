//! Abstract domains and a fixpoint solver.
