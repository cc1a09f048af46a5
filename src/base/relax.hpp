// Hints to the processor.
#pragma once

namespace ofishim {

// Asks for a cache line that is about to be written.
inline void prefetch_for_write(const void *address) noexcept
{
#if defined(__x86_64__)
    asm("prefetchw (%0)" : : "r"(address)); // The builtin needs a flag to give this.
#else
    __builtin_prefetch(address, 1);
#endif
}

// One turn of a spin loop.
inline void relax() noexcept
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
}

} // namespace ofishim
