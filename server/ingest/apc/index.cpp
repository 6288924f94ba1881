#include "server/ingest/apc/index.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include "gatord/protocol/recording.hpp"
#include "support/error.hpp"

namespace gatord::ingest::apc {
namespace {

using protocol::Code;
namespace layout = protocol::apc;

constexpr std::uint8_t last_known_kind = 15;

/// Sorts them, and joins those that are no further apart than `gap`.
void join(Extents& extents, std::uint64_t gap) {
  std::ranges::sort(extents, {}, &Extent::begin);
  Extents joined;
  for (const Extent& extent : extents) {
    if (!joined.empty() && extent.begin <= joined.back().end + gap)
      joined.back().end = std::max(joined.back().end, extent.end);
    else
      joined.push_back(extent);
  }
  extents = std::move(joined);
}

std::string contents_of(Frame kind) {
  switch (kind) {
    case Frame::perf_setup:
      return "perf's set-up";
    case Frame::perf_samples:
      return "perf's samples, with CPU counters and call stacks";
    case Frame::perf_aux:
      return "perf's AUX data";
    case Frame::scheduling:
    case Frame::activity:
      return "scheduling and activity";
    default:
      return fmt::format("frames of kind {}", static_cast<int>(kind));
  }
}

/// By its first line, such as "FTRACE 2".
std::string contents_of_stream(std::string_view start) {
  const std::string_view tag = start.substr(0, start.find('\n'));
  for (const std::string_view known : {"MALI_GPU_TIMELINE", "MALI_GRAPHICS", "PERFETTO", "FTRACE"}) {
    if (tag.starts_with(known)) return fmt::format("{} streams", known);
  }
  return "streams of an unknown kind";
}

class Indexer {
 public:
  Indexer(const DataFile& file, const mock::Limits& limits) : file_(file), limits_(limits), frames_(file) {}

  Index build() && {
    frames_.enter({0, file_.size});
    while (frames_.next()) add_frame();
    judge_end();
    for (const auto& [kind, bytes] : skipped_) index_.passed_over[contents_of(kind)] += bytes;
    while (!open_.empty()) end_stream(open_.begin()->first);
    join_all();
    for (Index::Agent& agent : index_.agents) std::ranges::sort(agent.streams, {}, &Index::Stream::first_frame);
    add_names();
    std::ranges::stable_sort(index_.agents, {}, [](const Index::Agent& agent) { return agent.extents.front().begin; });
    return std::move(index_);
  }

 private:
  struct OpenStream {
    Index::Stream stream;
    std::uint64_t end = 0;
    std::string start{};  ///< Its first bytes, until they tell what it is.
    bool is_known = false;
    std::optional<std::size_t> agent{};
    std::uint64_t bytes = 0;
  };

  void add_frame() {
    const Frame kind = frames_.kind();
    const Extent frame = frames_.frame();
    if (frame.begin == 0 && (kind == Frame::none || static_cast<std::uint8_t>(kind) > last_known_kind)) refuse();
    if (kind == Frame::none) return report(Code::damaged_capture, "kind of a frame", "0", "1 or more");
    if (kind == Frame::stream) return add_stream_frame();
    if (kind == Frame::counters) return add_counter_frame();
    if (kind == Frame::summary) return add_summary();
    const bool has_names = kind == Frame::perf_setup && frames_.integer() && frames_.integer() == layout::name_message;
    if (has_names) return extend(name_extents_, frame);
    skipped_[kind] += frame.end - frame.begin;
  }

  [[noreturn]] static void refuse() { throw support::Error("it does not begin with a frame of gatord"); }

  void report(Code code, std::string field, std::string seen, std::string allowed) {
    if (std::ranges::count(index_.problems, field, &protocol::Problem::field) == 0)
      index_.problems.push_back({code, frames_.frame().begin, std::move(field), std::move(seen), std::move(allowed)});
  }

  void judge_end() {
    constexpr std::uint64_t longest_first_frame = 64U << 20;
    const auto [begin, end] = frames_.frame();
    if (begin == file_.size) return;
    const bool is_cut = end > file_.size;
    if (begin == 0 && (!is_cut || end > longest_first_frame)) refuse();
    if (is_cut)
      report(Code::cut_file, "last frame", fmt::format("{} bytes", file_.size - begin),
             fmt::format("all {}", end - begin));
    else
      report(Code::damaged_capture, "length of a frame",
             fmt::format("0, and then {} bytes that are not read", file_.size - end), "1 or more");
  }

  void add_summary() {
    if (frames_.integer() != layout::summary_message) return;
    const auto size = static_cast<std::int64_t>(layout::line_endings.size());
    const bool is_intact = frames_.integer() == size && protocol::as_text(frames_.take(size)) == layout::line_endings;
    const bool has_clocks = is_intact && frames_.integer() && frames_.integer();
    if (const std::optional<std::int64_t> start = has_clocks ? frames_.integer() : std::nullopt)
      index_.start_ns = static_cast<std::uint64_t>(*start);
    else
      report(Code::damaged_capture, "summary", is_intact ? "no clocks" : "changed line endings", "what gatord writes");
  }

  void add_counter_frame() {
    const std::size_t limit = std::min(limits_.max_counters, protocol::uid_space);
    const bool is_whole = for_each_sample(frames_, [&](const Sample& sample) {
      const auto known = index_.cores_by_key.find(sample.key);
      const std::uint32_t cores = known == index_.cores_by_key.end() ? 0 : known->second;
      if (sample.core < cores) return;
      if (series_ + sample.core + 1 - cores > limit) {
        index_.has_too_many_counters = true;
        return;
      }
      series_ += sample.core + 1 - cores;
      index_.cores_by_key[sample.key] = sample.core + 1;
    });
    extend(index_.counter_extents, frames_.frame());
    if (!is_whole)
      report(Code::damaged_capture, "frame of counters", "a part that is no sample",
             "pairs of a key and a value, on cores 0 to 65535");
  }

  void add_stream_frame() {
    constexpr std::size_t longest_greeting = 32;
    std::optional<std::int64_t> id = frames_.integer();
    const bool is_end = id == layout::end_of_stream;
    if (is_end) id = frames_.integer();
    if (!id) return report(Code::damaged_capture, "frame of a stream", "no id", "one");
    if (is_end) return end_stream(*id);
    const Extent frame = frames_.frame();
    const auto [entry, is_new] = open_.try_emplace(*id, OpenStream{{frame.begin}});
    if (is_new) count_stream();
    OpenStream& open = entry->second;
    open.stream.last_frame = frame.begin;
    open.end = frame.end;
    open.bytes += frame.end - frame.begin;
    if (open.agent) extend(index_.agents[*open.agent].extents, frame);
    if (open.is_known) return;
    open.start += protocol::as_text(frames_.take(longest_greeting - open.start.size()));
    if (open.start.size() == longest_greeting || open.start.starts_with(layout::pipe_tag)) tell_kind(open);
  }

  void count_stream() {
    ++streams_;
    if (streams_ > Index::most_streams)
      throw support::Error(fmt::format("at byte {}, it has more than the limit of {} streams", frames_.frame().begin,
                                       Index::most_streams));
  }

  void tell_kind(OpenStream& open) {
    open.is_known = true;
    const protocol::Bytes start = protocol::as_bytes(open.start);
    std::size_t agent = index_.agents.size();
    if (open.start.starts_with(layout::pipe_tag)) {
      index_.agents.push_back({mock::Protocol::pipe});
    } else if (protocol::annotate::looks_like_greeting(start)) {
      const auto greeting = protocol::greeting_of(start);
      agent = processes_.try_emplace({greeting ? greeting->process : 0, greeting && greeting->is_gator_py}, agent)
                  .first->second;
      if (agent == index_.agents.size()) index_.agents.push_back({mock::Protocol::annotate, greeting});
      if (greeting && !greeting->is_gator_py) index_.agents[agent].threads.try_emplace(greeting->thread);
    } else {
      return;
    }
    if (index_.agents.size() > limits_.max_agents)
      throw support::Error(fmt::format("at byte {}, it has more than the limit of {} agents", open.stream.first_frame,
                                       limits_.max_agents));
    open.agent = agent;
    extend(index_.agents[agent].extents, {open.stream.first_frame, open.end});
  }

  void end_stream(std::int64_t id) {
    auto entry = open_.extract(id);
    if (!entry) return;
    OpenStream& open = entry.mapped();
    if (!open.is_known) tell_kind(open);
    if (open.agent)
      index_.agents[*open.agent].streams.push_back(open.stream);
    else if (!open.start.empty())
      index_.passed_over[contents_of_stream(open.start)] += open.bytes;
  }

  /// When there are too many extents they get coarser, which costs time and not memory.
  void extend(Extents& extents, Extent more) {
    if (!extents.empty() && more.begin >= extents.back().begin && more.begin <= extents.back().end + gap_) {
      extents.back().end = std::max(extents.back().end, more.end);
      return;
    }
    extents.push_back(more);
    ++extents_;
    if (extents_ < Index::most_extents + index_.agents.size()) return;
    while (extents_ > Index::most_extents / 2 + index_.agents.size()) {
      gap_ *= 2;
      join_all();
    }
  }

  void join_all() {
    extents_ = 0;
    const auto join_one = [this](Extents& extents) {
      join(extents, gap_);
      extents_ += extents.size();
    };
    join_one(index_.counter_extents);
    join_one(name_extents_);
    for (Index::Agent& agent : index_.agents) join_one(agent.extents);
  }

  /// A system has far more processes than agents, so their names are sought only now. The last one of each holds.
  void add_names() {
    if (processes_.empty()) return;
    for (const Extent& extent : name_extents_) {
      frames_.enter(extent);
      while (frames_.next()) {
        if (frames_.kind() != Frame::perf_setup || !frames_.integer()) continue;
        while (frames_.integer() == layout::name_message) add_name();
      }
    }
    for (Index::Agent& agent : index_.agents)
      std::erase_if(agent.threads, [](const auto& thread) { return thread.second.empty(); });
  }

  void add_name() {
    const auto pid = static_cast<std::uint32_t>(frames_.integer().value_or(0));
    const auto thread = static_cast<std::uint32_t>(frames_.integer().value_or(0));
    const std::string program = std::filesystem::path(frames_.text()).filename();
    const std::string thread_name = frames_.text();
    for (const bool is_gator_py : {false, true}) {
      const auto process = processes_.find({pid, is_gator_py});
      if (process == processes_.end()) continue;
      Index::Agent& agent = index_.agents[process->second];
      if (!program.empty() || agent.name.empty()) agent.name = program.empty() ? thread_name : program;
      if (agent.threads.contains(thread)) agent.threads[thread] = thread_name;
    }
  }

  const DataFile& file_;
  const mock::Limits& limits_;
  FrameReader frames_;
  Index index_;
  std::map<std::int64_t, OpenStream> open_;
  std::map<std::pair<std::uint32_t, bool>, std::size_t> processes_;  ///< By pid, and whether it is gator.py's.
  std::map<Frame, std::uint64_t> skipped_;                           ///< In bytes.
  Extents name_extents_;
  std::uint64_t gap_ = 1024;
  std::size_t extents_ = 0;
  std::size_t streams_ = 0;
  std::size_t series_ = 0;
};

}  // namespace

Index index_of(const DataFile& file, const mock::Limits& limits) { return Indexer(file, limits).build(); }

}  // namespace gatord::ingest::apc
