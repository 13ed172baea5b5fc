#include "store/format1.hpp"

#include <hdf5.h>

#include "store/directory.hpp"
#include "store/hdf5.hpp"
#include "store/schema.hpp"

namespace sluice {
namespace {

// Far above what a writer has ever staged.
constexpr std::size_t max_converted_bytes = std::size_t{1} << 30;

DatasetEntry append_dataset(const Hdf5Handle& dataset, std::string_view file, std::string& values) {
    const Hdf5Handle type = dataset.hold(H5Dget_type(dataset.id()));
    const std::size_t count = dataset.rows();
    const std::size_t width = H5Tget_size(type.id());
    const std::size_t offset = values.size();
    if (H5Tget_class(type.id()) != H5T_INTEGER || width == 0 || count > (max_converted_bytes - offset) / width)
        fail_damaged(file, "has an impossible column");
    DatasetEntry entry;
    entry.shape = {DatasetEntry::Encoding::plain, count, width};
    if (count == 0) return entry;
    values.resize(offset + count * width);
    dataset.check(H5Dread(dataset.id(), type.id(), H5S_ALL, H5S_ALL, H5P_DEFAULT, &values[offset]));
    entry.blocks = {{count, offset, count * width}};
    entry.first_texts = {{}};
    return entry;
}

}  // namespace

ConvertedSegment convert_format_1(const InputPath& input, std::size_t rows) {
    const auto lock = lock_hdf5();
    const Hdf5Handle file = Hdf5Handle::open(input.path, input.name);
    DirectoryWriter directory{{rows}};
    std::string values;
    for (const char* table : {jobs_table, summary_nodes_table, summary_gpus_table, telemetry_gpus_table}) {
        const Hdf5Handle group = file.child(table);
        for (const std::string& name : group.names())
            directory.add(table, name, append_dataset(group.child(name), input.name, values));
    }
    return {directory.bytes(), std::move(values)};
}

}  // namespace sluice
