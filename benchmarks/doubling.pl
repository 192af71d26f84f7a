% for (i = 0, s = 0; i < n; i++) s += 2; assert(s <= limit);
%
% expect optimal
% safe: Limit >= 0, Limit >= 2*N
% unsafe: Limit < 0 ; Limit < 2*N

init(N, Limit).
loop(0, 0, N, L) :- init(N, L).
loop(I + 1, S + 2, N, L) :- loop(I, S, N, L), I < N.
false :- loop(I, S, N, L), I >= N, S > L.
safe :- loop(I, S, N, L), I >= N, S =< L.
