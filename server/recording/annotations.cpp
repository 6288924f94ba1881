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
                  model::AgentModel& model, const ReadOptions& options) {
  constexpr std::size_t most_open = 256;
  constexpr std::size_t turn_size = 32U << 10;
  struct Thread {
    std::unique_ptr<support::InputFile> file;
    ingest::AnnotationReader reader;
  };
  std::list<Thread> threads;
  threads.push_back({std::move(first), ingest::AnnotationReader(model, options.observer)});
  if (options.on_file) options.on_file(*threads.front().file);
  for (std::size_t next = 1; !threads.empty() || next < paths.size();) {
    for (; next < paths.size() && threads.size() < most_open; ++next)
      threads.push_back(
          {std::make_unique<support::InputFile>(paths[next]), ingest::AnnotationReader(model, options.observer)});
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
  model.finish();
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
  const std::string process = run.record ? run.record->process : process_in_name(folder.filename());
  model.set_metadata(
      ingest::annotation_metadata(greeting ? greeting->process : 0, process, greeting ? &*greeting : nullptr));
  // Values can come before their declaration, and a listener hears them only once.
  if (options.model.listener != nullptr && paths.front() != "-" && first->size()) {
    model::AgentModel earlier({options.model.limits});
    read_threads(std::make_unique<support::InputFile>(paths.front()), paths, earlier, {});
    model.annotations().adopt_names(earlier.annotations());
  }
  read_threads(std::move(first), paths, model, options);
  mock::Agent agent = agent_of(model, run);
  agent.source = source;
  return agent;
}

}  // namespace gatord::recording
