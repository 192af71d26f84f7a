% bool even(int n) { return n == 0 || odd(n - 1); }
% bool odd(int n) { return n != 0 && even(n - 1); }
% assume(n >= 0); assert(even(n));
%
% expect optimal
% safe: N >= 0, N mod 2 = 0
% unsafe: N >= 0, N mod 2 = 1

init(N) :- N >= 0.
even(0, 1).
even(N, R) :- N =\= 0, odd(N - 1, R).
odd(0, 0).
odd(N, R) :- N =\= 0, even(N - 1, R).
false :- init(N), even(N, 0).
safe :- init(N), even(N, 1).
