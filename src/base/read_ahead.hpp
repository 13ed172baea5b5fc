// A stream that is read on a thread of its own, a few blocks ahead of its user.
#pragma once

#include <memory>

#include "base/byte_stream.hpp"

namespace sluice {

// A failure of `source` is thrown once the bytes before it have been read. If the system refuses a thread, this gives
// `source` itself.
std::unique_ptr<ByteStream> read_ahead(std::unique_ptr<ByteStream> source);

}  // namespace sluice
