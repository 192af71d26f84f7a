% for (i = 0; i < n; i++) for (j = 0; j <= i; j++) assert(j < width);
%
% expect optimal
% safe: N =< 0 ; Width >= N
% unsafe: N > 0, Width < N

init(N, Width).
outer(0, N, W) :- init(N, W).
inner(I, 0, N, W) :- outer(I, N, W), I < N.
inner(I, J + 1, N, W) :- inner(I, J, N, W), J =< I, J < W.
outer(I + 1, N, W) :- inner(I, J, N, W), J > I.
false :- inner(I, J, _, W), J =< I, J >= W.
safe :- outer(I, N, _), I >= N.
