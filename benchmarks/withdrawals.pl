% while (n > 0) { if (*) balance--; n--; } assert(balance >= 0);
%
% expect exact
% safe: Balance >= 0, Balance >= N
% unsafe: Balance < 0
% can_fail: Balance < 0 ; Balance < N

init(N, Balance).
loop(N, B) :- init(N, B).
loop(N - 1, B) :- loop(N, B), N > 0.
loop(N - 1, B - 1) :- loop(N, B), N > 0.
false :- loop(N, B), N =< 0, B < 0.
safe :- loop(N, B), N =< 0, B >= 0.
