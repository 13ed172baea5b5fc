// HDF5's C API behind one small handle. Every failure is an Error that names the file, and HDF5 itself prints nothing.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

// HDF5 may be built without thread safety, so this must be held for as long as any handle lives.
[[nodiscard]] std::unique_lock<std::mutex> lock_hdf5();

class Hdf5Handle {
public:
    // Takes over an identifier that HDF5 returned, and fails if that stands for an error. `file` must outlive it.
    Hdf5Handle(std::int64_t id, std::string_view file);
    // To read, without HDF5's lock: Slurm may have a profile open, and many cluster file systems have no locks.
    static Hdf5Handle open(const std::string& path, std::string_view file);
    // A new file, whose bytes `image` gives.
    static Hdf5Handle in_memory(std::string_view file);

    Hdf5Handle(Hdf5Handle&& other) noexcept : id_{other.id_}, file_{other.file_} { other.id_ = -1; }
    Hdf5Handle& operator=(Hdf5Handle&&) = delete;
    ~Hdf5Handle();

    std::int64_t id() const { return id_; }
    // Another identifier that belongs to the same file.
    Hdf5Handle hold(std::int64_t id) const { return {id, file_}; }
    void check(std::int64_t status) const;

    bool has(const std::string& name) const;
    // A group or a dataset. Links to other places or files are not followed.
    Hdf5Handle child(const std::string& name) const;
    std::vector<std::string> names() const;
    std::string image() const;
    // Of a dataset.
    std::uint64_t rows() const;

private:
    std::int64_t id_;
    std::string_view file_;
};

}  // namespace sluice
