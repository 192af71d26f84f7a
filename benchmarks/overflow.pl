% assume(n >= 0); while (n > 0) { n--; x++; assert(x < 1 << 64); }  // unbounded integers
%
% expect optimal
% safe: N = 0 ; N > 0, X + N < 18446744073709551616
% unsafe: N > 0, X + N >= 18446744073709551616

init(X, N) :- N >= 0.
loop(X, N) :- init(X, N).
loop(X + 1, N - 1) :- loop(X, N), N > 0, X + 1 < 18446744073709551616.
false :- loop(X, N), N > 0, X + 1 >= 18446744073709551616.
safe :- loop(_, N), N =< 0.
