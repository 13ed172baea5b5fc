#include "accounting/text/line_window.hpp"

#include <utility>

#include "base/text.hpp"

namespace sluice {

LineWindow::LineWindow(const File& file, std::uint64_t offset, const Tick& tick)
    : text_offset_{is_plain(file) ? offset : 0}, blocks_{file, text_offset_, tick}, skip_{offset} {}

bool LineWindow::next() {
    do {
        begin_ = end_;
        record_.clear();
        if (!append_line()) return false;
    } while (text_offset_ + end_ <= skip_);
    return true;
}

bool LineWindow::extend() {
    if (record_.size() >= max_line_bytes) return false;
    record_ += '\n';
    if (append_line()) return true;
    record_.pop_back();
    return false;
}

void LineWindow::shrink() {
    end_ = begin_;
    next();
}

bool LineWindow::append_line() {
    if (end_ == text_.size()) {
        text_.erase(0, begin_);
        text_offset_ += begin_;
        end_ -= std::exchange(begin_, 0);
        text_.append(blocks_.next());
        if (end_ == text_.size()) return false;
    }
    std::string_view rest = std::string_view{text_}.substr(end_);
    last_line_ = record_.size();
    record_.append(without_bom(take_line(rest)));
    end_ = text_.size() - rest.size();
    return true;
}

}  // namespace sluice
