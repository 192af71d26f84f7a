% int moves(int n) { return n <= 0 ? 0 : moves(n - 1) + 1 + moves(n - 1); }
% assert(moves(n) <= 7);
%
% expect optimal
% safe: N =< 3
% unsafe: N > 3

init(N).
moves(N, 0) :- N =< 0.
moves(N, A + 1 + B) :- N > 0, moves(N - 1, A), moves(N - 1, B).
false :- init(N), moves(N, R), R > 7.
safe :- init(N), moves(N, R), R =< 7.
