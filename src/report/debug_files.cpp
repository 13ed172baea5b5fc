#include "report/debug_files.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>

#include "jobstats/summary_decoder.hpp"
#include "model/rounding.hpp"
#include "report/record_writer.hpp"

namespace sluice {
namespace {

Datum number_or(Maybe value, std::string_view word) {
    return value ? Datum{*value} : Datum{word};
}

// As Python prints what it read from this JSON.
std::string python_notation(std::string_view json) {
    std::string text;
    bool in_string = false;
    char before = 0;
    for (const char c : json) {
        in_string ^= c == '"';
        if (!in_string && c == ' ') continue;
        const bool starts_flag = !in_string && before == ':' && (c == 't' || c == 'f');
        text += c == '"' ? '\'' : starts_flag ? static_cast<char>(c - 'a' + 'A') : c;
        if (!in_string && (c == ':' || c == ',')) text += ' ';
        before = c;
    }
    return text.empty() ? "{}" : text;
}

std::vector<Datum> raw_fields(const Row& row, std::string_view user) {
    const std::int64_t elapsed_s = row[col::elapsed_s].value_or(0);
    return {row.text(col::job_id),
            user,
            row.text(col::cluster),
            row.text(col::account),
            row.text(col::partition),
            row[col::cores].value_or(0) * elapsed_s,
            elapsed_s,
            number_or(row[col::time_limit_s] ? Maybe{*row[col::time_limit_s] / 60} : Maybe{}, "UNLIMITED"),
            number_or(row[col::nodes], ""),
            number_or(row[col::cores], ""),
            row.text(col::alloc_tres),
            number_or(row[col::submit], "Unknown"),
            number_or(row[col::eligible], "Unknown"),
            number_or(row[col::start], "Unknown"),
            number_or(row[col::end], "Unknown"),
            row.text(col::qos),
            row.text(col::state),
            row.text(col::admin_comment),
            row.text(col::job_name)};
}

// The working directory may be anybody's, and a file that is replaced would keep its owner.
std::string without_strangers_file(const char* name) {
    struct stat old {};
    if (::lstat(name, &old) == 0 && S_ISREG(old.st_mode) && old.st_uid != ::geteuid()) ::unlink(name);
    return name;
}

}  // namespace

void write_debug_files(const Rows<Row>& rows, std::int64_t now, Maybe counted_from) {
    Output raw_file{without_strangers_file("DEBUG_RAW.csv"), Output::Path::own};
    Output clean_file{without_strangers_file("DEBUG_DF.csv"), Output::Path::own};
    RecordWriter raw{
        Format::csv,
        comma_list("jobid,user,cluster,account,partition,cputimeraw,elapsedraw,timelimitraw,nnodes,ncpus,alloctres,"
                   "submit,eligible,start,end,qos,state,admincomment,jobname"),
        raw_file};
    RecordWriter clean{
        Format::csv,
        comma_list("jobid,user,cluster,account,partition,cpu-seconds,elapsedraw,limit-minutes,nodes,cores,alloctres,"
                   "submit,eligible,start,end,qos,state,admincomment,jobname,gpus,gpu-seconds,cpu-only-seconds,"
                   "elapsed-hours,start-date,cpu-hours,gpu-hours"),
        clean_file};
    std::map<std::string, std::string, std::less<>> masks;
    SummaryDecoder decoder;
    const Zone utc;
    rows([&](const Row& row) {
        std::vector<Datum> fields = raw_fields(
            row, masks.try_emplace(std::string{row.text(col::user)}, fmt::format("u{}", masks.size())).first->second);
        raw.add(fields);
        const std::int64_t early_s =
            counted_from && row[col::start] ? std::max<std::int64_t>(0, *counted_from - *row[col::start]) : 0;
        const std::int64_t counted_s = row[col::elapsed_s].value_or(0) - early_s;
        if (counted_s <= 0 || row.text(col::state) == "PENDING") return;

        const std::string summary = python_notation(decoder.decode(row.text(col::admin_comment)).json);
        const std::string day = row[col::start] ? utc.format(*row[col::start], "%a %m/%d") : "";
        const std::int64_t cpu_s = row[col::cores].value_or(0) * counted_s;
        const std::int64_t gpu_s = row[col::gpus].value_or(0) * counted_s;
        constexpr std::size_t cpu_time = 5, elapsed = 6, end = 14, comment = 17;
        fields[cpu_time] = cpu_s;
        fields[elapsed] = counted_s;
        fields[end] = row[col::end].value_or(now);
        fields[comment] = std::string_view{summary};
        fields.insert(fields.end(), {row[col::gpus].value_or(0), gpu_s, gpu_s > 0 ? 0 : cpu_s, ratio(counted_s, hour_s),
                                     std::string_view{day}, ratio(cpu_s, hour_s), ratio(gpu_s, hour_s)});
        clean.add(fields);
    });
    raw_file.commit();
    clean_file.commit();
}

}  // namespace sluice
