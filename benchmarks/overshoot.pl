% while (x != 0) x -= 3;
%
% expect optimal
% safe: X >= 0, X mod 3 = 0
% diverging: X < 0 ; X mod 3 =\= 0

init(X).
loop(X) :- init(X).
loop(X - 3) :- loop(X), X =\= 0.
safe :- loop(0).
false :- fail.
