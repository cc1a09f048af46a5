// A library's symbols, whether it is loaded or only read.
#pragma once

struct symbol_source {
    void *(*find)(void *library, const char *name); // Gives the address, or NULL.
    void *library;
};
