#include "support/text/shortener.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "support/text/text.hpp"

namespace gatord::support {
namespace {

/// Some of the characters of a name, which may not take more than a width.
class Excerpt {
 public:
  Excerpt(std::string_view name, std::size_t width) : name_(name), width_(width) {
    for (std::size_t at = 0; at < name.size(); at += first_character(name.substr(at)).size) starts_.push_back(at);
    kept_.resize(starts_.size());
    starts_.push_back(name.size());
  }

  [[nodiscard]] std::size_t size() const { return kept_.size(); }
  [[nodiscard]] std::size_t character_at(std::size_t byte) const {
    const auto after = static_cast<std::size_t>(std::ranges::upper_bound(starts_, byte) - starts_.begin());
    return std::min(after, size()) - 1;
  }

  /// The characters around one that belong to its word or number, up to `reach` on each side.
  [[nodiscard]] std::pair<std::size_t, std::size_t> word_around(std::size_t character, std::size_t reach) const {
    const auto is_in_word = [this](std::size_t at) {
      return std::isalnum(static_cast<unsigned char>(name_[starts_[at]])) != 0;
    };
    std::size_t first = character;
    std::size_t end = character + 1;
    while (first > 0 && character - first < reach && is_in_word(first - 1)) --first;
    while (end < size() && end - character <= reach && is_in_word(end)) ++end;
    return {first, end};
  }

  /// False, and nothing changes, if those do not fit as well.
  bool keep(std::pair<std::size_t, std::size_t> range) {
    const std::vector<bool> before = kept_;
    for (std::size_t at = range.first; at < range.second; ++at) kept_[at] = true;
    if (display_width(text()) <= width_) return true;
    kept_ = before;
    return false;
  }

  [[nodiscard]] std::string text() const {
    constexpr std::string_view mark = "...";
    std::string text;
    for (std::size_t at = 0, end = 0; at < size(); at = end) {
      while (end < size() && kept_[end] == kept_[at]) ++end;
      const std::string_view part = name_.substr(starts_[at], starts_[end] - starts_[at]);
      text += kept_[at] || part.size() <= mark.size() ? part : mark;
    }
    return text;
  }

 private:
  std::string_view name_;
  std::size_t width_;
  std::vector<std::size_t> starts_;
  std::vector<bool> kept_;
};

}  // namespace

Shortener::Shortener(std::vector<std::string> names) : sorted_(std::move(names)) {
  std::ranges::sort(sorted_);
  sorted_.erase(std::unique(sorted_.begin(), sorted_.end()), sorted_.end());
}

std::vector<std::size_t> Shortener::forks_of(std::string_view name) const {
  std::vector<std::size_t> forks;
  // The names that begin as this one does lie together, and the outermost two are the first to differ.
  auto first = sorted_.begin();
  auto end = sorted_.end();
  while (end - first > 1) {
    const auto common = [&](std::string_view other) {
      return static_cast<std::size_t>(std::ranges::mismatch(name, other).in1 - name.begin());
    };
    const std::size_t fork = std::min(common(*first), common(*(end - 1)));
    forks.insert(forks.begin(), fork);
    if (fork == name.size()) break;
    const auto start_of = [fork](std::string_view other) { return other.substr(0, fork + 1); };
    const auto alike = std::ranges::equal_range(first, end, start_of(name), {}, start_of);
    first = alike.begin();
    end = alike.end();
  }
  return forks;
}

std::string Shortener::shorten(std::string_view name, std::size_t width) const {
  constexpr std::size_t longest_word = 12;
  if (display_width(name) <= width) return std::string(name);
  Excerpt excerpt(name, width);
  std::vector<std::size_t> forks = forks_of(name);
  forks.resize(std::min(forks.size(), width));
  // First the characters that differ, with a little of their numbers, and then their whole words.
  for (const std::size_t reach : {std::size_t{0}, std::size_t{2}, longest_word}) {
    for (const std::size_t fork : forks) excerpt.keep(excerpt.word_around(excerpt.character_at(fork), reach));
  }
  for (std::size_t count = 1; count <= std::min(width, excerpt.size()); ++count) {
    const bool has_longer_tail = excerpt.keep({excerpt.size() - count, excerpt.size()});
    const bool has_longer_head = excerpt.keep({0, count});
    if (!has_longer_tail && !has_longer_head) break;
  }
  return excerpt.text();
}

}  // namespace gatord::support
