% if (x < 0) x = -x; assert(x <= 10);
%
% expect optimal
% safe: X >= -10, X =< 10
% unsafe: X < -10 ; X > 10

init(X).
done(-X) :- init(X), X < 0.
done(X) :- init(X), X >= 0.
false :- done(X), X > 10.
safe :- done(X), X =< 10.
