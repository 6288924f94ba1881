// The classes of gatord/agent.hpp.

#include <cmath>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "client-sim/agent/library/service.hpp"
#include "gatord/agent.hpp"

namespace gatord::agent {

std::uint64_t now_ns() { return support::raw_clock_ns(); }

Client::Client(Options options) : service_(std::make_unique<detail::Service>(std::move(options))) {}

Client::~Client() {
  stop();
  if (service_->is_inherited()) std::ignore = service_.release();
}

void Client::add_device(const std::string& name, std::uint16_t cores) {
  service_->declarations().add_device(name, cores);
}

void Client::add_counter_set(const std::string& name, std::uint16_t count) {
  service_->declarations().add_counter_set(name, count);
}

CounterId Client::add_counter(const Counter& counter) { return service_->declarations().add_counter(counter); }

void Client::start(ReadCounter read) { service_->start(std::move(read)); }

NetworkId Client::add_network(std::string name, std::vector<Layer> layers) {
  return service_->add_network({std::move(name), std::move(layers)});
}

NetworkId Client::add_network(std::string name, std::vector<Layer> layers, DeviceClock clock) {
  if (!clock.read || !std::isfinite(clock.hertz) || clock.hertz < 0 || clock.width == 0 || clock.width > 64)
    throw std::invalid_argument("a device's clock needs a function, a rate of 0 or more, and a width from 1 to 64");
  if (clock.hertz == 0) clock.hertz = detail::measure_hertz(clock);
  return service_->add_network({std::move(name), std::move(layers), std::move(clock)});
}

Statistics Client::statistics() const { return service_->statistics(); }

void Client::stop() noexcept { service_->stop(); }

Inference::Inference(Client& client, NetworkId network)
    : service_(*client.service_),
      timer_(std::make_unique<detail::InferenceTimer>(network, service_.begin_inference(network))) {}

Inference::~Inference() { end(); }

void Inference::begin_layer(std::size_t layer) {
  if (timer_) timer_->begin_layer(layer);
}

void Inference::end_layer() {
  if (timer_) timer_->end_layer();
}

void Inference::add_layer(std::size_t layer, std::uint64_t start_ns, std::uint64_t end_ns) {
  if (timer_) timer_->add({layer, start_ns, end_ns});
}

void Inference::add_device_layer(std::size_t layer, std::uint64_t start_ticks, std::uint64_t end_ticks) {
  if (timer_) timer_->add({.layer = layer, .start = start_ticks, .end = end_ticks, .is_of_device = true});
}

void Inference::end() noexcept {
  const std::unique_ptr<detail::InferenceTimer> timer = std::move(timer_);
  if (!timer) return;
  try {
    service_.submit(timer->finish());
  } catch (...) {
    service_.submit({.is_usable = false});
  }
}

Job::Job(Client& client, std::uint64_t object_id)
    : service_(*client.service_), number_(service_.begin_job(object_id)) {}

Job::~Job() { end(); }

void Job::end() noexcept { service_.end_job(std::exchange(number_, 0)); }

}  // namespace gatord::agent
