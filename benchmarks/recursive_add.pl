% int add(int m, int n) { return n <= 0 ? m : add(m, n - 1) + 1; }
% assert(add(m, n) == m + n);
%
% expect optimal
% safe: N >= 0
% unsafe: N < 0

init(M, N).
add(M, N, M) :- N =< 0.
add(M, N, R + 1) :- N > 0, add(M, N - 1, R).
false :- init(M, N), add(M, N, R), R =\= M + N.
safe :- init(M, N), add(M, N, M + N).
