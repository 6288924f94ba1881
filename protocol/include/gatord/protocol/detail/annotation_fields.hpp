#pragma once

// The bodies of annotations. This is in a header so that a reader's handlers can be inlined into the decoder's loop.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "gatord/protocol/annotate/messages.hpp"
#include "gatord/protocol/bytes.hpp"

namespace gatord::protocol::annotate::detail {

inline bool is_type(std::uint8_t byte) { return byte >= 1 && byte <= static_cast<std::uint8_t>(Type::job_stop); }
inline std::uint64_t size_of_message(const std::uint8_t* header) {
  return std::uint64_t{load<std::uint32_t>(header + 1)} + header_size;
}

/// The bytes of a time after its first four. They change only every 2^28 ns, so the next time mostly has them too.
struct TimeTail {
  static constexpr std::uint32_t head_bits = 0x7f7f7f7f;
  std::uint64_t mask = 0;   ///< Of 8 loaded bytes: the tail, and the bits that say that the first four go on.
  std::uint64_t bytes = 1;  ///< Under that mask. At first nothing matches.
  std::int64_t value = 0;
  std::size_t size = 0;  ///< Of the whole time.
};

/// Reads one body from left to right. After a fault every field is 0 or empty.
class Fields {
 public:
  struct Fault {
    const std::uint8_t* at = nullptr;
    bool is_overlong = false;
  };

  /// Bytes up to `readable_end`, which is not before the body's end, may be loaded.
  Fields(Bytes body, const std::uint8_t* readable_end, TimeTail& tail)
      : begin_(body.data()), at_(begin_), end_(begin_ + body.size()), readable_end_(readable_end), tail_(&tail) {}

  [[nodiscard]] bool ok() const { return fault_.at == nullptr; }
  [[nodiscard]] Fault fault() const { return fault_; }
  [[nodiscard]] std::size_t used() const { return static_cast<std::size_t>(at_ - begin_); }

  [[gnu::always_inline]] std::int64_t time() {
    if (readable_end_ - at_ < 8) [[unlikely]]
      return number<10>();
    const auto bytes = load<std::uint64_t>(at_);
    if ((bytes & tail_->mask) != tail_->bytes || tail_->size > left()) [[unlikely]]
      return time_with_new_tail(bytes);
    at_ += tail_->size;
    auto head = static_cast<std::uint32_t>(bytes);
    head = (head & 0x007f007fU) | (head & 0x7f007f00U) >> 1;
    return tail_->value | (head & 0x3fffU) | (head >> 16) << 14;
  }
  [[gnu::always_inline]] std::int64_t value() { return number<10>(); }
  [[gnu::always_inline]] std::int32_t integer() { return static_cast<std::int32_t>(number<5>()); }
  [[gnu::always_inline]] Id id() { return static_cast<Id>(number<5>()); }

  /// Each of the items takes a byte or more.
  std::size_t count() {
    const Id count = id();
    return count <= left() ? count : static_cast<std::size_t>(fail(false));
  }

  Colour colour() {
    Colour colour{};
    if (left() < colour.size()) return fail(false), colour;
    std::memcpy(colour.data(), at_, colour.size());
    at_ += colour.size();
    return colour;
  }

  std::string_view string() {
    const std::string_view text = as_text({at_, left()});
    const std::size_t size = text.find('\0');
    if (size == std::string_view::npos) return fail(false), std::string_view();
    at_ += size + 1;
    return text.substr(0, size);
  }

  [[nodiscard]] std::string_view rest() const { return as_text({at_, left()}); }

  Dependencies dependencies() {
    Dependencies all{id()};
    all.jobs.resize(count());
    for (Id& job : all.jobs) job = id();
    return all;
  }

 private:
  [[nodiscard]] std::size_t left() const { return static_cast<std::size_t>(end_ - at_); }

  [[gnu::always_inline]] std::int64_t time_with_new_tail(std::uint64_t bytes) {
    const std::uint8_t* const start = at_;
    const std::int64_t time = number<10>();
    if (const auto size = static_cast<std::size_t>(at_ - start); ok() && size > 4 && size <= 8) {
      const std::uint64_t mask = (UINT64_MAX >> (64 - 8 * size)) & ~std::uint64_t{TimeTail::head_bits};
      *tail_ = {mask, bytes & mask, time >> 28 << 28, size};
    }
    return time;
  }

  /// Signed LEB128.
  template <std::size_t Longest>
  [[gnu::always_inline]] std::int64_t number() {
    if (at_ != end_ && *at_ < 0x40) [[likely]]
      return *at_++;
    const auto [value, size] = load_integer<Longest>(at_, left());
    if (size == 0) [[unlikely]]
      return fail(left() >= Longest);
    at_ += size;
    return value;
  }

  [[gnu::always_inline]] std::int64_t fail(bool is_overlong) {
    if (ok()) fault_ = {at_, is_overlong};
    at_ = end_;
    return 0;
  }

  const std::uint8_t* begin_;
  const std::uint8_t* at_;
  const std::uint8_t* end_;
  const std::uint8_t* readable_end_;
  TimeTail* tail_;
  Fault fault_;
};

inline Counter read_counter(Fields& f) {
  Counter counter{f.id(),      f.integer(), f.integer(), f.integer(), f.id(),
                  f.integer(), f.integer(), f.integer(), f.integer(), f.integer()};
  counter.activities.resize(f.count());
  counter.cores = f.integer();
  counter.colour = f.colour();
  for (Counter::Activity& activity : counter.activities) activity = {f.string(), f.colour()};
  counter.title = f.string();
  counter.name = f.string();
  counter.units = f.string();
  counter.description = f.rest();
  return counter;
}

/// Visits the message unless its body has a fault. A visual's body may be cut short of its `length`.
/// Braces read the fields in their order.
template <class Visit>
[[gnu::always_inline]] inline void visit_message(Type type, std::uint32_t length, Fields& f, Visit& visit) {
  const auto deliver = [&](const auto& message) __attribute__((always_inline)) {
    if (f.ok()) visit(message);
  };
  if (type == Type::text) return deliver(Text{f.time(), f.id(), {}, f.rest()});
  if (type == Type::counter_value) return deliver(CounterValue{f.time(), f.id(), f.id(), f.value()});
  if (type == Type::marker) return deliver(Marker{f.time(), {}, f.rest()});
  // On a copy, so that the usual types above keep theirs in registers.
  Fields g = f;
  [&g, &visit, type, length ]() __attribute__((noinline)) {
    const auto give = [&](const auto& message) {
      if (g.ok()) visit(message);
    };
    switch (type) {
      case Type::coloured_text:
        return give(Text{g.time(), g.id(), g.colour(), g.rest()});
      case Type::channel_name:
        return give(ChannelName{g.time(), g.id(), g.id(), g.rest()});
      case Type::group_name:
        return give(GroupName{g.time(), g.id(), g.rest()});
      case Type::visual:
        return give(Visual{g.time(), g.string(), static_cast<std::uint32_t>(length - g.used())});
      case Type::coloured_marker:
        return give(Marker{g.time(), g.colour(), g.rest()});
      case Type::counter:
        return give(read_counter(g));
      case Type::activity_switch:
        return give(ActivitySwitch{g.time(), g.id(), g.id(), g.id(), g.integer()});
      case Type::track:
        return give(Track{g.id(), g.id(), g.id(), g.rest()});
      case Type::job:
        return give(Job{g.id(), g.id(), g.id(), g.time(), g.time(), g.colour(), g.dependencies(), g.rest()});
      case Type::view_name:
        return give(ViewName{g.id(), g.rest()});
      case Type::job_start:
        return give(JobStart{g.id(), g.id(), g.id(), g.time(), g.colour(), g.rest()});
      case Type::job_dependencies:
        return give(JobDependencies{g.id(), g.id(), g.time(), g.dependencies()});
      default:
        return give(JobStop{g.id(), g.id(), g.time()});
    }
  }
  ();
  f = g;
}

}  // namespace gatord::protocol::annotate::detail
