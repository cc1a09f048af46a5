// Works out a datatype's runs from the constructors that made it.
#pragma once

#include "dropin/mpi/datatype.hpp"
#include "dropin/mpi/recipe.hpp"

namespace ofishim::mpi {

// `recipe` is the handle's, and has not been read.
Datatype decode(MPI_Datatype handle, Recipe &recipe);

} // namespace ofishim::mpi
