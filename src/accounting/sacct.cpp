#include "accounting/sacct.hpp"

#include <random>

#include "accounting/forms.hpp"
#include "accounting/slurm_command.hpp"
#include "base/error.hpp"

namespace sluice {
namespace {

// After a slash, what older versions have instead. The two free texts are last, where they can do least harm.
constexpr std::string_view wanted_fields =
    "JobID,JobIDRaw,OriginalSLUID/SLUID,Cluster,User,Account,Partition,QOS,State,Submit,Eligible,Start,End,"
    "ElapsedRaw/Elapsed,TimelimitRaw/Timelimit,NNodes,NCPUS,ReqCPUS,NTasks,AllocTRES,ReqMem,NodeList,TotalCPU,MaxRSS,"
    "TRESUsageInTot,ExitCode,ConsumedEnergyRaw,AdminComment,JobName";

// sacct escapes nothing, so a job's name could hold a whole forged record, were its owner to know the delimiter.
std::string unforeseeable_delimiter() {
    std::random_device random;
    std::string delimiter = "\x1f";
    while (delimiter.size() < 9) delimiter += static_cast<char>(0x0E + random() % 13);
    return delimiter;
}

}  // namespace

Sacct::Sacct(std::int64_t timeout_s, Tick tick) : timeout_s_{timeout_s}, tick_{std::move(tick)} {
    std::string help =
        run_command(slurm_command({"sacct", "--helpformat"}, timeout_s_), tick_).output.first_bytes(1 << 16);
    std::replace_if(
        help.begin(), help.end(), [](char c) { return is_blank(c) || c == '\n'; }, ',');
    const std::vector<std::string> offered = comma_list(lower(help));
    std::vector<std::string> names;
    for (const std::string& choices : comma_list(wanted_fields)) {
        const std::size_t before = names.size();
        for (std::string_view rest = choices; !rest.empty();) {
            const std::string_view name = take_until(rest, '/');
            if (!is_listed(offered, lower(name))) continue;
            names.emplace_back(name);
            break;
        }
        if (names.size() == before) lacking_fields_.push_back(choices);
    }
    if (!is_listed(names, "JobID")) fail("sacct --helpformat does not list JobID; is that Slurm's sacct?");
    fields_ = join(names, ",");
}

File Sacct::call(const std::vector<std::string>& selection) {
    // One for the process, since the answers to several calls are joined.
    static const std::string delimiter = unforeseeable_delimiter();
    Command command = slurm_command(
        {"sacct", "--parsable", "--duplicates", "--noconvert", "--delimiter=" + delimiter, "--format=" + fields_},
        timeout_s_);
    if (std::ranges::none_of(selection, [](const std::string& each) { return each.starts_with("--user="); }))
        command.arguments.emplace_back("--allusers");
    command.arguments.insert(command.arguments.end(), selection.begin(), selection.end());
    Finished finished = run_command(command, tick_);
    const std::size_t header_bytes = fields_.size() + comma_list(fields_).size() * delimiter.size() + 1;
    // Before 23.11.4, sacct exits with 0 after some errors. It also calls an obsolete key in slurm.conf an error.
    if (contains(finished.errors, "error:") && finished.output.size() <= header_bytes)
        fail("sacct reported: {}", finished.errors);
    if (!finished.errors.empty() && !is_listed(warnings_, finished.errors)) warnings_.push_back(finished.errors);
    return std::move(finished.output);
}

File Sacct::jobs_in_slice(const Window& window, const std::vector<std::string>& clusters,
                          const std::vector<std::string>& options) {
    std::vector<std::string> selection{
        "--allocations", fmt::format("--starttime=uts{}", std::max<std::int64_t>(window.start, 86400)),
        fmt::format("--endtime=uts{}", window.end), "--clusters=" + (clusters.empty() ? "all" : join(clusters, ","))};
    selection.insert(selection.end(), options.begin(), options.end());
    return call(selection);
}

void Sacct::jobs_in(const Window& window, const std::vector<std::string>& clusters,
                    const std::vector<std::string>& options, const TakeSlice& take) {
    for (std::int64_t start = window.start; start < window.end;) {
        const Window slice{start, start + std::min(window.end - start, widest_slice_s_)};
        std::optional<File> jobs;
        try {
            jobs = jobs_in_slice(slice, clusters, options);
        } catch (const Error& error) {
            const bool is_too_much =
                contains(error.what(), "Too wide of a date range") || contains(error.what(), "exceeds size limit");
            if (!is_too_much || slice.end - slice.start < 2) throw;
            limit_slices_to((slice.end - slice.start) / 2);
            continue;
        }
        take(slice, std::move(*jobs));
        start = slice.end;
    }
}

File Sacct::jobs_numbered(const JobNumbers& numbers, bool with_steps) {
    // What fits in one argument with room to spare.
    constexpr std::size_t most_numbers = 5000;
    File all = File::temporary();
    for (const auto& [cluster, list] : numbers) {
        for (auto number = list.begin(); number != list.end();) {
            std::vector<std::string> texts;
            for (; number != list.end() && texts.size() < most_numbers; ++number)
                texts.push_back(fmt::to_string(*number));
            std::vector<std::string> selection{"--clusters=" + cluster, "--jobs=" + join(texts, ",")};
            if (!with_steps) selection.emplace_back("--allocations");
            all.append(call(selection));
        }
    }
    return all;
}

File Sacct::jobs_with_ids(const std::vector<std::string>& ids, const std::vector<std::string>& clusters) {
    std::vector<std::string> selection{"--jobs=" + join(ids, ",")};
    if (!clusters.empty()) selection.push_back("--clusters=" + join(clusters, ","));
    return call(selection);
}

std::vector<std::string> narrowing_options(const Selection& selection, std::int64_t now) {
    constexpr std::size_t most_bytes = 50'000;
    const Filter& filter = selection.filter;
    // With --state, sacct wants a job to have been in that state during the window.
    const bool takes_states = selection.window && selection.window->end >= now &&
                              std::ranges::all_of(filter.states, [](const std::string& name) {
                                  return parse_state(name).value().phase == Phase::ended && name != "REQUEUED" &&
                                         name != "RESIZING" && name != "REVOKED";
                              });
    std::vector<std::string> options;
    if (!selection.partitions.empty()) options.push_back("--partition=" + join(selection.partitions, ","));
    for (const FilterKey& key : filter_keys()) {
        if (key.sacct_option.empty() || (key.values == &Filter::states && !takes_states)) continue;
        const std::string list = join(filter.*key.values, ",");
        // sacct takes quotes out of a list, and its database would read a backslash as an escape.
        if (!list.empty() && list.size() < most_bytes && list.find_first_of("'\"\\`") == std::string::npos)
            options.push_back(fmt::format("{}={}", key.sacct_option, list));
    }
    return options;
}

void for_each_job(const File& output, const Tick& tick, const std::function<void(Job&)>& visit) {
    const Zone utc;
    if (const auto layout = find_layout(output, {})) scan_jobs({output, *layout, utc}, {}, tick, visit);
}

}  // namespace sluice
