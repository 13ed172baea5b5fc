// The quick readers of the values in a line of accounting. Each knows only the spelling that sacct usually prints, and
// gives what the general parser in model/ would give. It declines any other text, which then goes to that parser.
//
// They read whole words, so the text must stand in a line that ends in LF and has 16 readable bytes after it.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

#include "base/swar.hpp"
#include "model/job.hpp"
#include "model/quantities.hpp"
#include "model/tres.hpp"

namespace sluice {

// A place in one cell. It may run past the cell's end, as far as the line's, so only `is_done` proves a value good.
class CellCursor {
public:
    explicit CellCursor(std::string_view cell) : at_{cell.data()}, end_{cell.data() + cell.size()} {}

    // All of the cell was read, and each value was where it had to be.
    bool is_done() const { return is_good_ && at_ == end_; }

    [[gnu::always_inline]] bool take(std::string_view text) {
        if (std::memcmp(at_, text.data(), text.size()) != 0) return false;
        at_ += text.size();
        return true;
    }

    // Up to 14 digits.
    [[gnu::always_inline]] std::int64_t number() {
        const DigitRun high{at_};
        if (high.length() == 0) return fail();
        at_ += high.length();
        if (!is_digit(*at_)) return high.value();
        const DigitRun low{at_};
        at_ += low.length();
        return high.value() * powers_of_ten[low.length()] + low.value();
    }

    [[gnu::always_inline]] std::int64_t count() {
        const DigitRun digits{at_};
        at_ += digits.length();
        return digits.length() > 0 ? digits.value() : fail();
    }

    // "[D-]HH:MM:SS" or "MM:SS.mmm".
    [[gnu::always_inline]] std::int64_t duration_ms() {
        if (const Maybe seconds = clock_seconds(at_)) return skip(8, *seconds * 1000);
        if (const Maybe ms = minutes_clock_ms(at_)) return skip(9, *ms);
        const std::int64_t days = count();
        const Maybe seconds = take("-") ? clock_seconds(at_) : Maybe{};
        return seconds ? skip(8, (days * 86'400 + *seconds) * 1000) : fail();
    }

    // "3900K" or "10.50M", up to T; or a bare 0.
    [[gnu::always_inline]] std::int64_t size_bytes() {
        const std::int64_t whole = number();
        std::int64_t hundredths = 0;
        if (*at_ == '.' && is_digit(at_[1]) && is_digit(at_[2])) hundredths = skip(3, at_[1] * 10 + at_[2] - '0' * 11);
        const int shift = *at_ == 'K' ? 10 : *at_ == 'M' ? 20 : *at_ == 'G' ? 30 : *at_ == 'T' ? 40 : 0;
        if (shift == 0) return whole == 0 && hundredths == 0 ? 0 : fail();
        if (whole >> (60 - shift) != 0) return fail();
        return skip(1, (whole << shift) + (hundredths == 0 ? 0 : (hundredths << shift) / 100));
    }

    // Up to the next comma, or to the cell's end.
    [[gnu::always_inline]] void skip_value() {
        while (at_ < end_) {
            const std::size_t length = bytes_before(word_at(at_), ',');
            at_ = std::min(at_ + length, end_);
            if (length < 8) return;
        }
    }

    // A GPU's type. Without a dot it is no MIG profile.
    void skip_plain_name() {
        while (at_ < end_ && (is_letter(*at_) || is_digit(*at_) || *at_ == '_' || *at_ == '-')) ++at_;
    }

private:
    static constexpr std::array<std::int64_t, 8> powers_of_ten{1,      10,      100,       1000,
                                                               10'000, 100'000, 1'000'000, 10'000'000};

    std::int64_t skip(std::size_t bytes, std::int64_t value) {
        at_ += bytes;
        return value;
    }

    std::int64_t fail() {
        is_good_ = false;
        return 0;
    }

    const char* at_;
    const char* end_;
    bool is_good_ = true;
};

// "7", "15_3" or "16+1", perhaps with ".batch", ".extern" or a step's number. `id` must be new.
[[gnu::always_inline]] inline bool read_usual_job_id(std::string_view text, JobId& id) {
    CellCursor cell{text};
    id.number = cell.number();
    if (cell.is_done()) return true;
    if (const bool is_task = cell.take("_"); is_task || cell.take("+")) {
        id.kind = is_task ? JobId::Kind::array_task : JobId::Kind::component;
        id.index = cell.count();
    }
    id.is_step = cell.take(".");
    if (id.is_step && !cell.take("batch") && !cell.take("extern")) id.step_number = cell.count();
    return cell.is_done();
}

[[gnu::always_inline]] inline Maybe usual_number(std::string_view text) {
    CellCursor cell{text};
    const std::int64_t number = cell.number();
    return cell.is_done() ? number : Maybe{};
}

[[gnu::always_inline]] inline Maybe usual_duration_ms(std::string_view text) {
    CellCursor cell{text};
    const std::int64_t ms = cell.duration_ms();
    return cell.is_done() ? ms : Maybe{};
}

[[gnu::always_inline]] inline Maybe usual_size_bytes(std::string_view text) {
    CellCursor cell{text};
    const std::int64_t bytes = cell.size_bytes();
    return cell.is_done() ? bytes : Maybe{};
}

// The keys that most lists have, in sacct's order. `allocation` must be new.
[[gnu::always_inline]] inline bool read_usual_allocation(std::string_view tres, Allocation& allocation) {
    if (tres.empty()) return true;
    CellCursor cell{tres};
    if (cell.take("billing=")) {
        cell.skip_value();
        if (!cell.take(",")) return false;
    }
    if (!cell.take("cpu=")) return false;
    allocation.cores = cell.count();
    if (cell.take(",energy=")) cell.skip_value();
    allocation.gpus = 0;
    if (cell.take(",gres/gpu:")) {
        cell.skip_plain_name();
        if (!cell.take("=")) return false;
        allocation.gpus = cell.count();
    }
    if (cell.take(",gres/gpu=")) allocation.gpus = cell.count();
    if (!cell.take(",mem=")) return false;
    allocation.memory_bytes = cell.size_bytes();
    if (!cell.take(",node=")) return false;
    allocation.nodes = cell.count();
    return cell.is_done();
}

// Likewise for TRESUsageInTot. `use` must be new.
[[gnu::always_inline]] inline bool read_usual_step_use(std::string_view tres, StepUse& use) {
    if (tres.empty()) return true;
    CellCursor cell{tres};
    if (!cell.take("cpu=")) return false;
    use.cpu_ms = cell.duration_ms();
    if (cell.take(",energy=")) cell.skip_value();
    if (cell.take(",fs/disk=")) cell.skip_value();
    if (cell.take(",gres/gpumem=")) use.gpu_memory_bytes = cell.size_bytes();
    if (cell.take(",gres/gpuutil=")) use.gpu_peak_ppm = cell.count() * percent_ppm;
    if (!cell.take(",mem=")) return false;
    use.memory_bytes = cell.size_bytes();
    if (cell.take(",pages=")) cell.skip_value();
    if (cell.take(",vmem=")) cell.skip_value();
    return cell.is_done();
}

}  // namespace sluice
