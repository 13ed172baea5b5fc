// The records of a dump. Recognising a header costs far more than reading a record, and is left to the target dump.
// Here the first byte picks one of a few headers, whose layouts were found once, and the other bytes stand below it.
#include <array>
#include <optional>

#include "accounting/forms.hpp"
#include "fuzz/scanning.hpp"
#include "fuzz/target.hpp"

namespace sluice {
namespace {

struct KnownHeader {
    std::string_view text;
    std::string_view form;
    std::string_view record = {};  // which shows the form, if the header does not
};

constexpr auto headers = std::to_array<KnownHeader>({
    {"JobID|User|State|Start|End|AllocTRES|JobName\n", "delimited"},
    {"JobID|Elapsed|TotalCPU|NCPUS|ReqMem|MaxRSS\n", "delimited"},
    {"JobID|ElapsedRaw|AllocTRES|TRESUsageInTot|AdminComment\n", "delimited"},
    {"JobName,JobID,NodeList,Timelimit,Submit\n", "delimited"},
    {"JobID;JobName;Elapsed\r\n", "csv", "1;\"a;b\";00:01:00\r\n"},
    {"JobID    JobName  Elapsed\n-------- ------- --------\n", "table"},
});

}  // namespace

void fuzz(std::string_view bytes) {
    static std::array<std::optional<Layout>, headers.size()> layouts;
    static const MemoryFile memory{""};
    static const File file = memory.input().open();
    const std::size_t choice = take_choice(bytes, headers.size());
    const std::string_view header = headers[choice].text;
    if (!layouts[choice]) {
        memory.replace(std::string{header}.append(headers[choice].record));
        require_no_error([&] { layouts[choice] = find_layout(file, {}); });
        require(layouts[choice] && layouts[choice]->form == headers[choice].form);
    }
    memory.replace(std::string{header}.append(bytes));
    const Maybe jobs = judge_dump(file, layouts[choice].value());
    if (jobs > 1) require_same_in_halves(file, *layouts[choice], header.size() + bytes.size() / 2, *jobs);
}

}  // namespace sluice
