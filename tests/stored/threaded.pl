% A derivation may use two inputs, so the argument is about the threaded clauses.
init(X) :- X >= 0.
false :- init(X), init(Y), X + Y > 10.
