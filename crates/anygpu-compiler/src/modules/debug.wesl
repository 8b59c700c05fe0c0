// Stating what a kernel relies on.

// If the condition is false, the next wait fails with the file, the line and the invocation of the
// call. The invocation goes on.
//
// The front end replaces each call. It knows this function by the name of its parameter.
fn assert(anygpu_asserted_condition: bool) {}
