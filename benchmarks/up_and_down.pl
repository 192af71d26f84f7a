% for (i = 0; i < n; i++) x++;
% for (j = 0; j < m; j++) x--;
% assert(x >= 0);  // given n >= 0 and m >= 0
%
% expect optimal
% safe: N >= 0, M >= 0, X + N >= M
% unsafe: N >= 0, M >= 0, X + N < M

init(X, N, M) :- N >= 0, M >= 0.
up(0, X, N, M) :- init(X, N, M).
up(I + 1, X + 1, N, M) :- up(I, X, N, M), I < N.
down(0, X, M) :- up(I, X, N, M), I >= N.
down(J + 1, X - 1, M) :- down(J, X, M), J < M.
false :- down(J, X, M), J >= M, X < 0.
safe :- down(J, X, M), J >= M, X >= 0.
