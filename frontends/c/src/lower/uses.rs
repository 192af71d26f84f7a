//! How the C library's functions without a body use each of their arguments.

use std::ops::RangeInclusive;

use crate::types::Type;

/// What a function does with one argument. Positions count the arguments from 0.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    /// It accesses nothing through it.
    Plain,
    /// It reads a string.
    Text,
    /// It reads or writes one object of the declared type.
    Single,
    /// It writes two file descriptors.
    Pair,
    /// It is a stream or the like, which must not be null.
    Handle,
    /// It reads as many bytes as the product of the arguments at these positions.
    Read(&'static [usize]),
    /// It writes at most that many.
    Filled(&'static [usize]),
    /// It writes at most as many bytes as the number to which the argument at this position points.
    Measured(usize),
    /// It writes, or allocates, an amount that no argument gives.
    Unbounded,
    /// It is a format of `printf`, for the arguments after it.
    Printed,
    /// It is a format of `scanf`, for the arguments after it.
    Scanned,
    /// It writes a line of the input, however long.
    Line,
    /// It keeps the pointer, for later calls to write through.
    Kept,
    /// The same as this, unless it is null.
    OrNull(&'static Use),
}

use Use::*;

const SOME_TEXT: Use = OrNull(&Text);
const SOME_SINGLE: Use = OrNull(&Single);

/// The functions whose names no program is likely to give another meaning.
pub fn by_name(name: &str) -> Option<&'static [Use]> {
    Some(match name {
        "printf" => &[Printed],
        "fprintf" => &[Handle, Printed],
        "dprintf" => &[Plain, Printed],

        "scanf" => &[Scanned],
        "fscanf" => &[Handle, Scanned],

        "gets" => &[Line],
        "fgets" | "fgets_unlocked" => &[Filled(&[1]), Plain, Handle],
        "fread" | "fread_unlocked" => &[Filled(&[1, 2]), Plain, Plain, Handle],
        "fwrite" | "fwrite_unlocked" => &[Read(&[1, 2]), Plain, Plain, Handle],
        "puts" => &[Text],
        "open" | "open64" => &[Text, Plain],
        "perror" => &[SOME_TEXT],
        "fputs" => &[Text, Handle],
        "fopen" | "fopen64" => &[Text, Text],
        "fgetc" | "getc" | "fclose" | "ftell" | "rewind" | "feof" | "ferror" | "clearerr"
        | "fileno" => &[Handle],
        "ungetc" | "fputc" | "putc" => &[Plain, Handle],
        "fseek" => &[Handle, Plain, Plain],
        "setbuf" => &[Handle, OrNull(&Kept)],
        "setvbuf" => &[Handle, OrNull(&Kept), Plain, Plain],
        "fflush" => &[OrNull(&Handle)],
        "read" => &[Plain, Filled(&[2]), Plain],
        "write" => &[Plain, Read(&[2]), Plain],
        "recv" | "pread" | "pread64" => &[Plain, Filled(&[2]), Plain, Plain],
        "send" | "pwrite" | "pwrite64" => &[Plain, Read(&[2]), Plain, Plain],
        "recvfrom" => &[Plain, Filled(&[2]), Plain, Plain, OrNull(&Measured(5)), SOME_SINGLE],
        "sendto" => &[Plain, Read(&[2]), Plain, Plain, OrNull(&Read(&[5])), Plain],
        _ => return None,
    })
}

/// Those that are the library's only if a system header declares them.
pub fn by_header(name: &str) -> Option<&'static [Use]> {
    Some(match name {
        "creat" | "access" | "mkdir" | "chmod" => &[Text, Plain],
        "unlink" | "remove" | "rmdir" | "chdir" | "opendir" => &[Text],
        "rename" | "popen" => &[Text, Text],

        "putenv" | "setstate" => &[Kept],
        "initstate" => &[Plain, Kept, Plain],
        "setbuffer" => &[Handle, OrNull(&Kept), Plain],
        "pipe" => &[Pair],
        "socketpair" => &[Plain, Plain, Plain, Pair],
        "system" => &[SOME_TEXT],
        "fdopen" => &[Plain, Text],
        "readdir" | "closedir" | "pclose" => &[Handle],
        "stat" | "lstat" => &[Text, Single],
        "fstat" | "clock_gettime" | "getrusage" | "getrlimit" => &[Plain, Single],
        "rand_r" | "mktime" | "uname" => &[Single],
        "time" | "wait" => &[SOME_SINGLE],
        "waitpid" => &[Plain, SOME_SINGLE, Plain],
        "nanosleep" | "gettimeofday" => &[Single, SOME_SINGLE],
        "localtime_r" | "gmtime_r" => &[Single, Single],
        "fseeko" => &[Handle, Plain, Plain],
        "ftello" | "getc_unlocked" => &[Handle],
        "strftime" => &[Filled(&[1]), Plain, Text, Single],
        "gethostname" | "getentropy" => &[Filled(&[1]), Plain],
        "getrandom" => &[Filled(&[1]), Plain, Plain],
        "readlink" => &[Text, Filled(&[2]), Plain],
        "bind" | "connect" => &[Plain, Read(&[2]), Plain],
        "accept" | "getsockname" | "getpeername" => &[Plain, OrNull(&Measured(2)), SOME_SINGLE],
        "setsockopt" => &[Plain, Plain, Plain, Read(&[4]), Plain],
        "getsockopt" => &[Plain, Plain, Plain, Measured(4), Single],
        "getaddrinfo" => &[SOME_TEXT, SOME_TEXT, SOME_SINGLE, Unbounded],
        "freeaddrinfo" => &[Unbounded],
        "warn" | "warnx" => &[OrNull(&Printed)],
        "syslog" => &[Plain, Printed],
        "err" | "errx" => &[Plain, OrNull(&Printed)],
        _ => return None,
    })
}

/// Whether a declaration of `name` with the type `of` can be that of a function that is described.
pub fn is_declared_by(name: &str, of: &Type) -> bool {
    let Type::Function(signature) = of else { return false };
    let fits = |uses: &[Use]| {
        let takes_pointer =
            signature.parameters.iter().map(|parameter| parameter.pointee().is_some());
        signature.has_prototype && takes_pointer.eq(uses.iter().map(|usage| *usage != Plain))
    };
    by_name(name).or(by_header(name)).is_some_and(fits)
}

/// Whether a function of this name that has no body is the library's, wherever it is declared.
pub fn is_reserved(name: &str) -> bool {
    ["rand", "random", "getchar"].contains(&name)
}

/// The results of a function that depend on the world outside, and of which each is possible.
pub fn possible_results(name: &str) -> Option<RangeInclusive<i64>> {
    let most = i32::MAX.into();
    Some(match name {
        "rand" | "rand_r" | "random" | "lrand48" | "getuid" | "geteuid" | "getgid" | "getegid"
        | "sleep" => 0..=most,
        "getchar" | "getc" | "fgetc" | "getc_unlocked" | "getchar_unlocked" => -1..=255,
        "feof" | "ferror" | "isatty" => 0..=1,
        "getppid" => 1..=1 << 22,
        "open" | "open64" | "creat" | "dup" | "socket" | "accept" | "fileno" | "system"
        | "pclose" | "wait" | "waitpid" | "dprintf" => -1..=most,
        "mktime" | "ftell" | "ftello" | "lseek" | "lseek64" => -1..=i64::MAX,
        "close" | "fclose" | "closedir" | "fseek" | "fseeko" | "access" | "mkdir" | "chmod"
        | "unlink" | "remove" | "rmdir" | "chdir" | "rename" | "pipe" | "socketpair" | "stat"
        | "lstat" | "fstat" | "getrusage" | "getrlimit" | "uname" | "nanosleep" | "usleep"
        | "gethostname" | "getentropy" | "bind" | "connect" | "listen" | "shutdown" | "fsync"
        | "getsockname" | "getpeername" | "setsockopt" | "getsockopt" | "setvbuf" => -1..=0,

        _ => return None,
    })
}

/// Whether `name` gives null in ordinary use, and otherwise memory of the library's.
pub fn may_give_null(name: &str) -> bool {
    name == "readdir"
}

impl Use {
    /// What happens to a pointer that is not null.
    pub fn proper(self) -> Use {
        if let OrNull(inner) = self { *inner } else { self }
    }
}
