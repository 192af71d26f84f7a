% while (a >= 0) { if (a <= 9) a++; else if (a == 10) a = 5; else return; } assert(0);
%
% expect optimal
% safe: A >= 11
% unsafe: A < 0
% diverging: A >= 0, A =< 10

init(A).
loop(A) :- init(A).
loop(A + 1) :- loop(A), A >= 0, A =< 9.
loop(5) :- loop(A), A = 10.
safe :- loop(A), A > 10.
false :- loop(A), A < 0.
