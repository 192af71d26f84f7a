% for (i = 0; i < length; i++) assert(offset + i >= 0 && offset + i < size);
%
% expect optimal
% safe: Length =< 0 ; Offset >= 0, Offset + Length =< Size
% unsafe: Length > 0, (Offset < 0 ; Offset + Length > Size)

init(Offset, Length, Size).
loop(0, O, L, S) :- init(O, L, S).
loop(I + 1, O, L, S) :- loop(I, O, L, S), I < L, O + I >= 0, O + I < S.
false :- loop(I, O, L, S), I < L, (O + I < 0 ; O + I >= S).
safe :- loop(I, _, L, _), I >= L.
