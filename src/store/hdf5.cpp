#include "store/hdf5.hpp"

#include <hdf5.h>

#include <atomic>

#include "base/error.hpp"

namespace sluice {
namespace {

std::string innermost_error() {
    std::string text;
    const auto keep = [](unsigned /*depth*/, const H5E_error2_t* error, void* kept) {
        *static_cast<std::string*>(kept) = error->desc;
        return 0;
    };
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, keep, &text);
    return text;
}

}  // namespace

std::unique_lock<std::mutex> lock_hdf5() {
    static std::mutex mutex;
    return std::unique_lock{mutex};
}

Hdf5Handle::Hdf5Handle(std::int64_t id, std::string_view file) : id_{id}, file_{file} {
    check(id);
}

Hdf5Handle Hdf5Handle::open(const std::string& path, std::string_view file) {
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    const Hdf5Handle access{H5Pcreate(H5P_FILE_ACCESS), file};
    access.check(H5Pset_file_locking(access.id(), false, true));
    return {H5Fopen(path.c_str(), H5F_ACC_RDONLY, access.id()), file};
}

Hdf5Handle Hdf5Handle::in_memory(std::string_view file) {
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    const Hdf5Handle access{H5Pcreate(H5P_FILE_ACCESS), file};
    access.check(H5Pset_fapl_core(access.id(), std::size_t{4} << 20, false));
    // The format that every release since 1.8 reads, whichever one wrote it.
    access.check(H5Pset_libver_bounds(access.id(), H5F_LIBVER_EARLIEST, H5F_LIBVER_V18));
    // A column has few chunks, and the default index would add 2 kB to each.
    const Hdf5Handle layout{H5Pcreate(H5P_FILE_CREATE), file};
    layout.check(H5Pset_istore_k(layout.id(), 8));
    // HDF5 looks whether the name exists, and tells the files of one process apart by it.
    static std::atomic<std::uint64_t> count;
    return {H5Fcreate(fmt::format("/dev/null/{}", ++count).c_str(), H5F_ACC_TRUNC, layout.id(), access.id()), file};
}

std::string Hdf5Handle::image() const {
    check(H5Fflush(id_, H5F_SCOPE_LOCAL));
    const ssize_t size = H5Fget_file_image(id_, nullptr, 0);
    check(size);
    std::string bytes(static_cast<std::size_t>(size), '\0');
    check(H5Fget_file_image(id_, bytes.data(), bytes.size()));
    return bytes;
}

Hdf5Handle::~Hdf5Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
}

void Hdf5Handle::check(std::int64_t status) const {
    if (status < 0) fail("{} is damaged or incomplete; HDF5 says: {}", file_, innermost_error());
}

bool Hdf5Handle::has(const std::string& name) const {
    const htri_t exists = H5Lexists(id_, name.c_str(), H5P_DEFAULT);
    check(exists);
    return exists > 0;
}

Hdf5Handle Hdf5Handle::child(const std::string& name) const {
    H5L_info_t link{};
    check(H5Lget_info(id_, name.c_str(), &link, H5P_DEFAULT));
    if (link.type != H5L_TYPE_HARD) fail("{} holds a link to another place, which sluice does not follow", file_);
    return hold(H5Oopen(id_, name.c_str(), H5P_DEFAULT));
}

std::vector<std::string> Hdf5Handle::names() const {
    std::vector<std::string> found;
    const auto add = [](hid_t /*group*/, const char* name, const H5L_info_t* /*link*/, void* list) {
        static_cast<std::vector<std::string>*>(list)->emplace_back(name);
        return 0;
    };
    check(H5Literate(id_, H5_INDEX_NAME, H5_ITER_INC, nullptr, add, &found));
    return found;
}

std::uint64_t Hdf5Handle::rows() const {
    const Hdf5Handle space = hold(H5Dget_space(id_));
    if (H5Sget_simple_extent_ndims(space.id()) != 1) fail("{} holds a table that is not a list of rows", file_);
    return static_cast<std::uint64_t>(H5Sget_simple_extent_npoints(space.id()));
}

}  // namespace sluice
