#include "server/compare/alignment.hpp"

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "support/text/text.hpp"

namespace gatord::compare {
namespace {

using Layers = std::vector<const mock::Layer*>;
using LayerMatches = std::vector<Match<mock::Layer>>;

/// By the network's number, and in the order of declaration.
std::vector<Layers> layers_of(const mock::Timeline& timeline) {
  std::vector<Layers> networks(timeline.networks.size() + 1);
  for (const mock::Layer& layer : timeline.layers) networks.at(layer.network).push_back(&layer);
  for (Layers& layers : networks) std::ranges::stable_sort(layers, {}, &mock::Layer::position);
  return networks;
}

std::vector<std::string_view> sorted_names(const Layers& layers) {
  std::vector<std::string_view> names;
  for (const mock::Layer* layer : layers) names.emplace_back(layer->name);
  std::ranges::sort(names);
  return names;
}

/// For two layers of one kind. Among several that could match, their times and their numbers decide.
float likeness(const mock::Layer& one, const mock::Layer& other) {
  const auto [shorter, longer] = std::minmax(one.executions.min_ns, other.executions.min_ns);
  return 4 + static_cast<float>(shorter + 1) / static_cast<float>(longer + 1) + (one.name == other.name ? 0.25F : 0);
}

LayerMatches match_by_kind(const Layers& base, const Layers& fresh) {
  std::vector<std::string> kinds;
  for (const mock::Layer* layer : fresh) kinds.push_back(support::without_numbers(layer->name));
  // The most likeness that the layers from i and from j on can have together.
  std::vector best(base.size() + 1, std::vector<float>(fresh.size() + 1));
  for (std::size_t i = base.size(); i-- > 0;) {
    const std::string kind = support::without_numbers(base[i]->name);
    for (std::size_t j = fresh.size(); j-- > 0;) {
      const float matched = kind == kinds[j] ? best[i + 1][j + 1] + likeness(*base[i], *fresh[j]) : 0;
      best[i][j] = std::max({matched, best[i + 1][j], best[i][j + 1]});
    }
  }
  LayerMatches matches;
  for (std::size_t i = 0, j = 0; i < base.size() || j < fresh.size();) {
    const bool is_lost = i < base.size() && best[i][j] == best[i + 1][j];
    const bool is_gained = !is_lost && best[i][j] == best[i][j + 1];
    matches.push_back({is_gained ? nullptr : base[i], is_lost ? nullptr : fresh[j]});
    i += is_gained ? 0 : 1;
    j += is_lost ? 0 : 1;
  }
  return matches;
}

LayerMatches unmatched(const Layers& base, const Layers& fresh) {
  LayerMatches matches;
  for (const mock::Layer* layer : base) matches.push_back({layer, nullptr});
  for (const mock::Layer* layer : fresh) matches.push_back({nullptr, layer});
  return matches;
}

/// The order of parallel branches is not fixed. Layers of one name are matched in their order.
void match_rest_by_name(LayerMatches& matches) {
  std::multimap<std::string_view, Match<mock::Layer>*> gained;
  for (auto& match : matches) {
    if (match.base == nullptr) gained.emplace(match.fresh->name, &match);
  }
  for (auto& match : matches) {
    if (match.base == nullptr || match.fresh != nullptr) continue;
    const auto like = gained.lower_bound(match.base->name);
    if (like == gained.end() || like->first != match.base->name) continue;
    match.fresh = std::exchange(like->second->fresh, nullptr);
    gained.erase(like);
  }
  std::erase_if(matches, [](const auto& match) { return match.base == nullptr && match.fresh == nullptr; });
}

LayerMatches match_layers(const Layers& base, const Layers& fresh) {
  const bool goes_by_name =
      base.size() * fresh.size() > most_aligned_pairs || sorted_names(base) == sorted_names(fresh);
  LayerMatches matches = goes_by_name ? unmatched(base, fresh) : match_by_kind(base, fresh);
  match_rest_by_name(matches);
  return matches;
}

}  // namespace

std::vector<NetworkMatch> align(const mock::Timeline& base, const mock::Timeline& fresh) {
  const std::vector<Layers> before = layers_of(base);
  const std::vector<Layers> after = layers_of(fresh);
  // Threads can load networks in any order, so each is first matched with its like.
  using Shape = std::pair<std::string_view, std::vector<std::string_view>>;
  std::multimap<Shape, const mock::Network*> unplaced;
  for (const mock::Network& network : fresh.networks)
    unplaced.emplace(Shape(network.name, sorted_names(after[network.number])), &network);
  std::vector<NetworkMatch> matches;
  for (const mock::Network& network : base.networks) {
    NetworkMatch& match = matches.emplace_back(NetworkMatch{{&network}});
    const Shape shape(network.name, sorted_names(before[network.number]));
    if (const auto like = unplaced.lower_bound(shape); like != unplaced.end() && like->first == shape)
      match.fresh = unplaced.extract(like).mapped();
  }
  // The others fill the remaining places, in their own order.
  std::map<std::uint32_t, const mock::Network*> rest;
  for (const auto& [shape, network] : unplaced) rest[network->number] = network;
  for (NetworkMatch& match : matches) {
    if (match.fresh == nullptr && !rest.empty()) match.fresh = rest.extract(rest.begin()).mapped();
  }
  for (const auto& [number, network] : rest) matches.push_back({{nullptr, network}});
  static const mock::Network none;
  if (!before.front().empty() || !after.front().empty()) matches.push_back({{&none, &none}});

  for (NetworkMatch& match : matches) {
    match.layers = match_layers(match.base != nullptr ? before[match.base->number] : Layers(),
                                match.fresh != nullptr ? after[match.fresh->number] : Layers());
  }
  return matches;
}

}  // namespace gatord::compare
