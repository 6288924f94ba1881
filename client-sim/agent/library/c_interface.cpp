#include <exception>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "gatord/agent.h"
#include "gatord/agent.hpp"

struct gatord_client : gatord::agent::Client {  // NOLINT(readability-identifier-naming)
  using Client::Client;
};
struct gatord_inference : gatord::agent::Inference {  // NOLINT(readability-identifier-naming)
  using Inference::Inference;
};

struct gatord_job : gatord::agent::Job {  // NOLINT(readability-identifier-naming)
  using Job::Job;
};

namespace {

thread_local std::string last_error;

std::string text_or_empty(const char* text) { return text != nullptr ? text : ""; }

std::vector<gatord::agent::Layer> list_of(const gatord_layer* layers, size_t count) {
  if (layers == nullptr && count > 0) throw std::invalid_argument("the list of layers is NULL");
  std::vector<gatord::agent::Layer> list(count);
  for (size_t i = 0; i < count; ++i) list[i] = {text_or_empty(layers[i].name), text_or_empty(layers[i].backend)};
  return list;
}

/// No exception may reach C.
template <class Result, class Work>
Result guarded(Result on_failure, Work work) {
  try {
    return static_cast<Result>(work());
  } catch (const std::exception& error) {
    last_error = error.what();
    return on_failure;
  }
}

template <class Work>
int status_of(Work work) {
  return guarded(-1, [&] {
    work();
    return 0;
  });
}

}  // namespace

const char* gatord_error() { return last_error.c_str(); }

uint64_t gatord_now_ns() { return gatord::agent::now_ns(); }

gatord_client* gatord_create(const gatord_options* options) {
  return guarded<gatord_client*>(nullptr, [given = options != nullptr ? *options : gatord_options{}] {
    gatord::agent::Options all{text_or_empty(given.address), text_or_empty(given.process_name),
                               text_or_empty(given.hardware_version), text_or_empty(given.software_version)};
    if (given.shortest_period_us != 0) all.shortest_period = std::chrono::microseconds(given.shortest_period_us);
    if (given.queue_size != 0) all.queue_size = given.queue_size;
    if (given.stop_timeout_ms != 0) all.stop_timeout = std::chrono::milliseconds(given.stop_timeout_ms);
    if (given.register_period_us != 0) all.register_period = std::chrono::microseconds(given.register_period_us);
    return new gatord_client(std::move(all));
  });
}

int gatord_add_device(gatord_client* client, const char* name, uint16_t cores) {
  return status_of([&] { client->add_device(text_or_empty(name), cores); });
}

int gatord_add_counter_set(gatord_client* client, const char* name, uint16_t count) {
  return status_of([&] { client->add_counter_set(text_or_empty(name), count); });
}

int gatord_add_counter(gatord_client* client, const gatord_counter* counter) {
  return guarded(-1, [&] {
    if (counter == nullptr) throw std::invalid_argument("the counter is NULL");
    return client->add_counter(
        {text_or_empty(counter->category), text_or_empty(counter->name), text_or_empty(counter->description),
         text_or_empty(counter->units), counter->absolute != 0, counter->multiplier == 0 ? 1 : counter->multiplier,
         text_or_empty(counter->device), counter->per_core != 0, text_or_empty(counter->set), counter->width});
  });
}

int gatord_add_network(gatord_client* client, const char* name, const gatord_layer* layers, size_t count) {
  return guarded(-1, [&] { return client->add_network(text_or_empty(name), list_of(layers, count)); });
}

int gatord_add_device_network(gatord_client* client, const char* name, const gatord_layer* layers, size_t count,
                              const gatord_device_clock* clock) {
  return guarded(-1, [&, given = clock != nullptr ? *clock : gatord_device_clock{}] {
    gatord::agent::DeviceClock device{.hertz = given.hertz};
    if (given.read != nullptr) device.read = std::bind_front(given.read, given.context);
    if (given.width != 0) device.width = given.width;
    return client->add_network(text_or_empty(name), list_of(layers, count), std::move(device));
  });
}

int gatord_start(gatord_client* client, gatord_read_counter read, void* context) {
  return status_of(
      [&] { client->start(read != nullptr ? std::bind_front(read, context) : gatord::agent::ReadCounter()); });
}

gatord_statistics gatord_get_statistics(const gatord_client* client) {
  return guarded(gatord_statistics{}, [&] {
    const gatord::agent::Statistics all = client->statistics();
    gatord_statistics plain{all.connected ? 1 : 0, all.connections,     all.captures_sent,
                            all.captures_dropped,  all.inferences_sent, all.inferences_dropped};
    all.last_error.copy(plain.last_error, sizeof plain.last_error - 1);
    return plain;
  });
}

void gatord_stop(gatord_client* client) { client->stop(); }

void gatord_destroy(gatord_client* client) { delete client; }

gatord_inference* gatord_begin_inference(gatord_client* client, int network) {
  return guarded<gatord_inference*>(
      nullptr, [&] { return new gatord_inference(*client, static_cast<gatord::agent::NetworkId>(network)); });
}

void gatord_begin_layer(gatord_inference* inference, size_t layer) {
  if (inference != nullptr) status_of([&] { inference->begin_layer(layer); });
}

void gatord_end_layer(gatord_inference* inference) {
  if (inference != nullptr) inference->end_layer();
}

void gatord_add_layer(gatord_inference* inference, size_t layer, uint64_t start_ns, uint64_t end_ns) {
  if (inference != nullptr) status_of([&] { inference->add_layer(layer, start_ns, end_ns); });
}

void gatord_add_device_layer(gatord_inference* inference, size_t layer, uint64_t start_ticks, uint64_t end_ticks) {
  if (inference != nullptr) status_of([&] { inference->add_device_layer(layer, start_ticks, end_ticks); });
}

void gatord_end_inference(gatord_inference* inference) { delete inference; }

gatord_job* gatord_begin_job(gatord_client* client, uint64_t object_id) {
  return guarded<gatord_job*>(nullptr, [&] { return new gatord_job(*client, object_id); });
}

void gatord_end_job(gatord_job* job) { delete job; }
