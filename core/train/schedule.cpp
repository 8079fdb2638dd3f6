#include <algorithm>
#include <cmath>
#include <numbers>

#include <fovea/core/train/schedule.h>

namespace fovea {
namespace {

double fraction(int64_t part, int64_t whole) { return static_cast<double>(part) / static_cast<double>(whole); }

/// Linear in the rate's logarithm: up from the minimum, level, and down again.
double soft_start_factor(const ScheduleOptions& options, double progress) {
  const double distance = progress < options.soft_start  ? 1 - progress / options.soft_start
                          : progress > options.annealing ? (progress - options.annealing) / (1 - options.annealing)
                                                         : 0;
  return std::pow(options.min_factor.value_or(0.01), distance);
}

}  // namespace

void ScheduleOptions::declare(Fields& fields) {
  fields.add("type", type, "How the learning rate falls after the warm-up.");
  fields.add("warmup_steps", warmup_steps, "Steps of linear warm-up. Unset, a twentieth of the run, at most 1,500.",
             at_least(0));
  fields.add("warmup_fraction", warmup_fraction, "The warm-up as a fraction of the run, where `warmup_steps` is unset.",
             probability);
  fields.add("warmup_factor", warmup_factor, "The share of the rate that the warm-up starts from.", probability);
  fields.add("min_factor", min_factor,
             "The share of the rate that cosine, polynomial and soft_start end at. Unset, 0; for soft_start, 0.01.",
             probability);
  fields.add("milestones", milestones, "For step: the fractions of the run at which the rate drops.", probability);
  fields.add("gamma", gamma, "For step and exponential: what each drop or interval multiplies the rate by.",
             probability);
  fields.add("factors", factors, "For step, instead of `gamma`: the share of the rate from each milestone on.",
             probability);
  fields.add("power", power, "For polynomial: the exponent.", above(0));
  fields.add("soft_start", soft_start, "For soft_start: the fraction of the run over which the rate rises.",
             probability);
  fields.add("annealing", annealing, "For soft_start: the fraction of the run after which it falls.", probability);
  fields.add("decay_interval", decay_interval,
             "For exponential: the fraction of the decay over which the rate falls by `gamma`.", above(0));
  fields.add("decay_spans_run", decay_spans_run,
             "Whether the decay is as long as the whole run, so that after a warm-up it stops short of its end.");
  fields.require(
      "factors",
      [this] { return factors.empty() || (factors.size() == milestones.size() && std::ranges::is_sorted(milestones)); },
      "must have one for each of the milestones, which must then ascend");
  fields.require("annealing", [this] { return soft_start <= annealing; }, "must not be less than soft_start");
  fields.require(
      "min_factor", [this] { return type != ScheduleType::soft_start || min_factor != 0.0; },
      "must be above 0 for soft_start, which is linear in its logarithm");
  fields.require(
      "warmup_steps",
      [this] {
        return type != ScheduleType::soft_start || (warmup_steps.value_or(0) == 0 && warmup_fraction.value_or(0) == 0);
      },
      "does not apply to soft_start, which has a rise of its own", "set soft_start instead");
}

double rate_factor(const ScheduleOptions& options, int64_t step, int64_t total_steps) {
  if (options.type == ScheduleType::soft_start) return soft_start_factor(options, fraction(step, total_steps));
  const int64_t warmup = options.warmup_steps.value_or(
      options.warmup_fraction ? std::llround(*options.warmup_fraction * static_cast<double>(total_steps))
                              : std::min<int64_t>(total_steps / 20, 1500));
  if (step < warmup) return std::lerp(options.warmup_factor, 1.0, fraction(step, warmup));

  const double progress = fraction(step - warmup, total_steps - (options.decay_spans_run ? 0 : warmup));
  const double floor = options.min_factor.value_or(0);
  switch (options.type) {
    case ScheduleType::cosine:
      return std::lerp(floor, 1.0, (1 + std::cos(std::numbers::pi * progress)) / 2);
    case ScheduleType::polynomial:
      return std::lerp(floor, 1.0, std::pow(1 - progress, options.power));
    case ScheduleType::exponential:
      return std::pow(options.gamma, progress / options.decay_interval);
    case ScheduleType::step: {
      const auto drops = std::ranges::count_if(
          options.milestones, [&](double milestone) { return fraction(step, total_steps) >= milestone; });
      return drops > 0 && !options.factors.empty() ? options.factors[drops - 1] : std::pow(options.gamma, drops);
    }
    default:
      return 1;
  }
}

}  // namespace fovea
