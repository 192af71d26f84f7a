% while (a >= 1) { a--; b--; } assert(b >= 0);
%
% expect optimal
% safe: B >= 0, B >= A
% unsafe: B < 0 ; B < A

init(A, B).
loop(A, B) :- init(A, B).
loop(A - 1, B - 1) :- loop(A, B), A >= 1.
false :- loop(A, B), A < 1, B < 0.
safe :- loop(A, B), A < 1, B >= 0.
