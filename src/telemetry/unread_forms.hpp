// Files that sluice does not read as telemetry, so that it can say what each is and what to do instead.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace sluice {

constexpr std::string_view nvidia_remedy =
    "on each node, log with nvidia-smi --query-gpu=timestamp,index,uuid,utilization.gpu,memory.used,memory.total "
    "--format=csv -l 30 >> \"$(hostname -s).csv\"";

// For rows that have no header. It names the key, since --fields describes the dumps in all commands but two.
std::string advice_to_name_columns(std::size_t count);

// An Error that starts with `file`, if `head` is the start of another program's GPU log.
void refuse_unread_form(std::string_view file, std::string_view head);

// For a file that no reader takes: what it seems to be and what to do, in words that follow its name.
std::string why_not_telemetry(std::string_view head);

}  // namespace sluice
