#include <algorithm>
#include <cmath>
#include <numbers>

#include "client-sim/scenario/scenario.hpp"

namespace gatord::sim {

double seeded_noise(std::uint64_t seed, std::uint64_t position) {
  // SplitMix64, which needs no state: the standard distributions differ between libraries.
  std::uint64_t bits = (seed * 0xd1342543de82ef95 + position + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return static_cast<double>((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

std::uint32_t Waveform::at(std::uint64_t sample, std::uint32_t core, std::uint64_t seed) const {
  if (shape == Shape::constant) return max;
  // Each core runs an eighth of a cycle ahead of the one before, so that plots tell them apart.
  const auto step = static_cast<double>((sample + core * cycle / 8) % cycle);
  const auto steps = static_cast<double>(cycle);
  double level = seeded_noise(seed, 2 * sample);
  if (shape == Shape::sine) level = 0.5 + 0.5 * std::sin(2 * std::numbers::pi * step / steps);
  if (shape == Shape::ramp) level = step / (steps - 1);
  if (shape == Shape::square) level = step < steps / 2 ? 1 : 0;
  level += jitter * (2 * seeded_noise(seed, 2 * sample + 1) - 1);
  return min + static_cast<std::uint32_t>(std::llround(std::clamp(level, 0.0, 1.0) * (max - min)));
}

}  // namespace gatord::sim
