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
    // The user's file follows their umask. One of sluice's is closed to others, and keeps its group when it is
    // replaced.
    enum class Path : std::uint8_t { given, own };

    explicit Output(const std::string& path, Path kind = Path::given);
    Output(const Output&) = delete;
    Output& operator=(const Output&) = delete;
    ~Output();

    // Fails now where writing would fail later. It does not open a pipe, whose reader would see an end.
    static void check_writable(const std::string& path);

    // To a path that the user gave, this writes nothing but valid UTF-8. So `text` must not end within a character.
    void write(std::string_view text);
    void write_bytes(std::string_view text);
    // Takes the group and mode of `model`, if that is there, but nothing for others. An Error if that would lock the
    // group out.
    void share_like(const std::string& model) const;
    // Without this call, an existing file stays as it was.
    void commit();

private:
    Path kind_;
    std::string target_;
    std::string draft_;  // empty when writing in place
    File file_;
    std::string buffer_;
};

// For a command that only reads: it is no fault if the reader of a pipe has had enough.
void write_results(const std::string& path, const std::function<void(Output&)>& write);
void print(std::string_view text);

// The bytes stay as they are, since they may be paths for another program.
void replace_file(const std::string& path, std::string_view content, Output::Path kind = Output::Path::given);

}  // namespace sluice
