% assume(a >= 0); while (a > 0) { a--; b++; } assert(b == total);
%
% expect optimal
% safe: A >= 0, Total = A + B
% unsafe: A >= 0, Total =\= A + B

init(A, B, Total) :- A >= 0.
loop(A, B, T) :- init(A, B, T).
loop(A - 1, B + 1, T) :- loop(A, B, T), A > 0.
false :- loop(A, B, T), A =< 0, B =\= T.
safe :- loop(A, B, T), A =< 0, B = T.
