% assume(x >= 0); for (q = 0; x >= 10; x -= 10) q++; assert(q < 5);
%
% expect optimal
% safe: X >= 0, X < 50
% unsafe: X >= 50

init(X) :- X >= 0.
loop(X, 0) :- init(X).
loop(X - 10, Q + 1) :- loop(X, Q), X >= 10.
false :- loop(X, Q), X < 10, Q >= 5.
safe :- loop(X, Q), X < 10, Q < 5.
