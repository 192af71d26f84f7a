% assume(x >= 0); while (x >= 2) x -= 2; assert(x == 0);
%
% expect optimal
% safe: X >= 0, X mod 2 = 0
% unsafe: X >= 0, X mod 2 = 1

init(X) :- X >= 0.
loop(X) :- init(X).
loop(X - 2) :- loop(X), X >= 2.
false :- loop(X), X < 2, X =\= 0.
safe :- loop(0).
