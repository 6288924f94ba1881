#include "gatord/protocol/problem.hpp"

#include <algorithm>
#include <array>
#include <cstddef>

namespace gatord::protocol {
namespace {

constexpr std::array code_table{
    CodeInfo{Code::bad_magic, "bad-magic", Severity::error, "the stream does not begin with stream metadata",
             "Send stream metadata first, with the magic 0x45495434 as the first word of its body."},
    CodeInfo{Code::oversized_packet, "oversized-packet", Severity::error, "a packet is longer than the limit",
             "Check the length word, its byte order and the previous packet's length. Nothing after this point is "
             "decoded. If the packet is real, raise --max-packet."},
    CodeInfo{Code::truncated_stream, "truncated-stream", Severity::error, "the stream ends inside a packet",
             "Write each packet whole, and flush before the process exits."},
    CodeInfo{Code::unsupported_version, "unsupported-version", Severity::error, "a version is not supported",
             "Declare major version 1."},
    CodeInfo{Code::wrong_direction, "wrong-direction", Severity::error,
             "the agent sent a packet that only a server sends", "Check the packet's id."},
    CodeInfo{Code::wrong_order, "wrong-order", Severity::error, "a packet came before the one that gives it meaning",
             "Send the directory before captures, and timeline declarations before messages."},
    CodeInfo{Code::ragged_body, "ragged-body", Severity::error, "a packet's length does not fit its contents",
             "Make the length the sum of the fields, with no padding between them."},
    CodeInfo{Code::offset_out_of_range, "offset-out-of-range", Severity::error,
             "an offset or a count points outside its packet",
             "Count table entries from their table, and offsets in a record from that record."},
    CodeInfo{Code::bad_string, "bad-string", Severity::error, "a string is malformed",
             "Give a string a size that counts its closing NUL, and keep it inside the packet."},
    CodeInfo{Code::bad_multiplier, "bad-multiplier", Severity::error, "a multiplier is zero or not finite",
             "Use 1.0 for a counter that needs no scaling."},
    CodeInfo{Code::bad_class, "bad-class", Severity::error, "a counter's class is out of range",
             "Use 0 for delta or 1 for absolute."},
    CodeInfo{Code::bad_interpolation, "bad-interpolation", Severity::error, "a counter's interpolation is out of range",
             "Use 0 for linear or 1 for step."},
    CodeInfo{Code::bad_uid_range, "bad-uid-range", Severity::error, "a counter's UID range runs backwards",
             "Put the max UID in the high half of the word. With one core it equals the UID."},
    CodeInfo{Code::overlapping_uids, "overlapping-uids", Severity::error, "two counters claim one UID",
             "Leave a UID for every core of a per-core counter."},
    CodeInfo{Code::duplicate_device, "duplicate-device", Severity::error, "two devices have one UID",
             "Give each device its own UID."},
    CodeInfo{Code::duplicate_set, "duplicate-set", Severity::error, "two counter sets have one UID",
             "Give each counter set its own UID."},
    CodeInfo{Code::missing_device, "missing-device", Severity::error, "a counter names a device that is not declared",
             "Declare the device, or use 0 for none."},
    CodeInfo{Code::missing_set, "missing-set", Severity::error, "a counter names a counter set that is not declared",
             "Declare the set, or use 0 for none."},
    CodeInfo{Code::duplicate_counter, "duplicate-counter", Severity::error,
             "two counters have the same category, device, set and name", "Rename one of them."},
    CodeInfo{Code::directory_too_large, "directory-too-large", Severity::error, "a directory is larger than the limit",
             "Declare fewer counters or raise --max-counters, and do not point many records at one long string."},
    CodeInfo{Code::undeclared_counter, "undeclared-counter", Severity::error,
             "a capture holds a UID that the directory lacks",
             "Declare every counter that is sent. The whole capture is left out."},
    CodeInfo{Code::bad_declarations, "bad-declarations", Severity::error, "the timeline declarations are malformed",
             "Use sizes of 4 or 8, one id per message, and argument types from @tpsiIlLF."},
    CodeInfo{Code::undeclared_message, "undeclared-message", Severity::error,
             "a timeline message has an id that was not declared",
             "Check the id, and the size of the message before it. The whole packet is left out."},
    CodeInfo{Code::bad_relationship, "bad-relationship", Severity::error, "a relationship's kind is out of range",
             "Use 0 for retention, 1 for execution, 2 for data or 3 for label."},
    CodeInfo{Code::recording_failed, "recording-failed", Severity::error, "the recording could not be written",
             "Free some space or record elsewhere. The file holds the stream up to the failure. Only the live figures "
             "are complete."},
    CodeInfo{Code::unknown_packet, "unknown-packet", Severity::warning, "an unknown packet was passed over",
             "Check the packet's family and id."},
    CodeInfo{Code::unselected_counter, "unselected-counter", Severity::warning,
             "a counter was sent that was not selected",
             "Send only the counters of the last selection that the agent echoed."},
    CodeInfo{Code::undeclared_selection, "undeclared-selection", Severity::warning,
             "an echoed selection holds a UID that the directory lacks",
             "Drop unknown UIDs before echoing a selection."},
    CodeInfo{Code::set_exceeded, "set-exceeded", Severity::warning, "more counters are active than their set allows",
             "Select fewer counters of the set, or have the agent drop the excess from its echo."},
    CodeInfo{Code::directory_changed, "directory-changed", Severity::warning, "the counter directory changed",
             "Register all counters before the first directory is sent. The new directory is in force. For "
             "annotations, the first declaration stays."},
    CodeInfo{Code::metadata_changed, "metadata-changed", Severity::warning, "the stream metadata changed",
             "Repeat the metadata unchanged. The first stays in force."},
    CodeInfo{Code::forbidden_character, "forbidden-character", Severity::warning,
             "a name holds a character that the protocol forbids",
             "Use 7-bit ASCII. In units and in names of categories and sets, use only letters, digits and _."},
    CodeInfo{Code::end_before_start, "end-before-start", Severity::warning, "a span ends before it starts",
             "Stamp both ends from one monotonic clock. The span is left out of the figures."},
    CodeInfo{Code::stuck_timestamps, "stuck-timestamps", Severity::warning, "a counter's timestamps never advance",
             "Put the time of the capture, in nanoseconds, in each capture."},
    CodeInfo{Code::unpaired_job, "unpaired-job", Severity::warning, "a per-job capture has no partner",
             "Send one capture before and one after each job, with the same object id."},
    CodeInfo{Code::timeline_loss, "timeline-loss", Severity::warning, "timeline data is missing",
             "Check whether the agent dropped packets. Spans without a start are left out of the figures."},
    CodeInfo{Code::timeline_limit, "timeline-limit", Severity::warning, "the timeline holds more than the limit",
             "End the spans that are started, or raise --max-entities or --max-labels. Figures may be too low."},
    CodeInfo{Code::series_limit, "series-limit", Severity::warning, "there are too many counters to keep",
             "Keep the directory stable, or for annotations raise --max-counters. Further figures are dropped."},
    CodeInfo{Code::commands_unread, "commands-unread", Severity::warning, "the agent does not read its commands",
             "Read the socket in the agent. Commands that did not fit in the queue were dropped."},
    CodeInfo{Code::recording_limit, "recording-limit", Severity::warning, "the recording reached its size limit",
             "Raise --max-recording. The file ends at a whole packet. Only the live figures are complete."},
    CodeInfo{Code::exceeds_declared_length, "exceeds-declared-length", Severity::note,
             "a packet is longer than the agent said it would send",
             "Raise the largest data length in the stream metadata."},
    CodeInfo{Code::sequence_number, "sequence-number", Severity::note, "a timeline packet has a sequence number",
             "The number is taken to lie between header and body, outside the length."},
    CodeInfo{Code::straggling_capture, "straggling-capture", Severity::note, "a capture crossed a change of selection",
             "Nothing to do: Arm NN captures and answers commands on different threads."},
    CodeInfo{Code::period_as_timestamp, "period-as-timestamp", Severity::note,
             "a backend sends the capture period as its timestamp",
             "Nothing to do: the Ethos-N backend is known for this. Its samples all count."},
    CodeInfo{Code::running_totals, "running-totals", Severity::note,
             "this release sends running totals in delta counters",
             "Read last, not total, for the counters of ArmNN_Runtime."},
    CodeInfo{Code::late_activation, "late-activation", Severity::note,
             "the timeline was activated after a network was loaded",
             "Workloads are matched to layers by position. Set m_TimelineEnabled in the application to see every "
             "inference."},
    CodeInfo{Code::unfinished_span, "unfinished-span", Severity::note, "a span never ended",
             "Expected when an application stops during an inference. The span is left out of the figures."},
    CodeInfo{Code::undeclared_entity, "undeclared-entity", Severity::note,
             "the timeline refers to something that was never declared",
             "Expected when Arm NN imports outputs, or drops packets. Such executions belong to no layer."},
    CodeInfo{Code::fewer_inferences, "fewer-inferences", Severity::warning,
             "the timeline is missing inferences that the agent counted",
             "Either the timeline was off for a while, or the agent dropped packets."},
    CodeInfo{Code::cut_by_server, "cut-by-server", Severity::warning,
             "the server hung up before the agent had finished",
             "Let the agent finish first, as ctl stop --wait does. Every whole packet counts."},
    CodeInfo{
        Code::joined_streams, "joined-streams", Severity::error, "a second stream begins inside this one",
        "Send one stream on each connection. Nothing after this point is decoded; dump and check split a joined file."},
    CodeInfo{Code::asynchronous_inference, "asynchronous-inference", Severity::warning,
             "inferences end before their layers start",
             "Arm NN's Execute and Threadpool report no inference times, and leave out the last layers. Use "
             "EnqueueWorkload to time inferences; the preload library brings the last layers."},
    CodeInfo{Code::cut_listing, "cut-listing", Severity::warning, "the layers of some workloads are not known",
             "Arm NN's description of a large network is cut after a late activation. Use the preload library, or set "
             "m_TimelineEnabled. These executions belong to no layer."},
    CodeInfo{Code::saturated_total, "saturated-total", Severity::warning, "a total does not fit in 64 bits",
             "Check the timestamps, or shorten the run. The total and the mean are too low."},
    CodeInfo{Code::host_time, "host-time", Severity::note, "layer times on this backend are the host's",
             "On a GPU they cover queuing the work, and the wait lands on a later layer. On an NPU one layer covers a "
             "whole compiled subgraph, with the wait for it."},
    CodeInfo{Code::gauges_as_deltas, "gauges-as-deltas", Severity::note, "a backend declares its gauges as deltas",
             "Read last, not total, for the Ethos-N backend's counters."},
    CodeInfo{Code::armnn_would_refuse, "armnn-would-refuse", Severity::note,
             "Arm NN itself would refuse this directory",
             "Use names and descriptions that are not empty, give each category, device and set a name of its own and "
             "each counter a name that is new in its category, and do not use UID 0 for a device or set."},
    CodeInfo{Code::bad_greeting, "bad-greeting", Severity::error, "an annotating connection has a wrong greeting",
             "Begin with \"ANNOTATE 5\", a newline, the ids of the thread and the process, and one more byte."},
    CodeInfo{Code::unknown_annotation, "unknown-annotation", Severity::error, "an annotation has an unknown type",
             "The rest of this thread's stream is not decoded. Arm's client corrupts its stream when several threads "
             "send images."},
    CodeInfo{Code::short_body, "short-body", Severity::error, "an annotation is too short for its fields",
             "The rest of this thread's stream is not decoded."},
    CodeInfo{Code::overlong_integer, "overlong-integer", Severity::error, "an integer of an annotation is too long",
             "The rest of this thread's stream is not decoded."},
    CodeInfo{
        Code::never_declared, "never-declared", Severity::warning, "a counter has values, but was never declared",
        "Declare it in this process. A child of fork has to declare its counters again. In a capture, captured.xml or "
        "events.xml lacks it."},
    CodeInfo{Code::zero_modifier, "zero-modifier", Severity::warning, "a counter divides its values by 0",
             "Give it a modifier of 1 or more."},
    CodeInfo{
        Code::cut_annotation, "cut-annotation", Severity::warning, "a thread's stream ends inside an annotation",
        "A signal or _exit loses the last 100 ms or more. Call gator_annotate_flush, or let the process call exit."},
    CodeInfo{Code::replaced_span, "replaced-span", Severity::note, "a text ended the span before it on its channel",
             "Texts on one channel nest only if each has an end of its own."},
    CodeInfo{Code::stray_end, "stray-end", Severity::note, "an end came with nothing open",
             "A child of fork does this, and so does a program that began before its server."},
    CodeInfo{
        Code::mixed_spans, "mixed-spans", Severity::warning,
        "a channel has nested texts, and its ends do not balance them",
        "End each text on that channel once, or move the texts that replace each other to another. Times that cannot "
        "be told are withheld."},
    CodeInfo{Code::thread_reconnected, "thread-reconnected", Severity::note, "a thread connected a second time",
             "The client drops what is annotated between two connections. The system may also have used the id again."},
    CodeInfo{Code::folded_names, "folded-names", Severity::note,
             "names that differ only in their numbers are counted together",
             "Use the name with # for each number, or a glob."},
    CodeInfo{Code::call_stacks, "call-stacks", Severity::note,
             "these are gator.py's call stacks, which are not decoded",
             "The connection is read to its end, and recorded."},
    CodeInfo{Code::connection_reset, "connection-reset", Severity::warning,
             "the TCP connection broke, so the end of the stream may be lost",
             "Closing a socket with commands unread discards what is not sent yet. In the agent, call "
             "shutdown(SHUT_WR), and read until the server closes."},
    CodeInfo{Code::inference_without_layers, "inference-without-layers", Severity::warning,
             "inferences ran none of their network's layers",
             "Either the executions were lost, or the work ran outside the inference. Arm NN's Execute and Threadpool "
             "do both with a small network. Use EnqueueWorkload to time inferences."},
    CodeInfo{Code::unfinished_stream, "unfinished-stream", Severity::warning,
             "the process ended before its last data was sent",
             "The stream has the mark of a start, and none of an end. A process that crashes, is killed, calls _exit "
             "or exec, or exits while a thread still infers loses what it has not sent yet. Join such threads and "
             "destroy the runtime first. With gatord::agent, call stop, and read its last_error. A damaged vendor "
             "trace ends in this way too."},
    CodeInfo{Code::dropped_packets, "dropped-packets", Severity::warning, "Arm NN dropped packets",
             "The preload library counted them. Arm NN drops what does not fit in its socket, as during a STALL. With "
             "run --preload it waits for room."},
    CodeInfo{
        Code::cut_recording, "cut-recording", Severity::warning, "the recording is not the whole stream",
        "Its record says so. Either its server was killed or is still writing it, or the file was changed afterwards."},
    CodeInfo{Code::failed_run, "failed-run", Severity::warning, "the run that made this recording failed",
             "Its record says so. The program may have done only a part of its work."},
    CodeInfo{Code::cut_file, "cut-file", Severity::warning, "the capture or profile is cut",
             "Its writer was killed or is still at work, or the copy is not complete. All that is whole counts."},
    CodeInfo{Code::damaged_capture, "damaged-capture", Severity::error, "a part of the capture cannot be read",
             "Copy the whole folder again, as binary files. The other parts count."},
    CodeInfo{
        Code::no_inference, "no-inference", Severity::warning, "the profile has no inference",
        "Either none ran, profiling was turned on after it, it ran asynchronously (Execute, Threadpool), or only "
        "the details were asked for. Call EnableProfiling(true) before EnqueueWorkload, or use ExecuteNetwork -e."},
    CodeInfo{Code::uneven_profile, "uneven-profile", Severity::warning,
             "the inferences of a profile differ in their events",
             "Arm NN's profiler lists the times of all inferences under the events of the first, so some can be under "
             "the wrong name. Profile inferences that are alike, and print the profile while none is running."},
    CodeInfo{Code::saturated_sample, "saturated-sample", Severity::warning,
             "a sample has the largest value, which is a sign of saturation",
             "A sample has 32 bits, so the true value may be larger. Shorten the period, count in larger units with a "
             "multiplier, or send a large delta in parts. gatord::agent also sends this value for events that it "
             "cannot count; its last_error says why."},
    CodeInfo{Code::wrong_clock, "wrong-clock", Severity::warning, "the agent's times cannot be true",
             "The likely mistake is a device's ticks in place of nanoseconds, or a missing offset between two clocks. "
             "Put layers and inferences on one clock, as gatord::agent does with a DeviceClock. The times are "
             "withheld, and the counts are right."},
    CodeInfo{Code::dropped_inferences, "dropped-inferences", Severity::warning, "gatord::agent dropped inferences",
             "Either they came faster than the server read them, or they named a network or a layer that was never "
             "added. The library's last_error says which. For the first, raise queue_size."},
    CodeInfo{Code::dropped_jobs, "dropped-jobs", Severity::warning,
             "gatord::agent did not capture every run of the job",
             "They overlapped another run with that object id, came faster than the server read them, or could not "
             "read their counters. "
             "Give jobs that run at once different ids. The counters' totals are right."},
};

constexpr bool table_follows_enum() {
  for (std::size_t i = 0; i < code_table.size(); ++i) {
    if (static_cast<std::size_t>(code_table[i].code) != i) return false;
  }
  return true;
}
static_assert(table_follows_enum());

}  // namespace

std::span<const CodeInfo> all_codes() { return code_table; }

const CodeInfo& info_of(Code code) { return code_table.at(static_cast<std::size_t>(code)); }

const CodeInfo* find_code(std::string_view name) {
  const auto* found = std::ranges::find(code_table, name, &CodeInfo::name);
  return found == code_table.end() ? nullptr : found;
}

std::string_view name_of(Severity severity) {
  constexpr std::array<std::string_view, 3> names{"error", "warning", "note"};
  return names.at(static_cast<std::size_t>(severity));
}

std::string hex(std::uint64_t value) {
  std::string text = "0x";
  for (int shift = value >> 32 != 0 ? 60 : 28; shift >= 0; shift -= 4) text += "0123456789abcdef"[value >> shift & 15];
  return text;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 80;
  std::string quoted(1, '"');
  return quoted.append(text.substr(0, longest)).append(text.size() > longest ? "...\"" : "\"");
}

}  // namespace gatord::protocol
