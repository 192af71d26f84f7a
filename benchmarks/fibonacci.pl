% int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
% assume(n >= 0); assert(fib(n) == 6765);
%
% expect optimal
% safe: N = 20
% unsafe: N >= 0, N =\= 20
% can_fail: N >= 0, N =\= 20

init(N) :- N >= 0.
fib(N, N) :- N >= 0, N < 2.
fib(N, A + B) :- N >= 2, fib(N - 1, A), fib(N - 2, B).
false :- init(N), fib(N, R), R =\= 6765.
safe :- init(N), fib(N, 6765).
