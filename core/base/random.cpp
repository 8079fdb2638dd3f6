#include <cmath>
#include <numbers>
#include <numeric>

#include <fovea/core/base/random.h>

namespace fovea {

Random::Random(Stream stream, std::initializer_list<int64_t> keys) : state_(static_cast<uint64_t>(stream)) {
  for (const int64_t key : keys) state_ = bits() ^ static_cast<uint64_t>(key);
  state_ = bits();
}

uint64_t Random::bits() {
  state_ += 0x9E3779B97F4A7C15;
  uint64_t mixed = (state_ ^ (state_ >> 30)) * 0xBF58476D1CE4E5B9;
  mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB;
  return mixed ^ (mixed >> 31);
}

double Random::uniform(double low, double high) {
  return low + (high - low) * static_cast<double>(bits() >> 11) * 0x1p-53;
}

double Random::log_uniform(double low, double high) { return std::exp(uniform(std::log(low), std::log(high))); }

int64_t Random::integer(int64_t low, int64_t high) {
  return low + static_cast<int64_t>(bits() % static_cast<uint64_t>(high - low + 1));
}

double Random::normal() {
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

// Marsaglia and Tsang's method for shape + 1, scaled down to `shape`. In logarithms, since small shapes underflow.
double Random::log_gamma_variate(double shape) {
  const double offset = shape + 2.0 / 3;
  while (true) {
    const double deviate = normal();
    const double cube = std::pow(1 + deviate / std::sqrt(9 * offset), 3);
    if (cube > 0 && std::log(1 - uniform()) < deviate * deviate / 2 + offset * (1 - cube + std::log(cube))) {
      return std::log(offset * cube) + std::log(1 - uniform()) / shape;
    }
  }
}

double Random::beta(double alpha) {
  const double first = log_gamma_variate(alpha);
  return 1 / (1 + std::exp(log_gamma_variate(alpha) - first));
}

std::vector<size_t> Random::permutation(size_t count) {
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (size_t left = count; left > 1; --left) std::swap(order[left - 1], order[bits() % left]);
  return order;
}

}  // namespace fovea
