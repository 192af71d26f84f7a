% for (x = 0; x < 100; x++) if (x >= 50) y++; assert(y == 100);
%
% expect optimal
% safe: Y = 50
% unsafe: Y =\= 50

init(Y).
loop(0, Y) :- init(Y).
loop(X + 1, Y) :- loop(X, Y), X < 50.
loop(X + 1, Y + 1) :- loop(X, Y), X >= 50, X < 100.
false :- loop(X, Y), X >= 100, Y =\= 100.
safe :- loop(X, 100), X >= 100.
