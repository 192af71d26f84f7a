% The argument for can_fail has results and ranks.
init(N).
sum(N, 0) :- N =< 0.
sum(N, A + B + 1) :- N > 0, sum(N - 1, A), sum(N - 2, B).
false :- init(N), sum(N, R), R >= 0, N > 3.
safe :- init(N), N =< 3.
