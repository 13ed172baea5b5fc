#include "support/scratch.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/error.hpp"
#include "base/file.hpp"

namespace sluice {

namespace fs = std::filesystem;

Scratch::Scratch() : folder_{fs::temp_directory_path() / "sluice-test-XXXXXX"} {
    if (!::mkdtemp(folder_.data())) fail("cannot make {}", folder_);
}

Scratch::~Scratch() {
    fs::remove_all(folder_);
}

std::string Scratch::write(const std::string& name, std::string_view content) const {
    fs::create_directories(fs::path{path(name)}.parent_path());
    std::ofstream{path(name), std::ios::binary} << content;
    return path(name);
}

std::string Scratch::read(const std::string& name) const {
    return read_file(path(name), 1 << 30);
}

std::string error_of(const std::function<void()>& work) {
    try {
        work();
    } catch (const Error& error) {
        return error.what();
    }
    return "no error";
}

}  // namespace sluice
