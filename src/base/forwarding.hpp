// mpirun forwards a rank's standard output with a delay that the rank cannot see. Open MPI 5 drops what it has not yet
// forwarded when the rank fails, and moves half a line of it to standard error when the rank writes there.
#pragma once

namespace sluice {

void note_standard_output();

// Call it before a message or a failure. Under a launcher it waits until the last output is half a second old.
void let_output_be_forwarded();

}  // namespace sluice
