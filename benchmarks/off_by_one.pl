% assume(n >= 0); for (i = 0; i <= n; i++) assert(i < size);
%
% expect optimal
% safe: N >= 0, Size > N
% unsafe: N >= 0, Size =< N

init(N, Size) :- N >= 0.
loop(0, N, S) :- init(N, S).
loop(I + 1, N, S) :- loop(I, N, S), I =< N, I < S.
false :- loop(I, N, S), I =< N, I >= S.
safe :- loop(I, N, _), I > N.
