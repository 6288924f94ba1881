#include "server/ingest/apc/samples.hpp"

#include <unordered_map>

#include <fmt/format.h>

namespace gatord::ingest::apc {
namespace {

class SampleReader {
 public:
  SampleReader(const Index& index, model::AgentModel& model) : model_(model), start_ns_(index.start_ns) {
    for (const auto& entry : model.directory()->counters())
      counters_.emplace(*entry.counter->annotation_id, Counter{entry, std::vector<Series>(entry.counter->cores())});
  }

  void add(const Sample& sample, std::uint64_t offset) {
    const auto found = counters_.find(sample.key);
    if (found == counters_.end() || sample.core >= found->second.cores.size()) return;
    Counter& counter = found->second;
    Series& series = counter.cores[sample.core];
    const model::CounterId id{sample.key, sample.core};
    const std::uint64_t time_ns = start_ns_ + static_cast<std::uint64_t>(sample.time);
    if (!series.position) series = {model_.series.start(0, {sample.value, time_ns, offset, id}), sample.thread};
    counter.has_several_threads = counter.has_several_threads || sample.thread != series.thread;
    ++model_.stream.captures;
    model_.series.add_value(*series.position, static_cast<std::int64_t>(time_ns), sample.value);
    if (model_.listener() != nullptr) model_.listener()->on_value(id, time_ns, sample.value);
  }

  void doubt(std::uint32_t key, const char* reason) {
    const auto& [category, counter] = counters_.at(key).entry;
    model_.findings.add_gap({mock::Gap::Figures::counters, reason, {{counter->name, category->name}}});
  }

  void doubt_mixed_gauges() {
    for (const auto& [key, counter] : counters_) {
      if (counter.has_several_threads && counter.entry.counter->counter_class == protocol::CounterClass::absolute)
        doubt(key, "it is a gauge, and the values of several threads are mixed");
    }
  }

 private:
  struct Series {
    std::optional<std::uint32_t> position;
    std::int64_t thread = 0;
  };
  struct Counter {
    protocol::DirectoryIndex::Entry entry;
    std::vector<Series> cores;
    bool has_several_threads = false;
  };

  model::AgentModel& model_;
  std::uint64_t start_ns_;
  std::unordered_map<std::uint32_t, Counter> counters_;
};

}  // namespace

void read_samples(const DataFile& file, const Index& index, const Catalogue& catalogue, model::AgentModel& model) {
  using protocol::Code;
  model.extend_directory(catalogue.directory);
  SampleReader reader(index, model);
  FrameReader frames(file);
  for (const Extent& extent : index.counter_extents) {
    frames.enter(extent);
    while (frames.next()) {
      if (frames.kind() != Frame::counters) continue;
      const Extent frame = frames.frame();
      ++model.stream.packets;
      model.stream.bytes += frame.end - frame.begin;
      for_each_sample(frames, [&](const Sample& sample) { reader.add(sample, frame.begin); });
    }
  }
  reader.doubt_mixed_gauges();
  for (const std::uint32_t key : catalogue.undeclared) {
    model.findings.add_earlier(
        {Code::never_declared, 0, "key", fmt::format("{:#x}", key), "one with a name, and a multiplier other than 0"});
    reader.doubt(key, "its scale is not known (never-declared)");
  }
  if (index.has_too_many_counters)
    model.findings.add_loss(
        {Code::series_limit, 0, "counters and cores", "more", fmt::format("at most {}", model.limits().max_counters)},
        {mock::Gap::Figures::counters});
}

}  // namespace gatord::ingest::apc
