% int f(int n) { return n > 100 ? n - 10 : f(f(n + 11)); }
% assert(f(n) == 91);
%
% expect optimal
% safe: N =< 101
% unsafe: N > 101

init(N).
f(N, N - 10) :- N > 100.
f(N, R) :- N =< 100, f(N + 11, T), f(T, R).
false :- init(N), f(N, R), R =\= 91.
safe :- init(N), f(N, 91).
