#include <algorithm>
#include <numeric>

#include <fovea/core/compress/channels.h>
#include <fovea/core/graph/operators.h>
#include <fovea/core/model/weight_layout.h>

namespace fovea {

namespace {

/// Every position along every dimension of a weight starts as a channel of its own. Operators pass those on and tie
/// them together, in a union-find forest whose root 0 is the fixed channel.
class ChannelFinder {
 public:
  using Axis = ChannelMap::Axis;

  ChannelFinder(const Graph& graph, const std::vector<std::string>& fixed_modules) : graph_(graph) {
    for (const Value& value : graph.values) {
      std::vector<Axis>& axes = map_.axes.emplace_back(value.shape.size());
      if (value.name.empty() || is_under_any(value.name, fixed_modules)) continue;
      for (size_t dim = 0; dim < axes.size(); ++dim) {
        for (int64_t position = 0; value.shape[dim].fixed > 1 && position < value.shape[dim].fixed; ++position)
          axes[dim].push_back(parents_.emplace_back(parents_.size()));
      }
    }
  }

  ChannelMap run() {
    for (const Node& node : graph_.nodes) {
      if (node.outputs.size() != 1 || !follow(node, node.outputs[0]))
        std::ranges::for_each(node.inputs(), [this](ValueId id) { pin_all(id); });
    }
    for (const GraphOutput& output : graph_.outputs) pin_all(output.value);
    for (std::vector<Axis>& axes : map_.axes) {
      for (Axis& axis : axes) {
        for (size_t& channel : axis) channel = root(channel);
      }
    }
    map_.count = parents_.size();
    return std::move(map_);
  }

 private:
  std::vector<Axis>& axes(ValueId id) { return map_.axes[static_cast<size_t>(id)]; }
  int64_t rank(ValueId id) const { return std::ssize(graph_[id].shape); }
  int64_t size(ValueId id, int64_t dim) const { return graph_[id].shape[dim].fixed + graph_[id].shape[dim].per_image; }
  int64_t dim_argument(const Node& node, const char* key, ValueId of) const {
    return at::maybe_wrap_dim(std::get<Extent>(node.arguments.at(key)).fixed, rank(of));
  }

  size_t root(size_t channel) {
    while (parents_[channel] != channel) channel = parents_[channel] = parents_[parents_[channel]];
    return channel;
  }

  void tie(const Axis& first, const Axis& second) {
    for (size_t position = 0; position < std::max(first.size(), second.size()); ++position) {
      const size_t one = first.empty() ? ChannelMap::fixed : root(first[position]);
      const size_t other = second.empty() ? ChannelMap::fixed : root(second[position]);
      parents_[std::max(one, other)] = std::min(one, other);
    }
  }

  void pin(const Axis& axis) { tie(axis, {}); }
  void pin_all(ValueId id, int64_t from_dim = 0) {
    for (int64_t dim = from_dim; dim < rank(id); ++dim) pin(axes(id)[dim]);
  }

  /// Returns false for an operator that it does not understand.
  bool follow(const Node& node, ValueId out) {
    if (const auto product = as_product(graph_, node)) return follow_product(node, *product, out);
    if (is_elementwise(node.op)) return follow_broadcast(node.inputs(), out, -1);
    if (node.op == "aten::cat") return follow_concatenation(node, out);
    if (node.op == "fovea::roi_align") return follow_roi_align(node, out);
    const auto self = tensor_argument(node, node.arguments.contains("self") ? "self" : "input");
    if (!self) return false;
    if (is_reshaping(node.op)) return follow_reshaping(node, *self, out);
    if (is_transposition(node.op)) return follow_transposition(node, *self, out);
    if (node.op == "aten::mean" || node.op == "aten::sum" || node.op == "aten::amax")
      return follow_reduction(node, *self, out);
    if (node.op == "aten::matmul" && rank(*self) == 2 && rank(out) == 1) {
      tie(axes(*self)[1], axes(tensor_argument(node, "other").value())[0]);
      axes(out)[0] = axes(*self)[0];
      return true;
    }
    if (node.op == "aten::batch_norm") {
      for (const ValueId id : node.inputs()) {
        if (id != *self) tie(axes(id)[0], axes(*self)[1]);
      }
    } else if (is_spatial(node.op)) {
      pin_all(*self, rank(*self) - 2);
    } else if (node.op == "aten::narrow" || node.op == "aten::slice" || node.op == "aten::softmax") {
      pin(axes(*self)[dim_argument(node, "dim", *self)]);
    } else {
      return false;
    }
    for (int64_t dim = 0; dim < rank(out); ++dim) {
      if (size(out, dim) == size(*self, dim)) axes(out)[dim] = axes(*self)[dim];
    }
    return true;
  }

  bool follow_product(const Node& node, const WeightedNode& product, ValueId out) {
    const Axis& read = axes(product.input)[product.channel_dim];
    const std::vector<Axis>& weight = axes(product.weight);
    const bool depthwise = product.groups > 1 && product.filter_dim == 0 && size(product.weight, 0) == product.groups &&
                           size(product.weight, 1) == 1;
    if (product.groups > 1 && !depthwise) return false;
    const auto bias = tensor_argument(node, product.bias_key);
    if (bias && (rank(*bias) != 1 || size(*bias, 0) != size(out, product.channel_dim))) return false;
    tie(read, weight[depthwise ? product.filter_dim : product.reading_dim]);
    if (bias) tie(axes(*bias)[0], weight[product.filter_dim]);
    pin_all(product.weight, 2);
    pin_all(product.input, product.channel_dim + 1);
    std::copy_n(axes(product.input).begin(), product.channel_dim, axes(out).begin());
    axes(out)[product.channel_dim] = weight[product.filter_dim];
    return true;
  }

  bool follow_broadcast(const std::vector<ValueId>& inputs, ValueId out, int64_t skipped_dim) {
    for (int64_t dim = 0; dim < rank(out); ++dim) {
      bool is_first = true;
      for (const ValueId id : inputs) {
        const int64_t own = dim - rank(out) + rank(id);
        if (dim == skipped_dim || own < 0 || size(id, own) != size(out, dim)) continue;
        if (std::exchange(is_first, false)) axes(out)[dim] = axes(id)[own];
        tie(axes(out)[dim], axes(id)[own]);
      }
    }
    return true;
  }

  bool follow_concatenation(const Node& node, ValueId out) {
    const std::vector<ValueId> parts = node.inputs();
    if (!std::ranges::all_of(parts, [&](ValueId id) { return rank(id) == rank(out); })) return false;
    const int64_t dim = dim_argument(node, "dim", out);
    if (std::ranges::any_of(parts, [&](ValueId id) { return !axes(id)[dim].empty(); })) {
      for (const ValueId id : parts) {
        Axis part = axes(id)[dim];
        part.resize(size(id, dim), ChannelMap::fixed);
        axes(out)[dim].insert(axes(out)[dim].end(), part.begin(), part.end());
      }
    }
    return follow_broadcast(parts, out, dim);
  }

  bool follow_roi_align(const Node& node, ValueId out) {
    const auto& maps = std::get<std::vector<ValueId>>(node.arguments.at("maps"));
    axes(out)[1] = axes(maps[0])[1];
    for (const ValueId map : maps) tie(axes(out)[1], axes(map)[1]);
    pin_all(tensor_argument(node, "rois").value());
    return true;
  }

  bool follow_transposition(const Node& node, ValueId self, ValueId out) {
    axes(out) = axes(self);
    if (node.op == "aten::t") std::ranges::reverse(axes(out));
    if (node.op == "aten::transpose")
      std::swap(axes(out)[dim_argument(node, "dim0", self)], axes(out)[dim_argument(node, "dim1", self)]);
    if (node.op != "aten::permute") return true;
    for (size_t dim = 0; const Extent& from : std::get<std::vector<Extent>>(node.arguments.at("dims")))
      axes(out)[dim++] = axes(self)[at::maybe_wrap_dim(from.fixed, rank(self))];
    return true;
  }

  bool follow_reduction(const Node& node, ValueId self, ValueId out) {
    const auto* dims =
        node.arguments.contains("dim") ? std::get_if<std::vector<Extent>>(&node.arguments.at("dim")) : nullptr;
    if (dims == nullptr || dims->empty()) return false;
    for (int64_t dim = 0, next = 0; dim < rank(self); ++dim) {
      if (std::ranges::none_of(
              *dims, [&](const Extent& given) { return at::maybe_wrap_dim(given.fixed, rank(self)) == dim; })) {
        axes(out)[next++] = axes(self)[dim];
        continue;
      }
      pin(axes(self)[dim]);
      next += rank(out) == rank(self) ? 1 : 0;
    }
    return true;
  }

  /// A graph cannot tell a size that was read from a tensor from one that is written out, so only -1 follows.
  static bool is_size_free(const Node& node, int64_t out_dim) {
    if (node.op == "aten::unflatten") return false;
    if (node.op != "aten::view" && node.op != "aten::reshape") return true;
    const auto sizes = node.arguments.find(node.op == "aten::view" ? "size" : "shape");
    return sizes != node.arguments.end() && std::get<std::vector<Extent>>(sizes->second)[out_dim] == Extent{-1};
  }

  /// A dimension follows into the one that holds it whole, as its channels do where a map is flattened.
  bool follow_reshaping(const Node& node, ValueId self, ValueId out) {
    const auto inner = [&](ValueId id, int64_t dim) {
      int64_t elements = 1;
      while (++dim < rank(id)) elements *= size(id, dim);
      return elements;
    };
    for (int64_t from = 0; from < rank(self); ++from) {
      const Axis& axis = axes(self)[from];
      bool follows = axis.empty();
      for (int64_t to = 0; to < rank(out) && !follows; ++to) {
        if (inner(self, from) % inner(out, to) != 0 || inner(out, to - 1) % inner(self, from - 1) != 0) continue;
        if (!is_size_free(node, to) || !axes(out)[to].empty()) break;
        const int64_t repeats = inner(self, from) / inner(out, to);
        for (int64_t position = 0; position < size(out, to); ++position)
          axes(out)[to].push_back(axis[position / repeats % axis.size()]);
        follows = true;
      }
      if (!follows) pin(axis);
    }
    return true;
  }

  const Graph& graph_;
  ChannelMap map_;
  std::vector<size_t> parents_{ChannelMap::fixed};
};

}  // namespace

ChannelMap find_channels(const Graph& graph, const std::vector<std::string>& fixed_modules) {
  return ChannelFinder(graph, fixed_modules).run();
}

}  // namespace fovea
