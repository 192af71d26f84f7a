% if (*) x++; else x--; assert(x >= 0);
%
% From -1 and from 0 one run fails and another exits, so no answer is optimal.
%
% expect exact
% safe: X >= 1
% unsafe: X < -1
% can_fail: X =< 0

init(X).
done(X + 1) :- init(X).
done(X - 1) :- init(X).
false :- done(X), X < 0.
safe :- done(X), X >= 0.
