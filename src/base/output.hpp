// Where results go. A named file appears whole or not at all.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/file.hpp"

namespace sluice {

class Output {
public:
    // A path that the user gave may be a link, a pipe or, if empty or "-", standard output. One of sluice's may not.
    enum class Path : std::uint8_t { given, own };

    explicit Output(const std::string& path, Path kind = Path::given);
    Output(const Output&) = delete;
    Output& operator=(const Output&) = delete;
    ~Output();

    // Fails now where writing would fail later. It does not open a pipe, whose reader would see an end.
    static void check_writable(const std::string& path);

    void write(std::string_view text);
    // Without this call, an existing file stays as it was.
    void commit();

private:
    std::string target_;
    std::string draft_;  // empty when writing in place
    File file_;
    std::string buffer_;
};

void replace_file(const std::string& path, std::string_view content, Output::Path kind = Output::Path::given);

}  // namespace sluice
