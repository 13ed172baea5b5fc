#include "engine/input/work_plan.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "accounting/dump_survey.hpp"
#include "accounting/forms.hpp"
#include "accounting/slurmdbd/archive_survey.hpp"
#include "accounting/text/stray_lines.hpp"
#include "base/byte_stream.hpp"
#include "base/error.hpp"

namespace sluice {
namespace {

// Several for each host even out files of unequal size.
constexpr std::uint64_t units_per_host = 4;

std::string name_unnamed_cluster(const WorkPlan& plan, const RunSpec& spec) {
    const AccountingFile* file = plan.file_without(Field::cluster);
    if (!file) return "";
    std::set<std::string> names{spec.selection.clusters.begin(), spec.selection.clusters.end()};
    for (const AlertSection& alert : spec.alerts) {
        if (spec.selection.clusters.empty() && alert.section.has("cluster"))
            names.insert(alert.section.text("cluster"));
    }
    const auto has_cluster = [](const AccountingFile& each) { return each.layout.fields().has(Field::cluster); };
    const bool is_mixed = std::any_of(plan.files.begin(), plan.files.end(), has_cluster);
    if (names.size() == 1) return *names.begin();
    if (names.empty() && !is_mixed) return "";
    fail_usage(
        "{} has no Cluster column, so it is unclear whose jobs it holds; add the column, or name the one "
        "cluster with -M",
        file->input.name);
}

void check_selectable(const WorkPlan& plan, const Selection& selection) {
    for (const AccountingFile& file : plan.files) {
        const FieldSet fields = file.layout.fields();
        if (!selection.partitions.empty() && !fields.has(Field::partition)) {
            fail_usage("{} has no Partition column, which -r needs", file.input.name);
        }
        for (const FilterKey& key : filter_keys()) {
            if (lacks_field_for(selection.filter, key, fields))
                fail_usage("{} has no {} column, which {} needs", file.input.name, key.field, key.long_option());
        }
        if (selection.window && !fields.has(Field::start) && !fields.has(Field::end)) {
            fail_usage(
                "{} has no Start or End column, which a window needs; add them, or leave out -d, -S, -E, --now "
                "and --email",
                file.input.name);
        }
    }
}

IdentityRule choose_identity(const WorkPlan& plan) {
    return {!plan.file_without(Field::job_id_raw), !plan.file_without(Field::submit)};
}

// The heaviest first, each to the least loaded host.
void assign(WorkPlan& plan, std::size_t hosts) {
    std::vector<Unit*> order;
    order.reserve(plan.units.size());
    for (Unit& unit : plan.units) order.push_back(&unit);
    std::stable_sort(order.begin(), order.end(), [](const Unit* a, const Unit* b) { return a->weight > b->weight; });
    std::vector<std::uint64_t> loads(hosts);
    for (Unit* unit : order) {
        const bool is_rank_0s = plan.files[unit->file].input.is_private && !plan.is_on_threads;
        const auto host = is_rank_0s ? loads.begin() : std::min_element(loads.begin(), loads.end());
        *host += unit->weight;
        unit->host_index = static_cast<std::uint32_t>(host - loads.begin());
    }
}

void add_segments(WorkPlan& plan, const std::string& folder, const std::vector<Segment>& segments,
                  const std::optional<Window>& window) {
    for (const Segment& segment : segments) {
        const std::string name = segment_path(folder, segment);
        const auto size = static_cast<std::uint64_t>(segment.bytes);
        if (!window || segment.may_hold(*window))
            plan.units.push_back({static_cast<std::uint32_t>(plan.files.size()), {}, size});
        Layout layout;
        layout.columns = segment.fields;
        plan.files.push_back({{name, std::filesystem::absolute(name)}, size, layout, segment});
    }
}

void complete_archives(WorkPlan& plan, ArchiveSurvey& archives, const std::vector<std::size_t>& job_archives) {
    auto index = job_archives.begin();
    for (ArchiveLayout& layout : archives.finish(plan.warnings)) {
        AccountingFile& file = plan.files[*index++];
        // Only this rank can open steps that came through a pipe.
        for (const StepArchive& steps : layout.steps) file.input.is_private |= steps.input.is_private;
        file.layout.slurmdbd = std::move(layout);
    }
}

void warn_of_unlike_ids(WorkPlan& plan) {
    const AccountingFile* only_raw = plan.file_without(Field::job_id);
    const AccountingFile* never_raw = plan.file_without(Field::job_id_raw);
    if (!only_raw || !never_raw) return;
    plan.warnings.push_back(fmt::format(
        "{} has no JobID and {} no JobIDRaw, so an array task or a heterogeneous job that both hold counts twice",
        only_raw->input.name, never_raw->input.name));
}

// Beside other inputs, a store that is no longer fed would go unnoticed.
void warn_of_stale_stores(WorkPlan& plan, const AccountingInputs& inputs, const Request& request) {
    const std::optional<Window>& window = request.spec.selection.window;
    if (!window || request.spec.task == Task::ingest || request.spec.task == Task::replay ||
        inputs.stores.size() + inputs.files.size() == 1)
        return;
    for (const StoreSnapshot& store : inputs.stores) {
        Maybe last;
        for (const Segment& segment : store.manifest().segments) keep_max(last, segment.reach.most);
        if (last && last < window->start)
            plan.warnings.push_back(
                fmt::format("{} ends at {}, before the window", store.folder(), request.spec.zone().iso(*last)));
    }
}

void warn_of_failed_dump(WorkPlan& plan, const InputPath& input, const File& file,
                         const std::optional<Layout>& layout) {
    std::string warning = layout
                              ? warning_of_failed_dump(file, *layout)
                              : input.name + " is empty; if it was to be a dump, save it again, or else move it away";
    if (!warning.empty()) plan.warnings.push_back(std::move(warning));
}

bool set_aside_inventory(WorkPlan& plan, const InputPath& input, const File& file) {
    constexpr std::size_t header_bytes = 8192;
    const InventoryText kind = recognize_inventory(read_start(file, header_bytes));
    if (kind != InventoryText::none) plan.inventory_files.emplace_back(input, kind);
    return kind != InventoryText::none;
}

bool is_one_settled_store(const AccountingInputs& inputs) {
    if (!inputs.files.empty() || inputs.stores.size() != 1) return false;
    const std::vector<Segment>& segments = inputs.stores.front().manifest().segments;
    return std::all_of(segments.begin(), segments.end(), [](const Segment& segment) { return segment.is_settled; });
}

}  // namespace

const AccountingFile* WorkPlan::file_without(Field field) const {
    const auto lacks = [&](const AccountingFile& file) { return !file.layout.fields().has(field); };
    const auto found = std::find_if(files.begin(), files.end(), lacks);
    return found == files.end() ? nullptr : &*found;
}

std::uint64_t WorkPlan::total_bytes() const {
    std::uint64_t total = 0;
    for (const AccountingFile& file : files) total += file.layout.end_offset == end_of_file ? file.size : 0;
    return total;
}

WorkPlan plan_work(const Request& request, const AccountingInputs& inputs, std::size_t hosts, const Tick& tick,
                   const DumpNames& to_survey) {
    WorkPlan plan;
    plan.warnings = inputs.warnings;
    if (request.is_live()) plan.fetched_at = request.spec.context.now;
    plan.may_repeat_runs = inputs.may_repeat_runs && !is_one_settled_store(inputs);
    plan.is_on_threads = request.threads.hosts > 1;
    // A record outside the window can supersede one inside it.
    const std::optional<Window> window =
        plan.may_repeat_runs || request.spec.task == Task::explain ? std::nullopt : request.spec.selection.window;
    for (const StoreSnapshot& store : inputs.stores)
        add_segments(plan, store.folder(), store.manifest().segments, window);

    warn_of_stale_stores(plan, inputs, request);
    struct Cut {
        std::uint32_t file;
        bool is_whole;
        std::uint64_t byte_weight;
    };
    std::vector<Cut> cuts;
    ArchiveSurvey archives{request.spec.dump_zone(), tick};
    std::vector<std::size_t> job_archives;
    LayoutHint hint = request.layout_hint;
    hint.is_only_file = inputs.files.size() == 1 && request.telemetry.paths.empty();
    for (const InputPath& input : inputs.files) {
        tick(0);
        const File file = input.open();
        const ArchiveSurvey::Role role = archives.take(input, file);
        if (role == ArchiveSurvey::Role::companion) continue;
        if (role != ArchiveSurvey::Role::jobs && set_aside_inventory(plan, input, file)) continue;
        if (role == ArchiveSurvey::Role::jobs) job_archives.push_back(plan.files.size());
        auto layout = find_layout(file, hint);
        if (!request.is_live()) warn_of_failed_dump(plan, input, file, layout);
        if (!layout) continue;
        for (DumpPart& part : to_survey.contains(input.name)
                                  ? survey_dump(file, *layout, hint, [&](std::uint64_t /*bytes*/) { tick(0); })
                                  : std::vector<DumpPart>{{*layout}}) {
            cuts.push_back({static_cast<std::uint32_t>(plan.files.size()), !has_ranges(file, part.layout),
                            is_plain(file) ? 1 : compressed_weight});
            plan.files.push_back({input, file.size(), std::move(part.layout)});
            if (part.first_line > 1) plan.files.back().input.name += fmt::format(" (from line {})", part.first_line);
        }
        if (&input == inputs.files.data()) plan.files.back().superseded_offsets = inputs.superseded_offsets;
    }
    for (AccountingFile& file : plan.files) file.input.is_private |= request.has_private_inputs;
    complete_archives(plan, archives, job_archives);
    warn_of_unlike_ids(plan);
    if (plan.files.empty() && !plan.inventory_files.empty() && request.spec.task != Task::ingest)
        plan.warnings.push_back(plan.inventory_files.front().first.name + " tells of nodes, and no input has jobs");
    check_selectable(
        plan, request.spec.task == Task::capacity ? request.spec.context.capacity.asked : request.spec.selection);
    plan.identity = choose_identity(plan);
    plan.unnamed_cluster = name_unnamed_cluster(plan, request.spec);

    const std::uint64_t unit_bytes =
        request.unit_bytes > 0 ? request.unit_bytes : plan.total_bytes() / (hosts * units_per_host) + 1;
    for (const auto& [index, is_whole, byte_weight] : cuts) {
        const std::uint64_t size = plan.files[index].size;
        const std::uint64_t step = is_whole ? size : unit_bytes;
        for (std::uint64_t begin = 0; begin < size; begin += step) {
            plan.units.push_back({index,
                                  {begin, size - begin > step ? begin + step : end_of_file},
                                  std::min(step, size - begin) * byte_weight});
        }
    }
    assign(plan, hosts);
    return plan;
}

WorkPlan plan_segments(const std::string& folder, const std::vector<Segment>& segments, IdentityRule identity,
                       std::size_t hosts) {
    WorkPlan plan;
    plan.identity = identity;
    add_segments(plan, folder, segments, std::nullopt);
    assign(plan, hosts);
    return plan;
}

IdentityRule identity_among(const std::vector<Segment>& segments) {
    return choose_identity(plan_segments(".", segments, {}, 1));
}

void check_units_meet(const WorkPlan& plan, const std::map<std::uint32_t, ByteRange>& owned) {
    for (std::uint32_t index = 0; index < plan.units.size(); ++index) {
        const Unit& unit = plan.units[index];
        const bool is_last = unit.range.end == end_of_file;
        if (owned.at(index).end != (is_last ? end_of_file : owned.at(index + 1).begin)) {
            fail("{} changed while it was read, or differs between nodes, near byte {}; run again when it is complete",
                 plan.files[unit.file].input.name, unit.range.end);
        }
    }
}

}  // namespace sluice
