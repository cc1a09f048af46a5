/* The floor under ofishim's messages: the provider's own, with nothing in between and no sleeping.
 * Both calls are collective, and each ends the use of what the other returned.
 */
#pragma once

#include "exchange.h"

/* On the endpoint of bare_fabric.h, which must be open. */
const Carrier *bare_tagged_messages(void);
/* On a connected endpoint of its own. */
const Carrier *bare_channel(int rank);
