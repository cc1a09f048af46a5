// armci_notify: each rank has a counter for every other, which that one raises.
#pragma once

#include <ofishim/window.h>

#include <atomic>
#include <vector>

namespace ofishim::armci {

class Notifier {
public:
    // Collective over the context's group. The counters go when the context closes.
    Notifier(int rank, int size);

    // Each returns the signal's number, from 1.
    int notify(int proc);
    int wait(int proc);

private:
    int rank_;
    ofishim_window *counters_ = nullptr;
    std::vector<std::atomic<uint64_t>> taken_; // By sender.
};

} // namespace ofishim::armci
