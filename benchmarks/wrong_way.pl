% while (x > 0) x += step; assert(x == 0 || step != -1);
%
% expect optimal
% safe: X = 0 ; X > 0, Step < 0 ; X < 0, Step =\= -1
% unsafe: X < 0, Step = -1
% diverging: X > 0, Step >= 0

init(X, Step).
loop(X, S) :- init(X, S).
loop(X + S, S) :- loop(X, S), X > 0.
false :- loop(X, -1), X < 0.
safe :- loop(X, S), X =< 0, (X = 0 ; S =\= -1).
