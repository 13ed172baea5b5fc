// A folder for one test's files, and a way to look at an Error.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace sluice {

class Scratch {
public:
    Scratch();
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch();

    std::string path(const std::string& name) const { return folder_ + "/" + name; }
    // Gives the path.
    std::string write(const std::string& name, std::string_view content) const;
    std::string read(const std::string& name) const;

private:
    std::string folder_;
};

// "no error" if there is none.
std::string error_of(const std::function<void()>& work);

inline void no_tick(std::uint64_t /*bytes*/) {}

}  // namespace sluice
