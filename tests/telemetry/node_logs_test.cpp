// The inputs are synthetic: no real capture of `dmon -o DT` or of a card's counters was to be had.
#include <gmock/gmock.h>

#include <random>

#include "model/quantities.hpp"
#include "support/telemetry_site.hpp"
#include "telemetry/reduce/job_readings.hpp"

namespace sluice {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string granted(int time, const std::string& event, int job, const std::string& gpus,
                    const std::string& uuids = "") {
    return fmt::format("sluice-gpus=1 time={} event={} node=n1 job={} gpus={} uuids={}\n", t0 + time, event, job, gpus,
                       uuids);
}

TEST_F(Telemetry, APrologLogAttributesASharedNode) {
    for (const auto& [id, gpus] : {std::pair{"1", 1}, {"2", 2}, {"3", 1}}) job(id, "n1", gpus, 0, 600);
    log("n1.csv", smi(0, 600, {"10", "20", "40", "99"}));
    log("elsewhere/all.gpus",
        granted(1, "start", 1, "0") + granted(602, "end", 1, "0") + granted(602, "end", 2, "1,2"));
    EXPECT_THAT(means(), ElementsAre(10, 30, -1));
}

TEST_F(Telemetry, EachRunOfARequeuedJobGetsItsOwnGrant) {
    job("1", "n1", 1, 0, 600);
    job("1", "n1", 1, 900, 1500);
    job("2", "n1", 1, 9000, 9600);
    log("n1.csv", smi(0, 9600, {"10", "20"}));
    log("n1.gpus", granted(0, "start", 1, "0") + granted(899, "start", 1, "1") + granted(0, "start", 2, "1"));
    EXPECT_THAT(means(), ElementsAre(10, 20, -1));
}

TEST_F(Telemetry, AGrantFindsAGpuByItsUuidAndACutLineGrantsNothing) {
    job("1", "n1", 1, 0, 600);
    job("2", "n1", 1, 0, 600);
    log("n1.prom", scrapes(0, 600, {R"(DEV_GPU_UTIL{UUID="aB"} 10)", R"(DEV_GPU_UTIL{gpu="1"} 20)"}));
    const std::string whole = granted(0, "start", 2, "13");
    log("n1.gpus", granted(0, "start", 1, "7", "GPU-Ab") + whole.substr(0, whole.find("3 uuids")));
    EXPECT_THAT(means(), ElementsAre(10, -1));
    EXPECT_EQ(totals_.rejected.count(), 1);
}

TEST_F(Telemetry, DmonColumnsAreFoundByName) {
    job("1", "n1", 2, 0, 120);
    log("n1.txt",
        "$ nvidia-smi dmon -s um -o DT\r\n#Date Time gpu sm mem fb\r\n#YYYYMMDD HH:MM:SS Idx % % MB\r\n"
        " 20260308 20:00:00 0 10 99 7\r\n 20260308 20:00:00 1 - - 9\r\n"
        "#Date Time gpu fb mem sm\n 20260308 20:01:00 0 5 99 30\n 20260308 20:01:00 1 5 99 60\n 20260308 20:01:30 1 "
        "5\n");
    EXPECT_THAT(means(), ElementsAre(40));
    EXPECT_THAT(figures(col::gpu_memory_used_bytes, mebibyte), ElementsAre(9));
    EXPECT_EQ(totals_.rejected.count(), 1);
}

TEST_F(Telemetry, DmonWithoutADateBelongsToNoJob) {
    job("1", "n1", 1, 0, 120);
    log("n1.txt", "#Time gpu sm\n20:00:00 0 10\n20:01:00 0 10\n");
    EXPECT_THAT(means(), ElementsAre(-1));
    EXPECT_THAT(totals_.warnings, ElementsAre(HasSubstr("without a time stamp")));
}

TEST_F(Telemetry, TheProcessesOfOnePollAddUpAndLeaveUtilizationAlone) {
    job("1", "n1", 1, 0, 600);
    job("2", "n2", 1, 0, 600);
    const std::string processes = fmt::format(
        "timestamp, gpu_uuid, pid, process_name, used_gpu_memory [MiB]\n{0}.100, GPU-a, 7, x, 100 MiB\n"
        "{0}.102, GPU-a, 8, y, z, 50 MiB\n{0}.300, GPU-a, 7, x, 120 MiB\n{1}, GPU-a, 9, x, 40 MiB\n",
        t0, t0 + 30);
    log("n1.apps.csv", processes);
    log("n2.apps.csv", processes);
    log("n2.csv", smi(0, 600, {"30"}));
    EXPECT_THAT(means(), ElementsAre(-1, 30));
    EXPECT_THAT(figures(col::gpu_memory_used_bytes, mebibyte), ElementsAre(150, 5));
}

// Feeds the reducer directly, as the readers of exporter text and of the spool do.
class NodeFigures : public testing::Test {
protected:
    void add_job(std::int64_t id, std::initializer_list<const char*> nodes, int start, int end) {
        JobInterval interval;
        interval.record_id = static_cast<std::uint64_t>(id);
        interval.raw_id = id;
        interval.sluid_hash = hash_of_sluid(fmt::format("s{}X", id));
        interval.start_s = t0 + start;
        interval.end_s = t0 + end;
        interval.is_wanted = true;
        for (const char* node : nodes) jobs_[node].push_back(interval);
    }

    template <class Feed>
    void file(Feed feed) {
        const Attribution attribution{jobs_};
        Reducer reducer{"file", TelemetryFormat::spool, attribution, covered_until_, settings_};
        feed(reducer);
        sums_.append(std::move(reducer.finish().sums_by_host_rank[0]));
    }

    // Half a core and 100 bytes, sampled every 30 s.
    void cgroup_file(const char* node, const char* label, int from, int until) {
        file([&](Reducer& reducer) {
            for (std::int64_t time = from; time < until; time += 30) {
                Reducer::Cgroup& cgroup = reducer.cgroup(node, label);
                reducer.add(cgroup, CgroupMeasure::cpu_ms, (t0 + time) * 1000, time * 500);
                reducer.add(cgroup, CgroupMeasure::rss_bytes, (t0 + time) * 1000, 90);
                reducer.add(cgroup, CgroupMeasure::shmem_bytes, (t0 + time) * 1000, 10);
            }
        });
    }

    void traffic_file(const char* node, int from, int until) {
        file([&](Reducer& reducer) {
            for (std::int64_t time = t0 + from; time < t0 + until; time += 30)
                reducer.add_traffic(node, "pf0hpf", time * 1000, (time + 30) * 1000, 30, 60);
        });
    }

    TelemetryReadings readings(std::uint64_t record_id, std::string_view nodes) const {
        Job job;
        job.start = t0;
        job.elapsed_s = 6000;
        job.node_list = nodes;
        JobReadings all{sums_, {}, settings_};
        const TelemetryReadings* found = all.of(job, record_id);
        return found ? *found : TelemetryReadings{};
    }

    TelemetrySettings settings_ = request_for(Task::jobs, {}).spec.telemetry_settings;
    JobsByNode jobs_;
    CoveredUntil covered_until_;
    Sums sums_;
};

TEST_F(NodeFigures, CgroupsCountOnlyWhenEveryNodeIsCovered) {
    add_job(1, {"a", "b"}, 0, 6000);
    cgroup_file("a", "1", 0, 9000);
    cgroup_file("b", "s1X", 0, 3000);
    EXPECT_FALSE(readings(1, "a,b").cpu);
    EXPECT_FALSE(readings(1, "a,b").memory_bytes);
    // A gap loses no CPU time, but may hide the peak of memory.
    cgroup_file("b", "s1X", 5700, 6000);
    EXPECT_EQ(readings(1, "a,b").cpu.value_or(CpuReading{}).used_ms, 6'000'000);
    EXPECT_FALSE(readings(1, "a,b").memory_bytes);
    cgroup_file("b", "1", 2000, 5700);
    EXPECT_EQ(readings(1, "a,b").memory_bytes, 200);
}

TEST_F(NodeFigures, TrafficIsOnlyThatOfAJobAloneOnItsNodes) {
    add_job(1, {"a"}, 0, 6000);
    add_job(2, {"b"}, 0, 6000);
    add_job(3, {"b"}, 100, 200);
    traffic_file("a", -300, 9000);
    traffic_file("b", -300, 9000);
    EXPECT_EQ(readings(1, "a").sent_bytes, 6000);
    EXPECT_EQ(readings(1, "a").received_bytes, 12'000);
    EXPECT_FALSE(readings(2, "b").sent_bytes);
}

TEST_F(NodeFigures, AnyCutIntoOverlappingFilesGivesTheSameFigures) {
    add_job(1, {"a"}, 0, 6000);
    std::mt19937 random{7};
    for (int trial = 0; trial < 50; ++trial) {
        sums_ = {};
        for (int from = 0; from < 6000;) {
            const int until = from + 30 * static_cast<int>(1 + random() % 60);
            const int early = std::max(0, from - 30 * static_cast<int>(random() % 20));
            cgroup_file("a", "1", early, until);
            traffic_file("a", early, until);
            from = until;
        }
        std::shuffle(sums_.nodes.begin(), sums_.nodes.end(), random);
        const TelemetryReadings joined = readings(1, "a");
        EXPECT_EQ(joined.cpu.value_or(CpuReading{}).used_ms, 3'000'000);
        EXPECT_EQ(joined.memory_bytes, 100);
        EXPECT_EQ(joined.sent_bytes, 6000);
    }
}

}  // namespace
}  // namespace sluice
