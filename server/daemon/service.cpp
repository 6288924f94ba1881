#include "server/daemon/service.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <functional>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "server/control/control_socket.hpp"
#include "server/http/guard.hpp"
#include "server/report/machine/exit_status.hpp"
#include "server/report/machine/json.hpp"
#include "server/report/machine/junit.hpp"
#include "support/error.hpp"
#include "support/files/file.hpp"
#include "support/files/input_file.hpp"
#include "support/options/command_line.hpp"
#include "support/sockets/listener.hpp"
#include "support/text/text.hpp"

namespace gatord::daemon {
namespace {

using protocol::Severity;

constexpr std::size_t live_history_points = 240;

template <class File>
std::unique_ptr<File> open_if_named(const std::string& path) {
  return path.empty() ? nullptr : std::make_unique<File>(path);
}

std::string_view default_log_level(const Settings& settings, Service::Mode mode) {
  if (settings.quiet) return "warning";
  // `run` prints everything at the end, and shares standard error with the program.
  return mode == Service::Mode::run && settings.http.empty() ? "off" : "info";
}

void check_http_address(const Settings& settings) {
  const sockets::Address address(settings.http);
  if (address.kind() != sockets::Address::Kind::tcp)
    throw support::Error("--http takes HOST:PORT; for a Unix socket use --control");
  if (settings.http_token.empty() && !resolves_to_loopback(address)) {
    throw support::Error(
        fmt::format("--http {} is not a loopback address, so it needs a token: set GATORD_HTTP_TOKEN, or http_token in "
                    "the configuration",
                    settings.http));
  }
}

}  // namespace

int Service::Result::exit_status() const {
  return flushed ? report::exit_status(snapshot.verdict) : support::exit_unusable;
}

Service::Service(const Settings& settings, Mode mode, const support::Signals& signals, net::Guests* guests)
    : settings_(settings),
      mode_(mode),
      signals_(signals),
      wake_main_thread_(std::make_shared<const support::Changes::Wake>([&signals] { signals.wake(); })),
      pid_file_(open_if_named<PidFile>(settings.pid_file)),
      log_(settings, default_log_level(settings, mode)),
      report_(open_if_named<support::OutputFile>(settings.report)),
      junit_(open_if_named<support::OutputFile>(settings.junit)),
      ready_file_(open_if_named<support::OutputFile>(settings.ready_file)),
      console_({.live = mode == Mode::serve && !settings.quiet,
                .packets = settings.echo,
                .style = settings.style,
                .layers = settings.layers,
                .after_departure = [this] {
                  ++agents_left_;
                  signals_.wake();
                }}) {
  if (!settings.http.empty()) check_http_address(settings);
  if (!settings.commands.empty()) commands_ = support::read_text(settings.commands);
  const std::string control = control_path();
  const auto predecessors = control.empty() ? std::vector<std::string>() : control::stopping_servers(control);
  try {
    server_ = std::make_unique<net::Server>(
        server_options(), net::Host{&console_, settings.agents, mode == Mode::run, guests, !predecessors.empty()});
  } catch (const sockets::AddressTaken& error) {
    throw support::Error(fmt::format(
        "{} To test one program beside it, use `gatord-mock run`, with --isolate if it has --no-preload or --listen.",
        error.what()));
  }
  out_of_memory_.emplace([this] { server_->salvage_recordings(); });
  if (!settings.http.empty())
    api_listeners_.open_port(settings.http, http::guarded(api(), settings.http_token), predecessors);
  if (!control.empty()) api_listeners_.open_socket(control, api());
}

mock::Options Service::server_options() {
  return {.listen = settings_.listen,
          .commands = commands_,
          .commands_name = settings_.commands,
          .gatordmock_syntax = settings_.gatordmock_syntax,
          .record_directory = settings_.record,
          .limits = settings_.limits,
          .history_points = settings_.http.empty() ? 0 : live_history_points,
          .log = [this](Severity severity, const std::string& message) { log_.write(severity, message); },
          .like_gatord = settings_.like_gatord,
          .keep_recordings = settings_.keep_recordings,
          .annotations = settings_.takes_annotations(),
          .annotations_tcp = settings_.annotations_tcp,
          .annotations_name = settings_.annotations_name,
          .allow = settings_.allow,
          .private_sockets = settings_.private_sockets,
          .labels = settings_.labels,
          .capture_counters = settings_.capture_counters};
}

std::uint64_t Service::connected_armnn_agents() {
  server_->catch_up();
  const auto is_armnn = [](const ledger::Record& record) {
    return record.stage == ledger::Stage::connected && record.agent && !record.agent->release.empty();
  };
  return static_cast<std::uint64_t>(
      std::ranges::count_if(server_->ledger().select({}, net::Server::Detail::overview).records, is_armnn));
}

void Service::request_stop(std::optional<support::Duration> wait) {
  const support::Lock lock(control_mutex_);
  const bool is_nearer = stop_.request(wait, support::Clock::now());
  if (!is_nearer) return;
  server_->stop_accepting();
  make_way_for_successor();
  const std::uint64_t count = wait ? 0 : connected_armnn_agents();
  if (count > 0) {
    log_.write(
        Severity::warning,
        fmt::format("waiting up to {} s for {} to finish, since Arm NN cannot go on with another server; a second "
                    "signal or `ctl stop --wait 0` stops at once",
                    Stop::usual_wait.count(), support::counted(count, "Arm NN application")));
  }
  signals_.wake();
}

bool Service::watch_for_agents() {
  server_->catch_up();
  // Every read from an agent is a change, so while one is connected only its departure wakes the main thread.
  if (server_->ledger().count({}).connected > 0) return true;
  server_->on_next_change(wake_main_thread_);
  return server_->ledger().count({}).connected > 0;
}

bool Service::is_time_to_stop() {
  if (!stop_.is_requested()) return false;
  const bool has_agents = watch_for_agents();
  const net::Sessions::Use sessions = server_->use_of_sessions();
  const Stop::Peers peers{.any = has_agents || !server_->has_no_peers() || sessions.by_any,
                          .of_armnn = connected_armnn_agents(),
                          .has_run = sessions.by_run};
  return stop_.is_due(peers, support::Clock::now());
}

std::string Service::reload() {
  const support::Lock lock(control_mutex_);
  const std::string& path = settings_.commands;
  std::vector<std::string> faults;
  try {
    log_.reopen();
  } catch (const std::runtime_error& error) {
    faults.emplace_back(error.what());
  }
  try {
    // A pipe would now be empty, and every new agent would pass.
    if (std::error_code ignored; path == "-" || std::filesystem::is_other(path, ignored))
      throw support::Error(path + " is no regular file, so it cannot be read again");
    if (!path.empty()) server_->set_commands(support::read_text(path), path);
  } catch (const std::runtime_error& error) {
    faults.push_back(fmt::format("{}; the old commands stay in force", error.what()));
  }
  if (!faults.empty()) {
    const std::string message = fmt::format("cannot reload: {}", fmt::join(faults, "; "));
    log_.write(Severity::error, message);
    throw support::Error(message);
  }
  std::string message = path.empty() ? "reloaded; there is no command file" : "reloaded " + path + ", for new agents";
  log_.write(Severity::note, message);
  return message;
}

bool Service::owes_verdict() const {
  // GatordMock's command line always has a file, so there only a check asks for one.
  if (settings_.gatordmock_syntax) return server_->session()->script()->has_checks();
  return settings_.agents > 0 || !settings_.commands.empty();
}

http::Handler Service::api() {
  return http::make_api(*server_, {.request_stop = std::bind_front(&Service::request_stop, this),
                                   .stopped = [this] { return finished_ ? std::optional(outcome_) : std::nullopt; },
                                   .on_stopped = std::bind_front(&support::Changes::on_next, &finishing_),
                                   .reload = std::bind_front(&Service::reload, this),
                                   .fallback = std::bind_front(&ApiListeners::fallback, &api_listeners_),
                                   .give_up_port = std::bind_front(&ApiListeners::give_up_port, &api_listeners_)});
}

std::string Service::control_path() const {
  // Runs come and go, and would make `ctl` lose track of the user's one server.
  return settings_.control.empty() && mode_ == Mode::serve ? control::new_control_socket() : settings_.control;
}

void Service::make_way_for_successor() {
  if (mode_ != Mode::serve || std::exchange(has_made_way_, true)) return;
  api_listeners_.make_way();
  if (pid_file_) pid_file_->release();
  // Last, since a script can take it as the sign to start the next server. It must not find this one's file then.
  support::remove_regular_file(settings_.ready_file);
}

void Service::announce() {
  log_.write(Severity::note, fmt::format("listening on {}", fmt::join(server_->addresses(), ", ")));
  if (settings_.takes_annotations())
    log_.write(Severity::note, "listening for annotations on @" + settings_.annotations_name +
                                   (settings_.annotations_tcp ? " and ports 8082 and 8083" : ""));
  if (!api_listeners_.port().empty())
    log_.write(Severity::note, fmt::format("live page at http://{}/", api_listeners_.port()));
  // A daemon is about to let go of standard error.
  if (settings_.daemon) log_.flush();
  if (ready_file_) {
    ready_file_->write(support::json_object([this](support::JsonWriter& json) {
      json.field("pid", ::getpid());
      json.values("listen", server_->addresses());
      if (!api_listeners_.port().empty()) json.field("http", api_listeners_.port());
      if (!api_listeners_.socket().empty()) json.field("control", api_listeners_.socket());
    }));
    ready_file_->commit();
  }
}

Service::Result Service::finish(const model::Remarks& remarks) {
  outcome_.agents_cut_off = server_->ledger().count({}).connected;
  outcome_.armnn_cut_off = connected_armnn_agents();
  server_->stop();
  mock::Snapshot snapshot = server_->snapshot();
  if (snapshot.agents_dropped > 0) {
    log_.write(Severity::warning,
               fmt::format("the report leaves out the first {} agents that left (--keep-agents, --keep-memory)",
                           snapshot.agents_dropped));
  }
  const bool all_written = write_outputs(snapshot, remarks);
  outcome_.flushed = all_written && snapshot.failed_recordings == 0;
  // Nobody can wait for a detached process, so its verdict goes to whoever stops it.
  if (settings_.daemon && owes_verdict() && !snapshot.passed())
    outcome_.failure = snapshot.verdict.reasons.front().message;
  api_listeners_.close();
  log_.write(Severity::note, "stopped");
  // Once the pid file has gone, a script may read the log, and the next server may write to it.
  if (!settings_.log_file.empty()) log_.flush();
  {
    const support::Lock lock(control_mutex_);
    pid_file_.reset();
  }
  finished_ = true;
  finishing_.announce();
  return {std::move(snapshot), outcome_.flushed};
}

bool Service::write_outputs(mock::Snapshot& snapshot, const model::Remarks& remarks) {
  bool all_written = true;
  const auto write = [&](std::unique_ptr<support::OutputFile>& file, const std::function<void()>& fill) {
    if (!file) return;
    try {
      fill();
      file->commit();
    } catch (const std::runtime_error& error) {
      log_.write(Severity::error, error.what());
      if (!log_.shows(Severity::error)) support::complain(error.what());
      all_written = false;
      server_->session()->fail("an output could not be written");
      snapshot = server_->snapshot();
    }
  };
  write(junit_, [&] { junit_->write(report::junit_xml(snapshot)); });
  const bool junit_has_passed = snapshot.passed();
  write(report_, [&] {
    report::write_report(
        snapshot, [&](std::string_view part) { report_->write(part); }, remarks);
  });
  if (junit_has_passed && !all_written) support::discard_earlier_result(settings_.junit);
  return all_written;
}

}  // namespace gatord::daemon
