% The argument for can_fail leaps over a loop.
init(A, B).
loop(A, B) :- init(A, B).
loop(A - 1, B - 1) :- loop(A, B), A >= 1.
false :- loop(A, B), A < 1, B < 0.
safe :- loop(A, B), A < 1, B >= 0.
