#include "server/recording/annotations.hpp"

#include <algorithm>
#include <filesystem>
#include <list>
#include <utility>

#include "gatord/protocol/recording.hpp"
#include "server/ingest/annotate/reader.hpp"
#include "server/recording/naming.hpp"

namespace gatord::recording {
namespace {

/// Takes turns between the threads, always with the one that is furthest behind.
void read_threads(std::unique_ptr<support::InputFile> first, const std::vector<std::string>& paths,
                  ingest::AnnotatingProcess& process, const ReadOptions& options) {
  constexpr std::size_t most_open = 256;
  constexpr std::size_t turn_size = 32U << 10;
  struct Thread {
    std::unique_ptr<support::InputFile> file;
    ingest::AnnotationReader reader;
  };
  std::list<Thread> threads;
  threads.push_back({std::move(first), ingest::AnnotationReader(process, options.observer)});
  if (options.on_file) options.on_file(*threads.front().file);
  for (std::size_t next = 1; !threads.empty() || next < paths.size();) {
    for (; next < paths.size() && threads.size() < most_open; ++next)
      threads.push_back(
          {std::make_unique<support::InputFile>(paths[next]), ingest::AnnotationReader(process, options.observer)});
    const auto thread =
        std::ranges::min_element(threads, {}, [](const Thread& one) { return one.reader.shared_time(); });
    const protocol::Bytes rest = thread->file->peek();
    const protocol::Bytes bytes = rest.first(std::min(rest.size(), turn_size));
    thread->reader.feed(bytes);
    thread->file->skip(bytes.size());
    if (options.after_read) options.after_read(paths.size() == 1 ? thread->file->offset() : 0);
    if (!bytes.empty()) continue;
    thread->reader.finish();
    threads.erase(thread);
  }
  process.finish();
}

}  // namespace

mock::Agent read_annotations(std::unique_ptr<support::InputFile> first, const StoredRun& run,
                             const ReadOptions& options) {
  const std::vector<std::string>& paths = run.files;
  constexpr std::size_t longest_greeting = 20;
  const std::filesystem::path folder = std::filesystem::path(paths.front()).parent_path();
  const std::string source = paths.size() == 1 ? first->name() : folder.empty() ? "." : folder.string();
  const auto greeting = protocol::greeting_of(first->peek(longest_greeting));
  model::AgentModel model(options.model);
  ingest::AnnotatingProcess process(model);
  const std::string name = run.record ? run.record->process : process_in_name(folder.filename());
  model.set_metadata(
      ingest::annotation_metadata(greeting ? greeting->process : 0, name, greeting ? &*greeting : nullptr));
  // A listener hears each event only once, but names can come late, and only the end tells how texts nest.
  if (options.model.listener != nullptr) {
    model::AgentModel earlier_model({options.model.limits});
    ingest::AnnotatingProcess earlier(earlier_model);
    read_threads(first->second_reader(), paths, earlier, {});
    process.foresee(earlier);
  }
  read_threads(std::move(first), paths, process, options);
  mock::Agent agent = agent_of(model, run);
  agent.source = source;
  return agent;
}

}  // namespace gatord::recording
