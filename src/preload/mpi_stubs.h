// The end of the chain of tools that wrap MPI.
#pragma once

// Stands in for the MPI's own definition of a function such as "Put", and calls no tool. Null if
// that function is not served.
void *last_stub(const char *function);
