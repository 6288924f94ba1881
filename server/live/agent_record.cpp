#include "server/live/agent_record.hpp"

#include <algorithm>
#include <utility>

namespace gatord::live {
namespace {

using recording::RunRecord;

RunRecord::Ending as_in_record(Ending ending) {
  if (ending.error) return RunRecord::Ending::reset;
  switch (ending.cause) {
    case ingest::Ending::on_purpose:
      return RunRecord::Ending::disconnect;
    case ingest::Ending::by_test:
      return RunRecord::Ending::test;
    case ingest::Ending::by_stop:
      return RunRecord::Ending::stop;
    case ingest::Ending::by_agent:
      break;
  }
  return RunRecord::Ending::agent;
}

}  // namespace

AgentRecord::AgentRecord(Context& context, std::shared_ptr<Origin> origin, const std::string& peer,
                         const mock::Labels& labels, const protocol::Metadata& metadata)
    : context_(context),
      origin_(std::move(origin)),
      record_{.started = recording::utc_text(),
              .host = context.host_name,
              .peer = peer,
              .session = origin_->facts.session,
              .process = metadata.process_name,
              .pid = metadata.pid,
              .labels = labels} {}

Recording AgentRecord::open(mock::AgentId id, mock::Protocol speaks) const {
  if (speaks == mock::Protocol::pipe) return context_.recorder->open(id, record_);
  return context_.recorder->open_folder(id, record_);
}

void AgentRecord::note_end_of_stream(Ending ending) { worst_ending_ = std::max(worst_ending_, as_in_record(ending)); }

void AgentRecord::conclude(const Recording& recording, const mock::Agent& judged, std::function<void()> on_written) {
  record_.ended = recording::utc_text();
  record_.ending = worst_ending_;
  record_.describe(judged);
  if (origin_->has_verdict()) {
    if (record_.verdict.passed()) record_.verdict.state = mock::State::pending;
    record_.failure = Origin::end_unseen;
    origin_->add_recording(recording->path());
  }
  auto done = [&context = context_, origin = origin_, has_failed = judged.count_finding("recording-failed") > 0,
               on_written = std::move(on_written)](const support::Failure& failure) {
    if (failure && !has_failed) context.note_failed_record(*failure);
    if (failure || has_failed) ++origin->failed_recordings;
    on_written();
  };
  context_.recorder->conclude(recording, std::move(record_), std::move(done));
}

}  // namespace gatord::live
