// armci_msg_snd and armci_msg_rcv.
#pragma once

#include <list>
#include <mpi.h>
#include <vector>

namespace ofishim::armci {

class Mailbox {
public:
    // Takes over a communicator of its own, since TCGMSG receives from anyone on the world group's.
    explicit Mailbox(MPI_Comm own);
    Mailbox(const Mailbox &) = delete;
    Mailbox &operator=(const Mailbox &) = delete;
    ~Mailbox();

    void send(int tag, const void *buffer, int bytes, int to);
    // Returns the sender. `from` may be MPI_ANY_SOURCE, and `received` null.
    int receive(int tag, void *buffer, int capacity, int *received, int from);

private:
    struct Message {
        int tag;
        std::vector<char> bytes;
    };

    [[nodiscard]] int await_sender(int tag) const;

    MPI_Comm comm_ = MPI_COMM_NULL;
    int rank_ = 0;
    std::list<Message> to_self_; // MPI may hold a send until its receive, which comes only later.
};

} // namespace ofishim::armci
