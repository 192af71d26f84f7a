% assume(0 <= x && x <= 5 || 20 <= x && x <= 25); while (x < 10) x++; assert(x <= 22);
%
% expect optimal
% safe: X >= 0, X =< 5 ; X >= 20, X =< 22
% unsafe: X >= 23, X =< 25

init(X) :- X >= 0, X =< 5.
init(X) :- X >= 20, X =< 25.
loop(X) :- init(X).
loop(X + 1) :- loop(X), X < 10.
false :- loop(X), X > 22.
safe :- loop(X), X >= 10, X =< 22.
